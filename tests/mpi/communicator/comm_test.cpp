#include <sched.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <thread>

#include "mpi/harness/harness.hpp"

namespace weft::test {
namespace {

using List = std::vector<int>;

// While it lives, the process may use only one of its CPUs.
class BoundToOneCpu {
 public:
  explicit BoundToOneCpu(int turn) {
    ::sched_getaffinity(0, sizeof before_, &before_);
    for (int left = turn % CPU_COUNT(&before_); left >= 0;) {
      ++cpu_;
      if (CPU_ISSET(cpu_, &before_)) --left;
    }
    cpu_set_t one{};
    CPU_SET(cpu_, &one);
    ::sched_setaffinity(0, sizeof one, &one);
  }
  BoundToOneCpu(const BoundToOneCpu&) = delete;
  BoundToOneCpu& operator=(const BoundToOneCpu&) = delete;
  ~BoundToOneCpu() { ::sched_setaffinity(0, sizeof before_, &before_); }

  // It is collective.
  [[nodiscard]] List sharers_among(List ranks) const {
    List cpus(size_of(MPI_COMM_WORLD));
    MPI_Allgather(&cpu_, 1, MPI_INT, cpus.data(), 1, MPI_INT, MPI_COMM_WORLD);
    std::erase_if(ranks, [&](int other) { return cpus[other] != cpu_; });
    return ranks;
  }

