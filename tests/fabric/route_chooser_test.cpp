#include "fabric/protocol/route_chooser.hpp"

#include <gtest/gtest.h>

#include <array>

#include "base/bytes.hpp"

namespace weft::fabric {
namespace {

using namespace std::chrono_literals;

class Routes : public testing::Test {
 protected:
  // How many of 1,000 messages go by each route, given what each route takes.
  std::array<int, 3> send(const std::array<Duration, 3>& takes) {
    std::array<int, 3> counts{};
    for (int message = 0; message < 1000; ++message) {
      const auto route = static_cast<std::size_t>(chooser.begin(now += 1s));
      chooser.end(now += takes[route], mib);
      ++counts[route];
    }
    return counts;
  }

  RouteChooser chooser;
  Instant now;
};

TEST_F(Routes, TheFastestCarriesNearlyAll) { EXPECT_GT(send({90us, 30us, 150us})[1], 950); }

TEST_F(Routes, ASharedCopyMustWinClearly) {
  EXPECT_GT(send({45us, 50us, 150us})[1], 950);
  send({30us, 50us, 150us});
  EXPECT_GT(send({30us, 50us, 150us})[0], 950);
}

TEST_F(Routes, AChangeOfWinnerIsFoundOut) {
  EXPECT_GT(send({30us, 90us, 150us})[0], 950);
  send({2ms, 2ms, 150us});
  EXPECT_GT(send({2ms, 2ms, 150us})[2], 950);
  send({2ms, 30us, 150us});
  EXPECT_GT(send({2ms, 30us, 150us})[1], 950);
}

TEST_F(Routes, TrafficWithNoPauseStillFindsTheFastest) {
  const std::array<Duration, 3> takes{90us, 30us, 150us};
  Route older = chooser.begin(now);
  int on_frames = 0;
  for (int message = 0; message < 20'000; ++message) {
    const Route route = std::exchange(older, chooser.begin(now));
    chooser.end(now += takes[static_cast<std::size_t>(route)], mib);
    on_frames += route == Route::frames ? 1 : 0;
  }
  EXPECT_GT(on_frames, 18'000);
}

}  // namespace
}  // namespace weft::fabric
