// A whole job's grapevines in one process. To destroy one is its rank's death, and not to attend it a stop.

#include "bootstrap/foreign/grapevine.hpp"

#include <unistd.h>

#include <set>
#include <thread>

#include "launch/hosts/on_hosts.hpp"

namespace weft::test {
namespace {

using bootstrap::Grapevine;

class Grapevines : public OnHosts {
 protected:
  static constexpr int size = Grapevine::fan_out + 4;  // The last three hang from rank 1.

  void form() {
    hosts.emplace(0);
    Settings settings;
    settings.host_timeout = std::chrono::seconds(3);
    std::vector<Blob> cards;
    for (int rank = 0; rank < size; ++rank) {
      const bootstrap::Place place{.rank = rank, .size = size};
      cards.push_back(
          living.try_emplace(rank, place, settings, Poller::open().value(), [](const auto& /*message*/) {})
              .first->second.open()
              .value());
    }
    std::vector<std::jthread> joining;
    joining.reserve(size);
    for (auto& entry : living) joining.emplace_back([&] { EXPECT_TRUE(entry.second.connect(cards)); });
  }

  void leave(int rank) {
    living.at(rank).leave();
    living.erase(rank);
  }

  void run_for(int hundredths) {
    for (; hundredths > 0; --hundredths, ::usleep(10'000)) {
      for (auto& [rank, grapevine] : living) {
        if (rank == stopped) continue;
        for (const int dead : grapevine.attend()) mourned[rank].insert(dead);
      }
    }
  }

  testing::AssertionResult all_come_to_mourn(const std::set<int>& dead) {
    const auto knows = [&](const auto& entry) {
      return entry.first == stopped || mourned[entry.first] == dead;
    };
    for (int tries = 0; tries < 300 && !std::ranges::all_of(living, knows); ++tries) run_for(10);
    const auto other = std::ranges::find_if_not(living, knows);
    if (other == living.end()) return testing::AssertionSuccess();
    return testing::AssertionFailure()
           << "rank " << other->first << " mourns " << testing::PrintToString(mourned[other->first]);
  }

  std::map<int, Grapevine> living;
  std::map<int, std::set<int>> mourned;
  int stopped = -1;
};

TEST_F(Grapevines, SpreadEveryDeathAlsoOfRanksThatDieWithAllTheirNeighbours) {
  form();
  leave(9);
  run_for(100);
  stopped = 7;
  for (const int rank : {0, 1, 5, size - 1}) living.erase(rank);
  ASSERT_TRUE(all_come_to_mourn({0, 1, 5, size - 1}));
  run_for(200);  // Now the stopped rank has been awaited for longer than the time-out.
  stopped = -1;
  living.erase(size - 2);
  EXPECT_TRUE(all_come_to_mourn({0, 1, 5, size - 2, size - 1}));
  EXPECT_TRUE(living.at(2).is_root());
}

TEST_F(Grapevines, CloseOverRanksThatLeaveAndTakeNoneOfThemForDead) {
  form();
  for (const int rank : {0, 1, 6}) leave(rank);
  const auto has_no_parent_left = [&] {
    return living.at(2).is_root() && living.at(size - 1).gone().size() == 2;
  };
  for (int tries = 0; tries < 300 && !has_no_parent_left(); ++tries) run_for(10);
  run_for(100);
  living.erase(2);
  EXPECT_TRUE(all_come_to_mourn({2}));
}

}  // namespace
}  // namespace weft::test