 private:
  cpu_set_t before_{};
  int cpu_ = -1;
};

int likeness(MPI_Comm first, MPI_Comm second) {
  int result = -1;
  MPI_Comm_compare(first, second, &result);
  return result;
}

std::string name_of(MPI_Comm comm) {
  std::array<char, MPI_MAX_OBJECT_NAME> name{};
  int length = -1;
  MPI_Comm_get_name(comm, name.data(), &length);
  return {name.data(), static_cast<std::size_t>(length)};
}

std::string hint_of(MPI_Comm comm, const char* key) {
  OwnedInfo info;
  MPI_Comm_get_info(comm, info.out());
  std::array<char, 32> value{};
  int is_set = 0;
  MPI_Info_get(info, key, value.size() - 1, value.data(), &is_set);
  return is_set != 0 ? value.data() : "not set";
}

std::string setting(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

class Communicators : public Ranks {
 protected:
  /// The ranks that leave this remainder, highest first.
  List falling_ranks(int modulus, int remainder) const {
    List ranks;
    for (int candidate = last; candidate >= 0; --candidate) {
      if (candidate % modulus == remainder) ranks.push_back(candidate);
    }
    return ranks;
  }

  OwnedGroup group_with(const List& ranks) const {
    OwnedGroup group;
    MPI_Group_incl(group_of(world), static_cast<int>(ranks.size()), ranks.data(), group.out());
    return group;
  }
};

TEST_F(Communicators, SelfHoldsOnlyThisProcess) {
  EXPECT_EQ(rank_in(MPI_COMM_SELF), 0);
  EXPECT_EQ(members_of(MPI_COMM_SELF), List{rank});
  int is_inter = 1;
  MPI_Comm_test_inter(MPI_COMM_SELF, &is_inter);
  EXPECT_EQ(is_inter, 0);
}

TEST_F(Communicators, ADuplicateHasItsOwnMessages) {
  const OwnedComm copy = duplicate(world);
  const std::array sent{1, 2};
  std::array<int, 2> received{};
  MPI_Send(sent.data(), 1, MPI_INT, next, 0, world);
  MPI_Send(&sent[1], 1, MPI_INT, next, 0, copy);
  MPI_Recv(&received[1], 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, copy, MPI_STATUS_IGNORE);
  MPI_Recv(received.data(), 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, world, MPI_STATUS_IGNORE);
  EXPECT_EQ(received, sent);
}

TEST_F(Communicators, CompareByContextMembersAndOrder) {
  EXPECT_EQ(likeness(world, world), MPI_IDENT);
  EXPECT_EQ(likeness(world, duplicate(world)), MPI_CONGRUENT);
  EXPECT_EQ(likeness(world, split(world, 0, -rank)), size > 1 ? MPI_SIMILAR : MPI_CONGRUENT);
  EXPECT_EQ(likeness(world, MPI_COMM_SELF), size > 1 ? MPI_UNEQUAL : MPI_CONGRUENT);
}

TEST_F(Communicators, SplitOrdersByKeyThenByRank) {
  List expected = falling_ranks(3, rank % 3);
  EXPECT_EQ(members_of(split(world, rank % 3, -rank)), expected);
  std::ranges::reverse(expected);
  EXPECT_EQ(members_of(split(world, rank % 3, 7)), expected);
}

TEST_F(Communicators, AnUndefinedColorGivesNoCommunicator) {
  const OwnedComm part = split(world, rank == 0 ? MPI_UNDEFINED : 5, 0);
  if (rank == 0) {
    EXPECT_EQ(part.get(), MPI_COMM_NULL);
  } else {
    EXPECT_EQ(size_of(part), size - 1);
    EXPECT_EQ(rank_in(part), rank - 1);
  }
}

TEST_F(Communicators, SplitByTypeJoinsTheRanksThatShareMemory) {
  const bool has_shm = setting("WEFT_LINKS") != "tcp";
  const std::size_t host = has_shm ? std::hash<std::string>()(setting("WEFT_PRETEND_HOST")) : rank;
  std::vector<std::size_t> hosts(size);
  MPI_Allgather(&host, sizeof host, MPI_BYTE, hosts.data(), sizeof host, MPI_BYTE, world);
  List expected = falling_ranks(1, 0);
  std::erase_if(expected, [&](int other) { return hosts[other] != host; });

  OwnedComm neighbours;
  MPI_Comm_split_type(world, MPI_COMM_TYPE_SHARED, -rank, MPI_INFO_NULL, neighbours.out());
  EXPECT_EQ(members_of(neighbours), expected);
  OwnedComm none;
  MPI_Comm_split_type(world, MPI_UNDEFINED, 0, MPI_INFO_NULL, none.out());
  EXPECT_EQ(none.get(), MPI_COMM_NULL);
}

#if MPI_VERSION >= 5
TEST_F(Communicators, SplitByHardwareFollowsWhereRanksAreBound) {
  const auto members_by = [&](int type, const char* resource, const char* key = "mpi_hw_resource_type") {
    OwnedInfo info;
    MPI_Info_create(info.out());
    MPI_Info_set(info, key, resource);
    OwnedComm part;
    MPI_Comm_split_type(world, type, 0, info, part.out());
    return part == MPI_COMM_NULL ? List() : members_of(part);
  };
  const List neighbours = members_by(MPI_COMM_TYPE_SHARED, "ignored");
  EXPECT_EQ(members_by(MPI_COMM_TYPE_HW_GUIDED, "mpi_shared_memory"), neighbours);
  EXPECT_EQ(members_by(MPI_COMM_TYPE_RESOURCE_GUIDED, "loom"), List());
  EXPECT_EQ(members_by(MPI_COMM_TYPE_RESOURCE_GUIDED, "mpi://SELF", "mpi_pset_name"), List{rank});
  EXPECT_EQ(members_by(MPI_COMM_TYPE_RESOURCE_GUIDED, "mpi://WORLD", "mpi_pset_name"), members_of(world));

  const BoundToOneCpu bound(rank);
  const List sharers = bound.sharers_among(neighbours);
  EXPECT_EQ(members_by(MPI_COMM_TYPE_HW_GUIDED, "hwloc://PU"), sharers);
  EXPECT_TRUE(std::ranges::includes(members_by(MPI_COMM_TYPE_HW_GUIDED, "core"), sharers));
  EXPECT_TRUE(std::ranges::includes(members_by(MPI_COMM_TYPE_HW_GUIDED, "hwloc://NUMANode"), sharers));
  const List part = members_by(MPI_COMM_TYPE_HW_UNGUIDED, "ignored");
  if (std::ssize(neighbours) < size) {
    EXPECT_EQ(part, neighbours);
  } else if (sharers == neighbours) {
    EXPECT_EQ(part, List());
  } else {
    EXPECT_TRUE(std::ranges::includes(part, sharers) && std::ssize(part) < size);
  }
}
#endif

TEST_F(Communicators, SplitByOpenMpisOwnTypesOnlyInItsAbi) {
  constexpr int hardware_thread = 1;
  constexpr int host = 9;
  constexpr int cluster = 11;
  const ReturnErrors returning;
  const auto members_by = [&](int type) {
    OwnedComm part;
    return MPI_Comm_split_type(world, type, 0, MPI_INFO_NULL, part.out()) == MPI_SUCCESS ? members_of(part)
                                                                                         : List();
  };
  if (MPI_COMM_TYPE_SHARED != 0) {
    EXPECT_EQ(members_by(cluster), List());
    return;
  }
  const List neighbours = members_by(MPI_COMM_TYPE_SHARED);
  EXPECT_EQ(members_by(host), neighbours);
  EXPECT_EQ(members_by(cluster), members_of(world));
  const BoundToOneCpu bound(rank);
  EXPECT_EQ(members_by(hardware_thread), bound.sharers_among(neighbours));
}

TEST_F(Communicators, AreMadeFromAGroupAlone) {
  const List ours = falling_ranks(2, rank % 2);
  OwnedComm comm;
  MPI_Comm_create_from_group(group_with(ours), "weft", MPI_INFO_NULL, MPI_ERRORS_RETURN, comm.out());
  EXPECT_EQ(members_of(comm), ours);
  EXPECT_TRUE(failed_with(MPI_Send(&rank, 1, MPI_INT, size, 0, comm), MPI_ERR_RANK));
}

TEST_F(Communicators, AHundredThousandLiveAtOnceAndKeepTheirMessagesApart) {
  constexpr int many = 100'000;
  constexpr int stride = 997;
  std::vector<OwnedComm> comms(many);
  for (int at = 0; at < many; ++at) {
    const MPI_Comm parent = at == 0 ? world : comms[at / 2].get();
    MPI_Request request = MPI_REQUEST_NULL;
    at % stride == 1 ? MPI_Comm_dup(parent, comms[at].out())
                     : MPI_Comm_idup(parent, comms[at].out(), &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  }
  for (int at = 0; at < many; at += stride) MPI_Send(&at, 1, MPI_INT, next, 0, comms[at]);
  for (int at = (many - 1) / stride * stride; at >= 0; at -= stride) {
    int received = -1;
    MPI_Recv(&received, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comms[at], MPI_STATUS_IGNORE);
    EXPECT_EQ(received, at);
  }
  EXPECT_EQ(members_of(comms.back()), members_of(world));
}

TEST_F(Communicators, CreateTakesDisjointGroups) {
  const List ours = rank % 3 == 2 ? List() : falling_ranks(3, rank % 3);
  OwnedComm comm;
  MPI_Comm_create(world, group_with(ours), comm.out());
  EXPECT_EQ(comm == MPI_COMM_NULL ? List() : members_of(comm), ours);
}

TEST_F(Communicators, CreateGroupNeedsOnlyItsMembersAndLeavesTheParentAlone) {
  const OwnedComm parent = duplicate(world);
  int received = -1;
  MPI_Request wildcard = MPI_REQUEST_NULL;
  MPI_Irecv(&received, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, parent, &wildcard);

  // Overlapping groups use one tag, while the ranks in neither are already in the parent's barrier.
  for (const int modulus : {2, 3, 2}) {
    if (rank % modulus != 0) continue;
    OwnedComm comm;
    MPI_Comm_create_group(parent, group_with(falling_ranks(modulus, 0)), 0, comm.out());
    EXPECT_EQ(members_of(comm), falling_ranks(modulus, 0));
  }
  MPI_Barrier(parent);
  MPI_Send(&rank, 1, MPI_INT, next, 0, parent);
  MPI_Wait(&wildcard, MPI_STATUS_IGNORE);
  EXPECT_EQ(received, previous);
}

TEST_F(Communicators, AreMadeByManyThreadsAtOnce) {
  const OwnedGroup everyone = group_of(world);
  std::array<std::jthread, 3> threads;
  for (int tag = 0; tag < 3; ++tag) {
    threads[tag] = std::jthread([&, tag] {
      for (int round = 0; round < 5; ++round) {
        OwnedComm ours;
        MPI_Comm_create_group(world, everyone, tag, ours.out());
        int sum = 0;
        MPI_Allreduce(&tag, &sum, 1, MPI_INT, MPI_SUM, split(ours, 0, -rank));
        EXPECT_EQ(sum, tag * size);
      }
    });
  }
}

TEST_F(Communicators, OperationsOutliveTheirFreedCommunicator) {
  constexpr int length = 1 << 20;
  const Payload sent = payload(length, rank);
  Payload received(length);
  std::array<MPI_Request, 2> requests{};
  {
    const OwnedComm comm = duplicate(world);
    MPI_Irecv(received.data(), length, MPI_BYTE, previous, 0, comm, requests.data());
    MPI_Isend(sent.data(), length, MPI_BYTE, next, 0, comm, &requests[1]);
  }
  MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE);
  EXPECT_TRUE(is_payload(received, previous));
}

TEST_F(Communicators, HaveNamesThatADuplicateDoesNotInherit) {
  EXPECT_EQ(name_of(world), "MPI_COMM_WORLD");
  EXPECT_EQ(name_of(MPI_COMM_SELF), "MPI_COMM_SELF");
  const OwnedComm comm = duplicate(world);
  EXPECT_EQ(name_of(comm), "");
  MPI_Comm_set_name(comm, " rows  ");
  EXPECT_EQ(name_of(comm), " rows");
  MPI_Comm_set_name(comm, std::string(1000, 'x').c_str());
  EXPECT_EQ(name_of(comm), std::string(MPI_MAX_OBJECT_NAME - 1, 'x'));
}

TEST_F(Communicators, KeepTheHintsThatTheyKnow) {
  OwnedInfo info;
  MPI_Info_create(info.out());
  MPI_Info_set(info, "mpi_assert_no_any_tag", "true");
  MPI_Info_set(info, "colour", "blue");
  OwnedComm comm;
  MPI_Comm_dup_with_info(world, info, comm.out());
  EXPECT_EQ(hint_of(comm, "mpi_assert_no_any_tag"), "true");
  EXPECT_EQ(hint_of(comm, "colour"), "not set");
  EXPECT_EQ(hint_of(duplicate(comm), "mpi_assert_no_any_tag"), "false");

  MPI_Info_set(info, "mpi_assert_no_any_tag", "false");
  MPI_Comm_set_info(comm, info);
  EXPECT_EQ(hint_of(comm, "mpi_assert_no_any_tag"), "false");
}

TEST_F(Communicators, RefuseWrongArguments) {
  const ReturnErrors returning;
  OwnedComm made;
  MPI_Comm predefined = world;
  EXPECT_TRUE(failed_with(MPI_Comm_free(&predefined), MPI_ERR_COMM, "comm is MPI_COMM_WORLD"));
  EXPECT_TRUE(failed_with(MPI_Comm_dup(MPI_COMM_NULL, made.out()), MPI_ERR_COMM, "MPI_Comm_dup"));
  EXPECT_TRUE(failed_with(MPI_Comm_split(world, -7, 0, made.out()), MPI_ERR_ARG, "color is -7"));
  EXPECT_TRUE(
      failed_with(MPI_Comm_create_group(world, group_of(world), -7, made.out()), MPI_ERR_TAG, "tag is -7"));

  const MPI_Comm stale = duplicate(world);
  int stale_size = 0;
  EXPECT_TRUE(failed_with(MPI_Comm_size(stale, &stale_size), MPI_ERR_COMM, "MPI_Comm_size"));
}

using CommunicatorPair = Communicators;

TEST_F(CommunicatorPair, CreateRefusesAGroupWithStrangers) {
  const ReturnErrors returning;
  OwnedComm made;
  EXPECT_TRUE(failed_with(MPI_Comm_create(split(world, rank, 0), group_of(world), made.out()), MPI_ERR_GROUP,
                          "not in the communicator"));
}

}  // namespace
}  // namespace weft::test
