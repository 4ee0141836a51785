#include <gtest/gtest.h>

#include "sim/cluster.hpp"

namespace weft::fabric {
namespace {

using sim::Cluster;

TEST(Revoking, EndsWhatIsUnmatchedInThatContextAndNothingElse) {
  Cluster cluster;
  const sim::Sent& queued = cluster.send(0, 1, {.context = 6});
  cluster[0].revoke(6);
  const sim::Sent& offered = cluster.send(0, 1, {.size = 5000, .context = 7});
  const sim::Sent& elsewhere = cluster.send(0, 1, {.size = 5000, .context = 8});
  const sim::Received& posted = cluster.receive(0, 1, {.tag = 1, .context = 7});
  cluster.send(1, 0, {.context = 7});
  cluster.settle();
  cluster[0].revoke(7);
  const sim::Sent& later = cluster.send(0, 1, {.context = 7, .may_skip_queue = true});
  const sim::Received& too_late = cluster.receive(0, 1, {.context = 7});
  const sim::Received& taker = cluster.receive(1, 0, {.size = 5000, .context = 8});
  cluster.settle();
  for (const sim::Sent* send : {&queued, &offered, &later})
    EXPECT_TRUE(send->ended(Errc::revoked)) << send->id;
  EXPECT_TRUE(posted.ended(Errc::revoked) && too_late.ended(Errc::revoked));
  EXPECT_TRUE(taker.holds(elsewhere));
  for (const int engine : {0, 1}) EXPECT_EQ(cluster[engine].statistics().waiting_messages, 0);
}

// Context 1 has to do with every peer, and any other with none.
struct Scope final : Referee {
  Scope() : Referee(99) {}
  PeerId failure_in(std::uint64_t context) noexcept override { return context == 1 ? failed : no_peer; }
  void on_end(PeerId peer, bool is_failure) override { failed = is_failure ? peer : failed; }
  void on_message() noexcept override { ++messages; }

  PeerId failed = no_peer;
  int messages = 0;
};

TEST(AReferee, KeepsAFailureToTheContextsThatItConcerns) {
  Scope scope;
  Cluster cluster({.engines = 3});
  cluster[0].appoint(scope);
  const sim::Received& concerned = cluster.receive(0, any_source, {.context = 1, .depends_on = every_peer});
  const sim::Received& bystander = cluster.receive(0, any_source, {.context = 2, .depends_on = every_peer});
  cluster[0].declare_dead(Cluster::peer(2), "so it is said");
  const sim::Sent& sent = cluster.send(1, 0, {.context = 2});
  cluster.send(1, 0, {.context = 99});
  cluster.settle();
  EXPECT_TRUE(concerned.ended(Errc::peer_failed));
  EXPECT_TRUE(bystander.holds(sent));
  EXPECT_EQ(scope.messages, 1);
}

TEST(APatientReceive, IsStalledByAFailureKeepsItsPlaceAndIsPendingWhileItsMessageComes) {
  Scope scope;
  Blob data(5000);
  Receive patient{.pattern = {1, 0, 0, any_source},
                  .data = Buffer::of(data.data(), data.size()),
                  .depends_on = every_peer,
                  .is_patient = true};
  Cluster cluster({.engines = 3});
  cluster[0].appoint(scope);
  cluster[0].post(patient);
  const sim::Received& younger = cluster.receive(0, 1, {.size = 5000, .context = 1});
  cluster[0].declare_dead(Cluster::peer(2), "so it is said");
  cluster[0].review_stalled();
  ASSERT_TRUE(patient.is_stalled());

  const sim::Sent& sent = cluster.send(1, 0, {.size = 5000, .context = 1});
  while (patient.is_posted) cluster.step();
  EXPECT_FALSE(patient.is_done());
  cluster.settle();
  EXPECT_TRUE(patient.outcome == Errc::ok && sim::is_payload(data, sent.id, data.size()));
  EXPECT_FALSE(younger.is_done());
}

}  // namespace
}  // namespace weft::fabric
