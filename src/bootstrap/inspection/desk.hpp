#pragma once

#include <functional>
#include <map>

#include "base/listening_socket.hpp"
#include "base/pinned.hpp"
#include "base/poller.hpp"
#include "bootstrap/channel.hpp"
#include "bootstrap/inspection/picture.hpp"

// Where `weft ps` and `weft inspect` ask: a Unix socket with an abstract name, which is in no file system and
// goes with its process. Each end talks only to a process of its own user.
namespace weft::bootstrap {

class Desk final : Watcher, Pinned {
 public:
  /// A visitor wants a picture, with the ranks or without. Give it to answer(), now or later.
  using OnVisit = std::function<void(std::uint64_t visit, bool wants_ranks)>;

  Desk(Poller& poller, OnVisit on_visit) : poller_(poller), on_visit_(std::move(on_visit)) {}
  ~Desk() override;

  [[nodiscard]] Result<> open();
  /// The visitor may have gone.
  void answer(std::uint64_t visit, const Picture& picture);

 private:
  using Visits = std::map<std::uint64_t, Channel>;  // Oldest first.

  void on_ready(int fd) override;
  void admit();
  void send_away(Visits::iterator visit);

  Poller& poller_;
  OnVisit on_visit_;
  ListeningSocket listener_;
  Visits visits_;
  std::uint64_t visits_so_far_ = 0;
};

struct DeskName {
  int job;
  std::string socket;
};

/// This user's, in this network namespace, by ascending job.
[[nodiscard]] std::vector<DeskName> find_desks();

/// Fails with `unreachable` if the job has ended, `denied` if the desk is another user's after all, and
/// `try_again` if it does not answer in time.
[[nodiscard]] Result<Picture> ask_at(const DeskName& desk, bool wants_ranks, Duration patience);

}  // namespace weft::bootstrap
