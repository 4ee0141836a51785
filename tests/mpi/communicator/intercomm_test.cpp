#include <algorithm>
#include <array>

#include "mpi/harness/harness.hpp"

namespace weft::test {
namespace {

using List = std::vector<int>;

List remote_members_of(MPI_Comm comm) {
  OwnedGroup group;
  MPI_Comm_remote_group(comm, group.out());
  return members_of_group(group);
}

List reversed(List list) {
  std::ranges::reverse(list);
  return list;
}

// The even ranks face the odd ones.
class IntercommPair : public Ranks {
 protected:
  IntercommPair() {
    for (int other = 0; other < size; ++other) (other % 2 == rank % 2 ? ours : theirs).push_back(other);
    // The leaders are the last of each group, and only they name a peer communicator.
    const bool leads = rank == ours.back();
    MPI_Intercomm_create(side, size_of(side) - 1, leads ? world : MPI_COMM_NULL, leads ? theirs.back() : -5,
                         7, both.out());
  }

  static void expect_groups(MPI_Comm comm, const List& local, const List& remote) {
    EXPECT_EQ(members_of_group(group_of(comm)), local);
    EXPECT_EQ(remote_members_of(comm), remote);
    int remote_size = 0;
    MPI_Comm_remote_size(comm, &remote_size);
    List heard(remote_size);
    MPI_Allgather(&local[rank_in(comm)], 1, MPI_INT, heard.data(), 1, MPI_INT, comm);
    EXPECT_EQ(heard, remote);
  }

  [[nodiscard]] int likeness_to(MPI_Comm other) const {
    int result = -1;
    MPI_Comm_compare(both, other, &result);
    return result;
  }

  List ours;
  List theirs;
  const OwnedComm side = split(world, rank % 2, 0);
  OwnedComm both;
};

TEST_F(IntercommPair, CarriesMessagesBetweenItsGroups) {
  expect_groups(both, ours, theirs);
  MPI_Request sending = MPI_REQUEST_NULL;
  MPI_Isend(&rank, 1, MPI_INT, 0, 3, both, &sending);
  for (std::size_t count = 0; rank_in(both) == 0 && count < theirs.size(); ++count) {
    int sender = -1;
    MPI_Status status;
    MPI_Recv(&sender, 1, MPI_INT, MPI_ANY_SOURCE, 3, both, &status);
    EXPECT_EQ(sender, theirs[status.MPI_SOURCE]);
  }
  MPI_Wait(&sending, MPI_STATUS_IGNORE);
}

TEST_F(IntercommPair, IsDuplicatedAndCompared) {
  const OwnedComm copy = duplicate(both);
  expect_groups(copy, ours, theirs);
  OwnedComm later;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Comm_idup(both, later.out(), &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  expect_groups(later, ours, theirs);
  EXPECT_EQ(likeness_to(both), MPI_IDENT);
  EXPECT_EQ(likeness_to(copy), MPI_CONGRUENT);
  EXPECT_EQ(likeness_to(side), MPI_UNEQUAL);
  EXPECT_EQ(likeness_to(split(both, 0, rank % 2 == 0 ? -rank : 0)), size > 2 ? MPI_SIMILAR : MPI_CONGRUENT);
}

TEST_F(IntercommPair, SplitsIntoThePartsThatHaveBothSides) {
  const auto color_of = [](int of_rank) { return of_rank / 2 % 3; };
  const OwnedComm part = split(both, color_of(rank), -rank);
  for (List* list : {&ours, &theirs})
    std::erase_if(*list, [&](int other) { return color_of(other) != color_of(rank); });
  ASSERT_EQ(part == MPI_COMM_NULL, theirs.empty());
  if (!theirs.empty()) expect_groups(part, reversed(ours), reversed(theirs));
}

TEST_F(IntercommPair, IsNarrowedToEachSidesGroup) {
  const int last_here = size_of(both) - 1;
  OwnedGroup chosen;
  MPI_Group_incl(group_of(both), 1, &last_here, chosen.out());
  OwnedComm narrow;
  MPI_Comm_create(both, chosen, narrow.out());
  ASSERT_EQ(narrow != MPI_COMM_NULL, rank == ours.back());
  if (narrow != MPI_COMM_NULL) expect_groups(narrow, {rank}, {theirs.back()});
  OwnedComm none;
  MPI_Comm_create(both, rank % 2 == 0 ? chosen.get() : MPI_GROUP_EMPTY, none.out());
  EXPECT_EQ(none.get(), MPI_COMM_NULL);
}

TEST_F(IntercommPair, MergesWithTheHighGroupLast) {
  for (const auto [evens_are_high, odds_are_high] : {std::array{0, 1}, std::array{1, 0}, std::array{1, 1}}) {
    OwnedComm merged;
    MPI_Intercomm_merge(both, rank % 2 == 0 ? evens_are_high : odds_are_high, merged.out());
    const bool are_first = (rank % 2 == 0) == (evens_are_high <= odds_are_high);
    List expected = are_first ? ours : theirs;
    for (const int other : are_first ? theirs : ours) expected.push_back(other);
    EXPECT_EQ(members_of(merged), expected);
  }
}

TEST_F(IntercommPair, IsMadeFromGroupsAlone) {
  OwnedGroup remote;
  MPI_Comm_remote_group(both, remote.out());
  OwnedComm made;
  MPI_Intercomm_create_from_groups(group_of(side), 0, remote, 0, "weft", MPI_INFO_NULL, MPI_ERRORS_RETURN,
                                   made.out());
  expect_groups(made, ours, theirs);
  EXPECT_TRUE(failed_with(MPI_Send(&rank, 1, MPI_INT, size, 0, made), MPI_ERR_RANK));
}

TEST_F(IntercommPair, IsRefusedWhereOneGroupIsNeeded) {
  const ReturnErrors returning;
  MPI_Comm_set_errhandler(both, MPI_ERRORS_RETURN);
  int value = 1;
  EXPECT_TRUE(
      failed_with(MPI_Scan(&rank, &value, 1, MPI_INT, MPI_SUM, both), MPI_ERR_COMM, "intercommunicator"));
  EXPECT_TRUE(failed_with(MPI_Cart_create(both, 1, &value, &value, 0, OwnedComm().out()), MPI_ERR_COMM));
  EXPECT_TRUE(failed_with(MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, both), MPI_ERR_BUFFER));
  EXPECT_TRUE(
      failed_with(MPI_Bcast(&value, 1, MPI_INT, size, both), MPI_ERR_ROOT, "the remote group's ranks"));
  EXPECT_TRUE(failed_with(MPI_Bcast(&value, 1, MPI_INT, MPI_ROOT, world), MPI_ERR_ROOT, "MPI_ROOT"));
  EXPECT_TRUE(failed_with(MPI_Comm_remote_size(world, &value), MPI_ERR_COMM, "intracommunicator"));
  EXPECT_TRUE(failed_with(MPI_Intercomm_merge(world, 0, OwnedComm().out()), MPI_ERR_COMM));
}

TEST_F(IntercommPair, ALeadersMistakeReachesItsWholeGroup) {
  const ReturnErrors returning;
  EXPECT_TRUE(failed_with(MPI_Intercomm_create(world, 0, world, size, 0, OwnedComm().out()), MPI_ERR_RANK,
                          "remote_leader"));
  EXPECT_TRUE(failed_with(MPI_Intercomm_create(world, 0, world, 1, 0, OwnedComm().out()), MPI_ERR_RANK,
                          "local group"));
}

}  // namespace
}  // namespace weft::test
