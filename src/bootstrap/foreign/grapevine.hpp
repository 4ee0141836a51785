#pragma once

#include <map>

#include "base/settings.hpp"
#include "bootstrap/job.hpp"
#include "bootstrap/lines/gate.hpp"
#include "bootstrap/lines/line.hpp"

namespace weft::bootstrap {

/// Spreads the news of deaths where the launcher is not Weft's, and may tell nobody.
///
/// The ranks form a wide tree of lines. A rank whose line ends before it has left is dead, and its neighbours
/// pass that on to all of theirs. The branches of a rank that has gone move to its nearest living ancestor,
/// or if there is none to the lowest living rank. After a death both ends of each new line expect the other,
/// so a rank that has died together with all its neighbours is missed too. It is not thread-safe.
class Grapevine final : Watcher, Pinned {
 public:
  static constexpr int fan_out = 64;

  /// `deliver` gets what the neighbours pass up and down.
  Grapevine(const Place& place, const Settings& settings, Poller poller,
            std::function<void(const Message&)> deliver);

  /// Returns the card that the others need to find us.
  [[nodiscard]] Result<Blob> open();
  /// Takes every rank's card, and sleeps until all our lines are up.
  [[nodiscard]] Result<> connect(std::vector<Blob> cards);

  /// Readable when attend() has work. Others may join this poller, and are then served by attend() too.
  [[nodiscard]] Poller& poller() noexcept { return poller_; }
  /// Returns the ranks whose deaths have become known since the last call.
  [[nodiscard]] std::vector<int> attend();

  /// The ranks that have left or died, each with whether it has died.
  [[nodiscard]] const std::map<int, bool>& gone() const noexcept { return gone_; }
  [[nodiscard]] bool is_root() const { return parent_of(place_.rank) < 0; }
  void pass_up(const Message& message);
  /// To the branch that leads to `rank`, or with a negative one to all.
  void pass_down(const Message& message, int rank);

  void leave();

 private:
  struct Neighbour {
    Neighbour(Grapevine& grapevine, int rank, bool must_be_there);

    Line line;
    std::optional<Caller> caller;
    bool is_expected;  // If it cannot be reached, it is dead. Otherwise it may just have left.
    bool has_connected = false;
  };

  void on_ready(int fd) override;
  void turn();
  void tend(int rank, Neighbour& neighbour);
  void call(int rank, Neighbour& neighbour);
  Neighbour& adopt(int rank, bool is_expected);
  void attach(int rank, Fd socket);
  void hear(const Message& message);
  void note_departure(int rank);
  void note_death(int rank);
  void part_with(int rank, bool has_died);
  void tell_all(const Message& message);
  [[nodiscard]] bool is_other(int rank) const noexcept {
    return rank >= 0 && rank < place_.size && rank != place_.rank;
  }
  /// Negative for the root.
  [[nodiscard]] int parent_of(int rank) const;

  Place place_;
  net::PortRange ports_;
  Duration patience_;
  Poller poller_;
  std::function<void(const Message&)> deliver_;
  Ticker ticker_;
  std::optional<Gate> gate_;
  std::vector<Blob> cards_;
  std::map<int, Neighbour>
      neighbours_;  // By rank. One that has gone stays, since its line may be calling us.
  std::map<int, bool> gone_;
  int lowest_living_ = 0;
  std::vector<int> untold_departures_;
  std::vector<int> news_;
  bool has_formed_ = false;
};

}  // namespace weft::bootstrap
