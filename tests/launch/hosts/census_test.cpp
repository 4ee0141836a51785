// Counts the messages of a large job: every rank is a real engine on the simulated link, in this one thread.
// CENSUS_RANKS sets the size, which must be a power of two from 32 on. 4,096 ranks take some 3 GiB.

#include <fmt/core.h>
#include <gtest/gtest.h>
#include <sys/resource.h>

#include <algorithm>
#include <bit>
#include <numeric>

#include "base/text.hpp"
#include "fabric/protocol/frames.hpp"
#include "launch/director.hpp"
#include "mpi/collective/collectives.hpp"
#include "mpi/environment/process.hpp"
#include "mpi/pt2pt/request.hpp"
#include "sim/cluster.hpp"

namespace weft::mpi {
namespace {

constexpr int ranks_per_host = 16;
const int ranks = to_number(look_up(environ, "CENSUS_RANKS")).value_or(128);
const int hosts = ranks / ranks_per_host;
const int doublings = std::countr_zero(static_cast<unsigned>(hosts));

struct Tally {
  long messages = 0;
  long between_hosts = 0;
  int most_by_one = 0;
};

class SimulatedJob {
 public:
  SimulatedJob() {
    std::vector<Blob> neighbourhoods;
    std::vector<fabric::PeerId> members;
    for (int rank = 0; rank < ranks; ++rank) {
      neighbourhoods.push_back(WireWriter().put(rank / ranks_per_host).take());
      members.push_back(sim::Cluster::peer(rank));
    }
    know_ranks(neighbourhoods);
    request_table.open();
    for (int rank = 0; rank < ranks; ++rank) {
      become(rank);
      comms_.push_back(make_ref<Comm>(Context{1 << 20}, *make_ref<Group>(members, rank)));
    }
  }

  /// Has every rank start something, and runs until nothing more happens.
  Tally count(std::string_view name, const std::function<void(int rank, Comm&)>& start) {
    Tally tally;
    std::vector<int> sent(ranks);
    cluster_.network().tap = [&](link::EngineId from, link::EngineId to, Bytes frame) {
      const auto kind = static_cast<fabric::FrameKind>(frame[0]);
      if (kind != fabric::FrameKind::eager && kind != fabric::FrameKind::offer) return;
      ++tally.messages;
      tally.between_hosts += rank_of(from) / ranks_per_host != rank_of(to) / ranks_per_host ? 1 : 0;
      tally.most_by_one = std::max(tally.most_by_one, ++sent[rank_of(from)]);
    };
    for (int rank = 0; rank < ranks; ++rank) {
      become(rank);
      start(rank, *comms_[rank]);
    }
    settle();
    cluster_.network().tap = nullptr;
    fmt::print("{:<10} {:>7} messages, {:>6} between hosts, at most {} from one rank\n", name, tally.messages,
               tally.between_hosts, tally.most_by_one);
    return tally;
  }

 private:
  static int rank_of(link::EngineId engine) { return static_cast<int>(engine) - 1; }
  void become(int rank) { process.engine = &cluster_[rank]; }

  void settle() {
    for (int still_rounds = 0; still_rounds < 3;) {
      const std::uint64_t events = cluster_.network().events;
      bool active = false;
      for (int rank = 0; rank < ranks; ++rank) {
        become(rank);
        active |= cluster_.turn(rank);
      }
      still_rounds = active || cluster_.network().events != events ? 0 : still_rounds + 1;
    }
  }

  sim::Cluster cluster_{{.engines = ranks, .weather = {.longest_delay = 0}}};
  std::vector<Ref<Comm>> comms_;
};

TEST(Census, CollectivesCrossHostsOnlyBetweenLeaders) {
  rlimit descriptors{};
  ::getrlimit(RLIMIT_NOFILE, &descriptors);
  descriptors.rlim_cur = descriptors.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &descriptors);
  // As in MPI itself, what the requests refer to is never destroyed.
  static SimulatedJob& job = *new SimulatedJob;

  std::vector<int> in(ranks);
  std::iota(in.begin(), in.end(), 1);
  std::vector<int> out(ranks);
  const auto one = [](int& value) {
    return Data{reinterpret_cast<std::byte*>(&value), 1, &Datatype::predefined(TypeId::c_int)};
  };
  const Op& sum = Op::predefined(OpId::sum);
  const int total = ranks * (ranks + 1) / 2;
  constexpr Timing later = Timing::nonblocking;

  EXPECT_EQ(job.count("start-up", [](int, Comm&) {}).messages, 0);

  const Tally met = job.count("barrier", [](int, Comm& comm) { barrier(comm, later); });
  EXPECT_EQ(met.between_hosts, hosts * doublings);
  EXPECT_EQ(met.messages - met.between_hosts, 2 * (ranks - hosts));

  const Tally reduced = job.count(
      "reduce", [&](int rank, Comm& comm) { reduce(one(in[rank]), one(out[rank]), sum, 0, comm, later); });
  EXPECT_EQ(out[0], total);
  EXPECT_EQ(reduced.messages, ranks - 1);
  EXPECT_EQ(reduced.between_hosts, hosts - 1);

  const Tally spread =
      job.count("broadcast", [&](int rank, Comm& comm) { broadcast(one(out[rank]), 0, comm, later); });
  EXPECT_EQ(std::ranges::count(out, total), ranks);
  EXPECT_EQ(spread.messages, ranks - 1);
  EXPECT_EQ(spread.between_hosts, hosts - 1);

  out.assign(ranks, 0);
  const Tally shared = job.count("allreduce", [&](int rank, Comm& comm) {
    all_reduce(one(in[rank]), one(out[rank]), sum, comm, later);
  });
  EXPECT_EQ(std::ranges::count(out, total), ranks);
  EXPECT_EQ(shared.between_hosts, hosts * doublings);
}

TEST(Census, TheLauncherAnswersAllRanksAddressesWithOneMessageToEachHost) {
  struct Orders final : launch::Mailbox {
    void post(const launch::Message& order) override { topics.push_back(order.topic); }
    std::vector<launch::Topic> topics;
  } to_all_hosts;
  launch::Request request{.programs = {{.ranks = ranks}}};
  for (int host = 0; host < hosts; ++host) request.hosts.push_back({fmt::format("far{}", host)});
  const launch::Layout layout = launch::lay_out(request);
  launch::Director director(layout, false, to_all_hosts, real_clock());

  for (int rank = 0; rank < ranks; ++rank) {
    EXPECT_TRUE(to_all_hosts.topics.empty());
    director.hear(layout.host_of[rank], launch::Message::of(launch::Topic::joined, rank, false));
    director.hear(layout.host_of[rank], launch::Message::of(launch::Topic::contribution, rank, Blob(200)));
  }
  EXPECT_EQ(to_all_hosts.topics, std::vector{launch::Topic::table});
}

}  // namespace
}  // namespace weft::mpi
