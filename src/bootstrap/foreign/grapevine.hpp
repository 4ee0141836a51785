#pragma once

#include <map>
#include <set>

#include "base/settings.hpp"
#include "bootstrap/job.hpp"
#include "bootstrap/lines/gate.hpp"
#include "bootstrap/lines/line.hpp"

namespace weft::bootstrap {

/// Spreads the news of deaths where the launcher is not Weft's, and may tell nobody.
///
/// The ranks form a wide tree of lines. A rank whose line ends before it has left is dead, and its neighbours
/// pass that on to all of theirs. So the first death reaches every rank; a later one may stop at the gap.
/// While all is well, nothing here wakes a rank. It is not thread-safe.
class Grapevine final : Watcher, Pinned {
 public:
  static constexpr int fan_out = 64;

  Grapevine(const Place& place, const Settings& settings, Poller poller);

  /// Returns the card that our branches need to find us, which is empty if we have none.
  [[nodiscard]] Result<Blob> open();
  /// Takes every rank's card, and sleeps until all our lines are up.
  [[nodiscard]] Result<> connect(const std::vector<Blob>& cards);

  /// Readable when attend() has work.
  [[nodiscard]] int fd() const noexcept { return poller_.fd(); }
  /// Returns the ranks whose deaths have become known since the last call.
  [[nodiscard]] std::vector<int> attend();

  void leave();

 private:
  struct Neighbour {
    Neighbour(Grapevine& grapevine, int rank);

    Line line;
    bool has_connected = false;
    bool is_gone = false;
  };

  void on_ready(int fd) override;
  void turn();
  void attach(int rank, Fd socket);
  void hear(int from, const Message& message);
  void part_with(int rank);
  void spread(int dead);
  [[nodiscard]] bool has_lost_parent() const;
  [[nodiscard]] int parent() const noexcept { return place_.rank == 0 ? -1 : (place_.rank - 1) / fan_out; }

  Place place_;
  net::PortRange ports_;
  Duration patience_;
  Poller poller_;
  Ticker ticker_;
  std::optional<Gate> gate_;
  std::optional<Caller> caller_;
  std::map<int, Neighbour> neighbours_;  // By rank.
  std::set<int> dead_;
  std::vector<int> news_;
};

}  // namespace weft::bootstrap
