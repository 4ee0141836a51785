#include <algorithm>
#include <numeric>

#include "mpi/harness/harness.hpp"

namespace weft::test {
namespace {

using List = std::vector<int>;

class Groups : public Ranks {
 protected:
  template <class Predicate>
  List ranks_where(Predicate is_wanted) const {
    List ranks(size);
    std::iota(ranks.begin(), ranks.end(), 0);
    std::erase_if(ranks, [&](int candidate) { return !is_wanted(candidate); });
    return ranks;
  }

  OwnedGroup group_with(const List& ranks) const {
    OwnedGroup group;
    MPI_Group_incl(everyone, static_cast<int>(ranks.size()), ranks.data(), group.out());
    return group;
  }

  static int compare(MPI_Group first, MPI_Group second) {
    int result = -1;
    MPI_Group_compare(first, second, &result);
    return result;
  }

  static List reversed(const List& ranks) { return {ranks.rbegin(), ranks.rend()}; }

  const OwnedGroup everyone = group_of(world);
  const List all = ranks_where([](int) { return true; });
  const List evens = ranks_where([](int r) { return r % 2 == 0; });
  const List odds = ranks_where([](int r) { return r % 2 == 1; });
};

TEST_F(Groups, IncludeKeepsTheGivenOrder) {
  const OwnedGroup group = group_with(reversed(evens));
  EXPECT_EQ(members_of_group(group), reversed(evens));
  int our_rank = -1;
  MPI_Group_rank(group, &our_rank);
  EXPECT_EQ(our_rank, rank % 2 == 0 ? last / 2 - rank / 2 : MPI_UNDEFINED);
}

TEST_F(Groups, ExcludeKeepsTheGroupsOrder) {
  OwnedGroup group;
  MPI_Group_excl(everyone, static_cast<int>(evens.size()), reversed(evens).data(), group.out());
  EXPECT_EQ(members_of_group(group), odds);
}

TEST_F(Groups, RangesGoUpOrDown) {
  int down[][3] = {{last, 0, -1}};
  int every_other[][3] = {{0, last, 2}};
  OwnedGroup included;
  OwnedGroup excluded;
  MPI_Group_range_incl(everyone, 1, down, included.out());
  MPI_Group_range_excl(everyone, 1, every_other, excluded.out());
  EXPECT_EQ(members_of_group(included), reversed(all));
  EXPECT_EQ(members_of_group(excluded), odds);
}

TEST_F(Groups, SetOperationsFollowTheFirstGroupsOrder) {
  const OwnedGroup first = group_with(reversed(evens));
  const OwnedGroup thirds = group_with(ranks_where([](int r) { return r % 3 == 0; }));
  OwnedGroup either;
  OwnedGroup both;
  OwnedGroup only_first;
  MPI_Group_union(first, thirds, either.out());
  MPI_Group_intersection(first, thirds, both.out());
  MPI_Group_difference(first, thirds, only_first.out());

  List united = reversed(evens);
  for (const int added : ranks_where([](int r) { return r % 6 == 3; })) united.push_back(added);
  EXPECT_EQ(members_of_group(either), united);
  EXPECT_EQ(members_of_group(both), reversed(ranks_where([](int r) { return r % 6 == 0; })));
  EXPECT_EQ(members_of_group(only_first),
            reversed(ranks_where([](int r) { return r % 2 == 0 && r % 3 != 0; })));

  int our_rank = -1;
  MPI_Group_rank(either, &our_rank);
  const auto place = std::ranges::find(united, rank);
  EXPECT_EQ(our_rank, place == united.end() ? MPI_UNDEFINED : place - united.begin());
}

TEST_F(Groups, AResultWithNoMembersIsTheEmptyGroup) {
  OwnedGroup nobody;
  MPI_Group_difference(everyone, everyone, nobody.out());
  EXPECT_EQ(nobody.get(), MPI_GROUP_EMPTY);
  EXPECT_EQ(group_with({}).get(), MPI_GROUP_EMPTY);
}

TEST_F(Groups, CompareByMembersAndOrder) {
  EXPECT_EQ(compare(everyone, group_with(all)), MPI_IDENT);
  EXPECT_EQ(compare(everyone, group_with(reversed(all))), size > 1 ? MPI_SIMILAR : MPI_IDENT);
  EXPECT_EQ(compare(group_with(evens), group_with(odds)), MPI_UNEQUAL);
}

TEST_F(Groups, TranslationKeepsProcNullAndMarksStrangers) {
  const List ranks{MPI_PROC_NULL, 0};
  List translated(2);
  MPI_Group_translate_ranks(everyone, 2, ranks.data(), group_with(odds), translated.data());
  EXPECT_EQ(translated, (List{MPI_PROC_NULL, MPI_UNDEFINED}));
}

TEST_F(Groups, RefuseRanksThatAreAbsentOrRepeated) {
  const ReturnErrors returning;
  OwnedGroup group;
  int result = 0;
  const List absent{0, 99};
  const List repeated{0, 0};
  int endless[][3] = {{0, 0, 0}};
  int beyond[][3] = {{0, 99, 1}};
  EXPECT_TRUE(failed_with(MPI_Group_incl(everyone, 2, absent.data(), group.out()), MPI_ERR_RANK,
                          "MPI_Group_incl: ranks[1] is 99"));
  EXPECT_TRUE(
      failed_with(MPI_Group_excl(everyone, 2, repeated.data(), group.out()), MPI_ERR_RANK, "listed before"));
  EXPECT_TRUE(failed_with(MPI_Group_range_incl(everyone, 1, endless, group.out()), MPI_ERR_ARG, "(0, 0, 0)"));
  EXPECT_TRUE(
      failed_with(MPI_Group_range_excl(everyone, 1, beyond, group.out()), MPI_ERR_RANK, "(0, 99, 1)"));
  EXPECT_TRUE(failed_with(MPI_Group_translate_ranks(everyone, 1, &absent[1], everyone, &result), MPI_ERR_RANK,
                          "ranks1[0] is 99"));
}

}  // namespace
}  // namespace weft::test
