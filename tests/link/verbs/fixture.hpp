#pragma once

#include <gmock/gmock.h>

#include "link/rig.hpp"
#include "link/verbs/fake/cards.hpp"
#include "link/verbs/kinds.hpp"

namespace weft::link::verbs {

/// Starts with a fake that does no mischief, and fails a test that leaves anything on it.
class OnFake : public testing::Test {
 protected:
  OnFake() { fake::controls() = {}; }
  ~OnFake() override { EXPECT_EQ(fake::controls().objects, 0); }

  fake::Controls& cards = fake::controls();
};

class OnKind : public OnFake, public testing::WithParamInterface<std::string> {};

/// Two stations and a connection.
class Connected : public OnKind {
 protected:
  /// Returns what the other side was given.
  Blob carry(Bytes body) {
    far.heard.clear();
    rig.until([&] { return near.connection->send_body(sim::payload(0, 24), body); });
    rig.until([&] { return far.heard.size() == 2 && !near.connection->holds_body(); });
    return std::move(far.heard.back());
  }
  Errc access(const NativeAccess& wanted) {
    near.native_outcomes.clear();
    EXPECT_TRUE(near.connection->start_native(wanted));
    rig.until([&] { return !near.native_outcomes.empty(); });
    return near.native_outcomes.front();
  }

  Rig rig{GetParam()};
  Station& here = rig.add();
  Station& there = rig.add();
  std::pair<Side*, Side*> sides = rig.connect(here, there);
  Side& near = *sides.first;
  Side& far = *sides.second;
  const Counters& ours = counters_of(*here.link);
  const Counters& theirs = counters_of(*there.link);
};

/// Each wire, with and without a shared receive queue.
inline const std::vector<std::string> fake_kinds{"verbs_mlx5_to_mlx5", "verbs_e810_to_tiny",
                                                 "verbs_iwarp_to_e810"};
inline const auto by_kind = [](const auto& run) { return run.param; };

}  // namespace weft::link::verbs
