// Closes, failures and deaths, at every step.

#include <sys/wait.h>

#include <csignal>
#include <filesystem>

#include "link/verbs/errand.hpp"
#include "link/verbs/fixture.hpp"
#include "support/command.hpp"
#include "support/kernel.hpp"

namespace weft::link::verbs {
namespace {

using namespace std::chrono_literals;
using sim::payload;

std::ptrdiff_t open_descriptors() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
}

enum class Exit : std::uint8_t { stays, closes, drops, vanishes };

/// Two stations that connect and run an errand each, one turn of one station at a time.
struct Play {
  struct Actor {
    [[nodiscard]] Side* open_side() const {
      return station.link && !has_left && !station.sides.empty() && !station.sides[0].end ? &station.sides[0]
                                                                                          : nullptr;
    }
    [[nodiscard]] bool is_done() const { return !station.sides.empty() && errand.is_done(station.sides[0]); }

    /// With no connection yet, it turns the call down, or else leaves as soon as it has one.
    void leave(Exit how) {
      exit = how;
      if (how == Exit::vanishes) station.link.reset();
      if (how == Exit::drops && is_listener) station.is_welcoming = false;
      Side* side = open_side();
      if (side == nullptr || is_closing || how == Exit::stays) return;
      (how == Exit::drops ? has_left : is_closing) = true;
      how == Exit::drops ? side->connection->drop() : side->connection->close();
    }

    Station& station;
    bool is_listener = false;
    Exit exit = Exit::stays;
    Errand errand{station};
    bool has_left = false;
    bool is_closing = false;
  };

  explicit Play(const std::string& kind) : rig(kind) {
    for (Actor& actor : actors) actor.station.is_stopped = true;
    actors[0].station.dial(actors[1].station);
  }
  ~Play() {
    for (Actor& actor : actors) {
      if (!actor.station.sides.empty()) {
        EXPECT_TRUE(actor.errand.is_right(actor.station.sides[0]));
      }
      actor.station.link.reset();  // Before the memory that it has registered.
    }
  }

  void step() {
    Actor& actor = actors[steps++ % 2];
    if (actor.station.link) actor.station.turn();
    actor.leave(actor.exit);
    if (Side* side = actor.open_side(); side != nullptr && !actor.is_closing)
      actor.errand.advance(*side, actors[steps % 2].errand.key());
  }
  void until(FunctionRef<bool()> done) {
    rig.until([&] { return step(), done(); });
  }
  [[nodiscard]] bool is_done() const { return actors[0].is_done() && actors[1].is_done(); }
  [[nodiscard]] bool is_over() const {
    const Station& dialler = actors[0].station;
    const bool has_answer = !dialler.link || !dialler.sides.empty() || !dialler.failed_dials.empty();
    return has_answer && actors[0].open_side() == nullptr && actors[1].open_side() == nullptr;
  }

  Rig rig;
  std::array<Actor, 2> actors{{{rig.add()}, {rig.add(), true}}};
  std::size_t steps = 0;
};

using Rounds = OnKind;

TEST_P(Rounds, OfConnectingCheckingLivenessAndClosingLeaveNothingBehind) {
  Rig rig(GetParam());
  Station& here = rig.add();
  Station& there = rig.add();
  std::pair<std::ptrdiff_t, long> at_first;
  for (int round = 0; round < 200; ++round) {
    // Connecting sends a probe and then a frame, each way.
    const auto [near, far] = round % 2 == 0 ? rig.connect(here, there) : rig.connect(there, here);
    if (round % 3 != 1) near->connection->close();
    if (round % 3 != 0) far->connection->close();
    rig.until([one = near, other = far] { return one->end && other->end; });
    ASSERT_EQ(near->end->code, Errc::peer_closed) << near->end->message;
    ASSERT_EQ(far->end->code, Errc::peer_closed) << far->end->message;
    if (round != 0) continue;
    rig.idle();
    at_first = {open_descriptors(), cards.objects};
  }
  rig.idle();
  rig.until([&] { return open_descriptors() <= at_first.first; });
  EXPECT_LE(cards.objects, at_first.second + 2);  // A shared receive queue may have grown once, at each end.
}

class AtEveryStep : public OnKind {};

TEST_P(AtEveryStep, EitherEndOrBothMayLeaveInAnyWay) {
  int plays = 0;
  for (int ways = 1; ways < 16; ++ways) {
    bool was_done = false;
    for (std::size_t steps = 0; !was_done; ++steps, ++plays) {
      SCOPED_TRACE(testing::Message() << "ways " << ways << ", step " << steps);
      Play play(GetParam());
      while (play.steps < steps) play.step();
      was_done = play.is_done();
      play.actors[0].leave(static_cast<Exit>(ways % 4));
      play.actors[1].leave(static_cast<Exit>(ways / 4));
      play.until([&] { return play.is_over(); });
      ASSERT_LT(steps, 1000);
    }
  }
  EXPECT_GT(plays, 200);
  RecordProperty("plays", plays);
}

TEST_P(AtEveryStep, ARequestMayFailAndNothingIsLostOrDoubled) {
  int plays = 0;
  for (const bool is_after_effect : {false, true}) {
    for (std::uint64_t request = 1; request == 1 || cards.requests >= request; ++request, ++plays) {
      SCOPED_TRACE(testing::Message()
                   << "request " << request << (is_after_effect ? ", done" : ", not done"));
      cards = {.breaking_request = request, .breaks_after_effect = is_after_effect};
      Play play(GetParam());
      play.until([&] { return play.is_done(); });
      for (Play::Actor& actor : play.actors) actor.leave(Exit::closes);
      play.until([&] { return play.is_over(); });
      for (const Play::Actor& actor : play.actors)
        ASSERT_EQ(actor.station.sides[0].end->code, Errc::peer_closed);
    }
  }
  EXPECT_GT(plays, 80);
  RecordProperty("plays", plays);
}

TEST_P(AtEveryStep, ACallToTheDeviceMayFail) {
  int plays = 0;
  for (std::uint64_t call = 1; cards.calls >= call - 1; ++call, ++plays) {
    SCOPED_TRACE(testing::Message() << "call " << call);
    cards = {.failing_call = call};
    try {
      Play play(GetParam());
      if (play.actors[0].errand.key() == 0 || play.actors[1].errand.key() == 0)
        continue;  // The call was for that.
      play.until([&] { return play.is_done() || play.is_over(); });
      if (!play.is_done()) {
        const std::vector<Error>& failures = play.actors[0].station.failed_dials;
        ASSERT_EQ(failures.size(), 1) << "only a connection that is not made yet may be lost";
        EXPECT_THAT(failures[0].message, testing::HasSubstr("Input/output error"));
      }
    } catch (const std::runtime_error& refusal) {
      EXPECT_THAT(refusal.what(), testing::HasSubstr("Input/output error"));
    }
    ASSERT_EQ(cards.objects, 0);
  }
  EXPECT_GT(plays, 30);
  RecordProperty("plays", plays);
}

class AnotherProcess : public OnKind {
 protected:
  void SetUp() override {
    if (!test::kernel_copies_between_processes()) GTEST_SKIP() << "the fake cards need process_vm_writev";
  }
  ~AnotherProcess() override { station.link.reset(); }

