#include <array>
#include <functional>

#include "mpi/harness/harness.hpp"

namespace weft::test {
namespace {

// In each case one rank errs. Without agreement, the others would wait for it for ever.
class OneRanksMistake : public Ranks {
 protected:
  void expect_all_to_fail(int error_class, std::string_view text, const std::function<int(bool errs)>& call) {
    for (const int culprit : {0, last}) {
      EXPECT_TRUE(failed_with(call(rank == culprit), error_class, text));
      EXPECT_EQ(made.get(), MPI_COMM_NULL);
      EXPECT_EQ(members_of(duplicate(world)).size(), size);
    }
  }

  MPI_Comm* result(bool errs) { return errs ? nullptr : made.out(); }

  ReturnErrors returning;
  OwnedComm made;
  const int zero = 0;
  const int one = 1;
  const int far = 99;
};

TEST_F(OneRanksMistake, FailsTheMakingOfACommunicatorOnAll) {
  expect_all_to_fail(MPI_ERR_ARG, "newcomm is NULL",
                     [&](bool errs) { return MPI_Comm_dup(world, result(errs)); });
  expect_all_to_fail(MPI_ERR_ARG, "newcomm is NULL",
                     [&](bool errs) { return MPI_Comm_split(world, 0, 0, result(errs)); });
  expect_all_to_fail(MPI_ERR_ARG, "split_type is 99", [&](bool errs) {
    return MPI_Comm_split_type(world, errs ? far : MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, made.out());
  });
  expect_all_to_fail(MPI_ERR_GROUP, "MPI_GROUP_NULL", [&](bool errs) {
    return MPI_Comm_create(world, errs ? MPI_GROUP_NULL : MPI_GROUP_EMPTY, made.out());
  });
  expect_all_to_fail(MPI_ERR_RANK, "local_leader is 99", [&](bool errs) {
    return MPI_Intercomm_create(world, errs ? far : 0, world, 0, 0, made.out());
  });
}

TEST_F(OneRanksMistake, FailsTheMakingOfATopologyOnAll) {
  expect_all_to_fail(MPI_ERR_ARG, "ranks", [&](bool errs) {
    return MPI_Cart_create(world, 1, errs ? &far : &size, &zero, 0, made.out());
  });
  expect_all_to_fail(MPI_ERR_RANK, "edges[0] is 99", [&](bool errs) {
    return MPI_Graph_create(world, 1, &one, errs ? &far : &zero, 0, made.out());
  });
  expect_all_to_fail(MPI_ERR_RANK, "sources[0] is 99", [&](bool errs) {
    return MPI_Dist_graph_create_adjacent(world, 1, errs ? &far : &previous, &one, 1, &next, &one,
                                          MPI_INFO_NULL, 0, made.out());
  });
  expect_all_to_fail(MPI_ERR_RANK, "destinations[0] is 99", [&](bool errs) {
    return MPI_Dist_graph_create(world, 1, &rank, &one, errs ? &far : &next, &one, MPI_INFO_NULL, 0,
                                 made.out());
  });
}

TEST_F(OneRanksMistake, FailsTheMakingOfAWindowOrAFileOnAll) {
  MPI_Win window = MPI_WIN_NULL;
  void* base = nullptr;
  expect_all_to_fail(MPI_ERR_SIZE, "size is -1", [&](bool errs) {
    return MPI_Win_create(static_cast<void*>(&base), errs ? -1 : 1, 1, MPI_INFO_NULL, world, &window);
  });
  expect_all_to_fail(MPI_ERR_DISP, "disp_unit is 0", [&](bool errs) {
    return MPI_Win_allocate(1, errs ? 0 : 1, MPI_INFO_NULL, world, static_cast<void*>(&base), &window);
  });
  expect_all_to_fail(MPI_ERR_ARG, "win is NULL", [&](bool errs) {
    return MPI_Win_create_dynamic(MPI_INFO_NULL, world, errs ? nullptr : &window);
  });

  MPI_File file = MPI_FILE_NULL;
  const auto open = [&](bool errs) {
    return MPI_File_open(world, errs ? nullptr : "/dev/null", MPI_MODE_RDONLY, MPI_INFO_NULL, &file);
  };
  expect_all_to_fail(MPI_ERR_ARG, "filename is NULL", open);
  ASSERT_EQ(open(false), MPI_SUCCESS);
  expect_all_to_fail(MPI_ERR_TYPE, "etype is MPI_DATATYPE_NULL", [&](bool errs) {
    return MPI_File_set_view(file, 0, errs ? MPI_DATATYPE_NULL : MPI_INT, MPI_INT, "native", MPI_INFO_NULL);
  });
  expect_all_to_fail(MPI_ERR_ARG, "whence is 99",
                     [&](bool errs) { return MPI_File_seek_shared(file, 0, errs ? far : MPI_SEEK_SET); });
  EXPECT_EQ(MPI_File_close(&file), MPI_SUCCESS);
}

TEST_F(OneRanksMistake, FailsAMeetingWithAnotherJobOnAll) {
  for (const int root : std::array<int, 3>{MPI_ROOT, MPI_PROC_NULL, far}) {
    expect_all_to_fail(MPI_ERR_ROOT, "root is", [&](bool errs) {
      return MPI_Comm_accept("none", MPI_INFO_NULL, errs ? root : 0, world, made.out());
    });
  }
  EXPECT_TRUE(failed_with(MPI_Comm_connect(nullptr, MPI_INFO_NULL, 0, world, made.out()), MPI_ERR_ARG,
                          "port_name is NULL"));
  EXPECT_TRUE(failed_with(
      MPI_Comm_spawn(nullptr, MPI_ARGV_NULL, 1, MPI_INFO_NULL, last, world, made.out(), MPI_ERRCODES_IGNORE),
      MPI_ERR_ARG, "command is NULL"));
}

using OneRanksMistakeInAPair = OneRanksMistake;

TEST_F(OneRanksMistakeInAPair, FailsBothGroupsOfAnIntercommunicator) {
  OwnedComm both;
  MPI_Intercomm_create(split(world, rank % 2, 0), 0, world, 1 - (rank % 2), 0, both.out());
  expect_all_to_fail(MPI_ERR_ARG, "", [&](bool errs) { return MPI_Comm_dup(both, result(errs)); });
  expect_all_to_fail(MPI_ERR_ARG, "", [&](bool errs) { return MPI_Comm_split(both, 0, 0, result(errs)); });
  expect_all_to_fail(MPI_ERR_ARG, "", [&](bool errs) { return MPI_Intercomm_merge(both, 0, result(errs)); });
}

TEST_F(OneRanksMistakeInAPair, IsNoticedIfTheRanksNameDifferentRoots) {
  EXPECT_TRUE(
      failed_with(MPI_Comm_accept("none", MPI_INFO_NULL, rank, world, made.out()), MPI_ERR_NOT_SAME, "root"));
}

}  // namespace
}  // namespace weft::test