  [[nodiscard]] test::Command peer(const std::string& turns) const {
    std::string address;
    for (const std::byte byte : station.link->address())
      address += "," + std::to_string(static_cast<int>(byte));
    return {.words = {VERBS_PEER, GetParam(), std::to_string(static_cast<std::uint64_t>(station.id)),
                      address.substr(1), std::to_string(errand.key()), turns},
            .environment = {fake::fabric_variable()},
            .limit = 100s};
  }

  Rig rig{GetParam()};
  Station& station = (rig.add(), rig.add());
  Errand errand{station};
};

TEST_P(AnotherProcess, ThatIsKilledFailsWhatIsPendingWithinTenSeconds) {
  test::Process process(peer("never"));
  rig.until([&] { return !station.sides.empty(); });
  ASSERT_TRUE(process.wait_for_output("\n"));
  Side& side = station.sides[0];
  const Blob body = payload(0, 1 * mib);
  ASSERT_TRUE(side.connection->send_body(payload(0, 24), body));
  Rig::fill(side, 1000);
  rig.idle();
  ASSERT_TRUE(side.connection->holds_body());
  ASSERT_FALSE(side.end) << "a process that stands still is alive";

  const Instant killed = real_clock().now();
  ::kill(process.pid(), SIGKILL);
  rig.until([&] { return side.end.has_value(); });
  EXPECT_LT(real_clock().now() - killed, 10s);
}

TEST_P(AnotherProcess, MayExitAtEveryStep) {
  for (int turns = 0; station.sides.empty() || station.sides.back().heard.size() < 16; ++turns) {
    ASSERT_LT(turns, 200);
    test::Process process(peer(std::to_string(turns)));
    const auto has_exited = [&] {
      siginfo_t news{};
      return ::waitid(P_PID, process.pid(), &news, WEXITED | WNOHANG | WNOWAIT) == 0 && news.si_pid != 0;
    };
    rig.until([&] { return !station.is_woken_within(200us) && has_exited(); });
    rig.idle();
    rig.until([&] {
      return std::ranges::all_of(station.sides, [](const Side& side) { return side.end.has_value(); });
    });
    const test::Outcome outcome = process.finish();
    ASSERT_EQ(outcome.status, 0) << outcome;
  }
  for (const Side& side : station.sides) EXPECT_TRUE(errand.is_right(side));
}

// Each makes over 400 plays. Which side dials matters.
std::vector<std::string> many_kinds() {
  std::vector<std::string> kinds = fake_kinds;
  kinds.insert(kinds.end(),
               {"verbs_e810_to_e810", "verbs_e810_to_mlx5", "verbs_tiny_to_mlx5", "verbs_iwarp_to_iwarp"});
  return kinds;
}

INSTANTIATE_TEST_SUITE_P(, Rounds, testing::ValuesIn(kinds_or(fake_kinds)), by_kind);
INSTANTIATE_TEST_SUITE_P(, AtEveryStep, testing::ValuesIn(many_kinds()), by_kind);
INSTANTIATE_TEST_SUITE_P(, AnotherProcess, testing::ValuesIn(kinds_or(fake_kinds)), by_kind);

}  // namespace
}  // namespace weft::link::verbs
