// What a window is and says about itself, and what it refuses. It runs under every ABI.

#include <sys/resource.h>

#include <algorithm>
#include <array>

#include "mpi/one_sided/windows.hpp"

namespace weft::test {
namespace {

template <class T>
T* attribute(MPI_Win window, int key) {
  T* value = nullptr;
  int flag = 0;
  MPI_Win_get_attr(window, key, static_cast<void*>(&value), &flag);
  EXPECT_EQ(flag, 1);
  return value;
}

std::string hint(MPI_Win window, const char* key) {
  OwnedInfo info;
  MPI_Win_get_info(window, info.out());
  std::array<char, 64> value{};
  int length = value.size();
  int flag = 0;
  MPI_Info_get_string(info, key, &length, value.data(), &flag);
  return flag != 0 ? value.data() : "(none)";
}

OwnedInfo info_with(std::initializer_list<std::array<const char*, 2>> entries) {
  OwnedInfo info;
  MPI_Info_create(info.out());
  for (const auto& [key, value] : entries) MPI_Info_set(info, key, value);
  return info;
}

struct Part {
  Part(MPI_Win window, int rank) {
    MPI_Win_shared_query(window, rank, &size, &unit, static_cast<void*>(&base));
  }

  char* base = nullptr;
  MPI_Aint size = -1;
  int unit = -1;
};

WEFT_FOR_EVERY_FLAVOR(AWindow);

TEST_P(AWindow, DescribesItself) {
  const Window window = make(24 + rank);
  const bool is_dynamic = GetParam() == Flavor::dynamic;
  const std::array flavors{MPI_WIN_FLAVOR_CREATE, MPI_WIN_FLAVOR_ALLOCATE, MPI_WIN_FLAVOR_DYNAMIC,
                           MPI_WIN_FLAVOR_SHARED};
  EXPECT_EQ(attribute<void>(window, MPI_WIN_BASE), is_dynamic ? MPI_BOTTOM : window.bytes().data());
  EXPECT_EQ(*attribute<MPI_Aint>(window, MPI_WIN_SIZE), is_dynamic ? 0 : 24 + rank);
  EXPECT_EQ(*attribute<int>(window, MPI_WIN_DISP_UNIT), 1);
  EXPECT_EQ(*attribute<int>(window, MPI_WIN_CREATE_FLAVOR), flavors.at(static_cast<int>(GetParam())));
  EXPECT_EQ(*attribute<int>(window, MPI_WIN_MODEL), MPI_WIN_UNIFIED);
  EXPECT_EQ(MPI_Win_f2c(MPI_Win_c2f(window)), window);

  OwnedGroup group;
  MPI_Win_get_group(window, group.out());
  EXPECT_EQ(members_of_group(group), members_of(comm));

  std::array<char, MPI_MAX_OBJECT_NAME> name{'?'};
  int length = -1;
  MPI_Win_get_name(window, name.data(), &length);
  EXPECT_EQ(length, 0);
  MPI_Win_set_name(window, " halo  ");
  MPI_Win_get_name(window, name.data(), &length);
  EXPECT_STREQ(name.data(), " halo");
}

TEST_P(AWindow, RefusesCallsInTheWrongEpoch) {
  const Window window = make(8);
  MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN);
  const auto refused = [](int code, const char* text) { return failed_with(code, MPI_ERR_RMA_SYNC, text); };
  const auto put_to = [&](int target) {
    return MPI_Put(&size, 1, MPI_INT, target, window.at(target), 1, MPI_INT, window);
  };
  MPI_Win handle = window;
  int flag = 0;
  EXPECT_TRUE(refused(put_to(0), "MPI_Put: target_rank is 0, but no epoch"));
  EXPECT_TRUE(refused(MPI_Win_unlock(0, window), "MPI_Win_unlock: rank is 0, but"));
  EXPECT_TRUE(refused(MPI_Win_flush(0, window), "MPI_Win_flush: rank is 0, but"));
  EXPECT_TRUE(refused(MPI_Win_flush_all(window), "no access epoch"));
  EXPECT_TRUE(refused(MPI_Win_unlock_all(window), "no access epoch"));
  EXPECT_TRUE(refused(MPI_Win_complete(window), "no access epoch"));
  EXPECT_TRUE(refused(MPI_Win_wait(window), "MPI_Win_post has not"));
  EXPECT_TRUE(refused(MPI_Win_test(window, &flag), "MPI_Win_post has not"));

  MPI_Win_lock(MPI_LOCK_SHARED, next, 0, window);
  EXPECT_TRUE(size == 1 || refused(put_to(rank), "no epoch"));
  EXPECT_TRUE(refused(MPI_Win_lock(MPI_LOCK_SHARED, next, 0, window), "locked already"));
  EXPECT_TRUE(refused(MPI_Win_lock_all(0, window), "MPI_Win_lock is open"));
  EXPECT_TRUE(refused(MPI_Win_fence(0, window), "MPI_Win_lock is open"));
  EXPECT_TRUE(refused(MPI_Win_start(MPI_GROUP_EMPTY, 0, window), "MPI_Win_lock is open"));
  EXPECT_TRUE(refused(MPI_Win_free(&handle), "MPI_Win_lock is open"));
  EXPECT_EQ(MPI_Win_unlock(next, window), MPI_SUCCESS);

  MPI_Win_lock_all(0, window);
  EXPECT_TRUE(refused(MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window), "MPI_Win_lock_all is open"));
  EXPECT_TRUE(refused(MPI_Win_unlock(0, window), "rank is 0"));
  EXPECT_EQ(MPI_Win_unlock_all(window), MPI_SUCCESS);

  MPI_Win_post(MPI_GROUP_EMPTY, 0, window);
  EXPECT_TRUE(refused(MPI_Win_post(MPI_GROUP_EMPTY, 0, window), "MPI_Win_post is open"));
  EXPECT_TRUE(refused(MPI_Win_free(&handle), "MPI_Win_post is open"));
  MPI_Win_start(MPI_GROUP_EMPTY, 0, window);
  EXPECT_TRUE(refused(put_to(0), "no epoch"));
  EXPECT_TRUE(refused(MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window), "MPI_Win_start is open"));
  EXPECT_EQ(MPI_Win_complete(window), MPI_SUCCESS);
  EXPECT_EQ(MPI_Win_wait(window), MPI_SUCCESS);

  MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
  EXPECT_TRUE(refused(put_to(0), "no epoch"));
  EXPECT_EQ(window.words()[0], 0);
}

TEST_P(AWindow, RefusesAnAccessOutsideItAndGoesOn) {
  constexpr int bytes = 300'000;
  const Window window = make(bytes);
  MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN);
  Payload buffer(bytes + 1, 0xFF);
  const auto refused = [&](int code) {
    // Only its owner knows a dynamic window's range.
    if (GetParam() != Flavor::dynamic) return failed_with(code, MPI_ERR_RMA_RANGE, "target_disp is ");
    EXPECT_EQ(code, MPI_SUCCESS);
    return failed_with(MPI_Win_flush(next, window), MPI_ERR_RMA_RANGE, "to rank " + std::to_string(next));
  };
  OwnedType backwards;
  MPI_Type_vector(2, 1, -8, MPI_BYTE, backwards.out());
  MPI_Type_commit(backwards.out());
  void* data = buffer.data();
  const MPI_Aint start = window.at(next);
  const MPI_Aint near_end = window.at(next, bytes - 4);
  MPI_Win_lock_all(0, window);
  EXPECT_TRUE(refused(MPI_Put(data, 5, MPI_BYTE, next, near_end, 5, MPI_BYTE, window)));
  EXPECT_TRUE(refused(MPI_Put(data, bytes + 1, MPI_BYTE, next, start, bytes + 1, MPI_BYTE, window)));
  EXPECT_TRUE(refused(MPI_Put(data, 2, MPI_BYTE, next, start + 7, 1, backwards, window)));
  EXPECT_TRUE(refused(MPI_Put(data, 2, MPI_BYTE, next, INT64_MAX, 2, MPI_BYTE, window)));
  EXPECT_TRUE(refused(MPI_Get(data, 5, MPI_BYTE, next, near_end, 5, MPI_BYTE, window)));
  EXPECT_TRUE(refused(MPI_Accumulate(data, 2, MPI_INT, next, near_end, 2, MPI_INT, MPI_SUM, window)));
  EXPECT_TRUE(refused(MPI_Fetch_and_op(data, &buffer[8], MPI_INT64_T, next, near_end, MPI_SUM, window)));
  EXPECT_EQ(MPI_Win_flush_all(window), MPI_SUCCESS);
  EXPECT_TRUE(buffer == Payload(bytes + 1, 0xFF));
  MPI_Barrier(comm);
  EXPECT_TRUE(window.copy() == Payload(bytes));
  MPI_Barrier(comm);
  EXPECT_EQ(window.fetch(MPI_SUM, 1, next, bytes / 8 - 1), 0);
  EXPECT_EQ(MPI_Win_unlock_all(window), MPI_SUCCESS);
}

class Windows : public Ranks {};

TEST_F(Windows, NameTheArgumentThatIsWrong) {
  const Window window(Flavor::created, 64, world);
  MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN);
  std::array<int, 8> ints{};
  void* data = ints.data();
  OwnedOp own;
  MPI_Op_create([](void*, void*, int*, MPI_Datatype*) {}, 1, own.out());
  OwnedType uncommitted;
  MPI_Type_contiguous(2, MPI_INT, uncommitted.out());
  const auto accumulate = [&](MPI_Datatype from, MPI_Datatype to, MPI_Op op) {
    return MPI_Accumulate(data, 1, from, 0, 0, 1, to, op, window);
  };
  EXPECT_TRUE(failed_with(MPI_Win_lock(77, 0, 0, window), MPI_ERR_LOCKTYPE, "lock_type is 77"));
  EXPECT_TRUE(failed_with(MPI_Win_lock_all(1 << 20, window), MPI_ERR_ASSERT, "assert is 1048576"));
  EXPECT_TRUE(failed_with(MPI_Win_lock(MPI_LOCK_SHARED, 99, 0, window), MPI_ERR_RANK, "rank is 99"));
  EXPECT_TRUE(failed_with(MPI_Win_attach(window, data, 4), MPI_ERR_RMA_FLAVOR, "MPI_Win_create_dynamic"));
  MPI_Win_fence(0, window);
  EXPECT_TRUE(failed_with(MPI_Put(data, 1, MPI_INT, 0, -4, 1, MPI_INT, window), MPI_ERR_DISP, "disp is -4"));
  EXPECT_TRUE(
      failed_with(MPI_Put(data, 1, MPI_INT, 0, 0, -1, MPI_INT, window), MPI_ERR_COUNT, "target_count"));
  EXPECT_TRUE(failed_with(MPI_Put(data, 2, MPI_INT, 0, 0, 1, MPI_INT, window), MPI_ERR_TRUNCATE, "8 bytes"));
  EXPECT_TRUE(failed_with(MPI_Get(data, 1, MPI_INT, 0, 0, 2, MPI_INT, window), MPI_ERR_TRUNCATE, "8 bytes"));
  EXPECT_TRUE(failed_with(accumulate(MPI_INT, uncommitted, MPI_SUM), MPI_ERR_TYPE, "target_datatype"));
  EXPECT_TRUE(failed_with(accumulate(MPI_INT, MPI_FLOAT, MPI_SUM), MPI_ERR_TYPE, "holds MPI_FLOAT"));
  EXPECT_TRUE(failed_with(accumulate(MPI_FLOAT, MPI_FLOAT, MPI_BOR), MPI_ERR_OP, "op is MPI_BOR"));
  EXPECT_TRUE(failed_with(accumulate(MPI_INT, MPI_INT, MPI_NO_OP), MPI_ERR_OP, "op is MPI_NO_OP"));
  EXPECT_TRUE(failed_with(accumulate(MPI_INT, MPI_INT, own), MPI_ERR_OP, "predefined"));
  EXPECT_TRUE(failed_with(MPI_Compare_and_swap(data, data, &ints[4], MPI_FLOAT, 0, 0, window), MPI_ERR_TYPE,
                          "datatype is MPI_FLOAT"));
  EXPECT_TRUE(failed_with(MPI_Fetch_and_op(data, nullptr, MPI_INT, 0, 0, MPI_SUM, window), MPI_ERR_BUFFER,
                          "result_addr"));
  MPI_Win_fence(0, window);

  const ReturnErrors returning;
  MPI_Win made = MPI_WIN_NULL;
  EXPECT_TRUE(failed_with(MPI_Win_fence(0, made), MPI_ERR_WIN, "win is MPI_WIN_NULL"));
  EXPECT_TRUE(
      failed_with(MPI_Win_create(data, -1, 1, MPI_INFO_NULL, world, &made), MPI_ERR_SIZE, "size is -1"));
  EXPECT_TRUE(
      failed_with(MPI_Win_create(data, 4, 0, MPI_INFO_NULL, world, &made), MPI_ERR_DISP, "unit is 0"));
}

TEST_F(Windows, FailOnEveryRankIfOneLacksTheMemory) {
  const ReturnErrors returning;
  MPI_Win window = MPI_WIN_NULL;
  void* base = nullptr;
  const MPI_Aint bytes = rank == last ? MPI_Aint{1} << 60 : 64;
  for (const auto allocate : {MPI_Win_allocate, MPI_Win_allocate_shared}) {
    EXPECT_TRUE(failed_with(allocate(bytes, 1, MPI_INFO_NULL, world, static_cast<void*>(&base), &window),
                            MPI_ERR_NO_MEM, rank == last ? "size is 11529" : "rank " + std::to_string(last)));
  }
  if (size_of(ranks_of_host()) != size) {
    EXPECT_TRUE(
        failed_with(MPI_Win_allocate_shared(8, 1, MPI_INFO_NULL, world, static_cast<void*>(&base), &window),
                    MPI_ERR_RMA_SHARED, "MPI_COMM_TYPE_SHARED"));
  }
  EXPECT_EQ(window, MPI_WIN_NULL);
}

TEST_F(Windows, WorkWhenMemoryCannotBeSharedUnlessItMustBe) {
  const OwnedComm host = ranks_of_host();
  MPI_Comm_set_errhandler(host, MPI_ERRORS_RETURN);
  constexpr MPI_Aint bytes = 64 << 20;
  rlimit before{};
  ::getrlimit(RLIMIT_FSIZE, &before);
  const rlimit tight{bytes / 2, before.rlim_max};
  ::setrlimit(RLIMIT_FSIZE, &tight);
  MPI_Win window = MPI_WIN_NULL;
  int* base = nullptr;
  if (size_of(host) > 1) {
    EXPECT_TRUE(failed_with(
        MPI_Win_allocate_shared(bytes, 4, MPI_INFO_NULL, host, static_cast<void*>(&base), &window),
        MPI_ERR_RMA_SHARED, "ulimit"));
  }
  MPI_Win_allocate(bytes, 4, MPI_INFO_NULL, world, static_cast<void*>(&base), &window);
  ::setrlimit(RLIMIT_FSIZE, &before);
  EXPECT_EQ(Part(window, next).size, size == 1 ? bytes : 0);
  base[9] = 0;
  MPI_Win_fence(0, window);
  MPI_Accumulate(&size, 1, MPI_INT, 0, 9, 1, MPI_INT, MPI_SUM, window);
  MPI_Win_fence(0, window);
  EXPECT_EQ(base[9], rank == 0 ? size * size : 0);
  MPI_Win_free(&window);
}

TEST_F(Windows, HaveEachRanksOwnSizeUnitAndAlignmentInTheLargeCountCalls) {
  MPI_Win window = MPI_WIN_NULL;
  int* base = nullptr;
  const auto unit_of = [](int owner) { return (owner + 1) * MPI_Aint{sizeof(int)}; };
  MPI_Win_allocate_c(3 * unit_of(rank), unit_of(rank), info_with({{"mpi_minimum_memory_alignment", "65536"}}),
                     world, static_cast<void*>(&base), &window);
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(base) % 65536, 0);
  const int three = 3;
  int before = -1;
  MPI_Win_fence(0, window);
  MPI_Put_c(&rank, 1, MPI_INT, next, 2, 1, MPI_INT, window);
  MPI_Win_fence(0, window);
  MPI_Get_accumulate_c(&three, 1, MPI_INT, &before, 1, MPI_INT, next, 2, 1, MPI_INT, MPI_PROD, window);
  MPI_Win_fence(0, window);
  EXPECT_EQ(before, rank);
  EXPECT_EQ(base[2L * (rank + 1)], 3 * previous);
  MPI_Win_free(&window);
  EXPECT_EQ(window, MPI_WIN_NULL);
}

TEST_F(Windows, ShareMemoryInOnePieceUnlessToldOtherwise) {
  const OwnedComm host = ranks_of_host();
  const int own = rank_in(host);
  const int members = size_of(host);
  for (const std::string apart : {"false", "true"}) {
    MPI_Win window = MPI_WIN_NULL;
    char* base = nullptr;
    MPI_Win_allocate_shared(3L * own, own + 1, info_with({{"alloc_shared_noncontig", apart.c_str()}}), host,
                            static_cast<void*>(&base), &window);
    EXPECT_EQ(hint(window, "alloc_shared_noncontig"), apart);
    EXPECT_EQ(Part(window, own).base, own == 0 && apart == "true" ? nullptr : base);
    std::fill_n(base, 3 * own, own);
    MPI_Win_fence(0, window);
    for (int member = 1; member < members; ++member) {
      const Part part(window, member);
      EXPECT_EQ(part.unit, member + 1);
      EXPECT_EQ(std::string(part.base, part.size), std::string(3L * member, static_cast<char>(member)));
      const Part before(window, member - 1);
      EXPECT_EQ(before.base + before.size == part.base, apart == "false");
    }
    EXPECT_EQ(Part(window, MPI_PROC_NULL).base, Part(window, std::min(1, members - 1)).base);
    MPI_Win_free(&window);
  }
}

TEST_F(Windows, GiveForNoRankTheFirstPartEvenIfItIsOutOfReach) {
  std::array<char, 8> memory{};
  MPI_Win window = MPI_WIN_NULL;
  MPI_Win_create(memory.data(), memory.size(), 1, MPI_INFO_NULL, world, &window);
  EXPECT_EQ(Part(window, MPI_PROC_NULL).size, Part(window, 0).size);
  EXPECT_EQ(Part(window, MPI_PROC_NULL).base, Part(window, 0).base);
  MPI_Win_free(&window);
}

TEST_F(Windows, AndOtherObjectsHaveANameForTheirNullHandle) {
  std::array<char, MPI_MAX_OBJECT_NAME> name{};
  int length = 0;
  MPI_Win_get_name(MPI_WIN_NULL, name.data(), &length);
  EXPECT_EQ(std::string(name.data(), length), "MPI_WIN_NULL");
  MPI_Comm_get_name(MPI_COMM_NULL, name.data(), &length);
  EXPECT_EQ(std::string(name.data(), length), "MPI_COMM_NULL");
  MPI_Type_get_name(MPI_DATATYPE_NULL, name.data(), &length);
  EXPECT_EQ(std::string(name.data(), length), "MPI_DATATYPE_NULL");
}

TEST_F(Windows, KeepTheHintsThatTheyKnow) {
  MPI_Win window = MPI_WIN_NULL;
  MPI_Win_create(nullptr, 0, 1, info_with({{"no_locks", "true"}, {"colour", "red"}}), world, &window);
  EXPECT_EQ(hint(window, "no_locks"), "true");
  EXPECT_EQ(hint(window, "colour"), "(none)");
  EXPECT_EQ(hint(window, "accumulate_ordering"), "rar,raw,war,waw");
  MPI_Win_set_info(window, info_with({{"accumulate_ordering", "raw,waw"}, {"same_size", "perhaps"}}));
  EXPECT_EQ(hint(window, "accumulate_ordering"), "raw,waw");
  EXPECT_EQ(hint(window, "same_size"), "false");
  EXPECT_EQ(hint(window, "no_locks"), "true");
  MPI_Win_free(&window);
}

std::vector<std::pair<MPI_Win, int>> heard;

void hear(MPI_Win* window, int* code, ...) { heard.emplace_back(*window, *code); }

TEST_F(Windows, CallTheProgramsHandlerAndDeleteItsAttributes) {
  OwnedErrhandler handler;
  MPI_Win_create_errhandler(hear, handler.out());
  int key = MPI_KEYVAL_INVALID;
  const auto count_deletion = [](MPI_Win /*window*/, int /*key*/, void* value, void* /*state*/) -> int {
    ++*static_cast<int*>(value);
    return MPI_SUCCESS;
  };
  MPI_Win_create_keyval(MPI_WIN_NULL_COPY_FN, count_deletion, &key, nullptr);
  int deletions = 0;
  {
    const Window window(Flavor::allocated, 8, world);
    OwnedErrhandler first;
    MPI_Win_get_errhandler(window, first.out());
    EXPECT_EQ(first.get(), MPI_ERRORS_ARE_FATAL);
    MPI_Win_set_errhandler(window, handler);
    MPI_Win_unlock(0, window);
    MPI_Win_call_errhandler(window, MPI_ERR_OTHER);
    EXPECT_EQ(heard, (decltype(heard){{window, MPI_ERR_RMA_SYNC}, {window, MPI_ERR_OTHER}}));

    MPI_Win_set_attr(window, key, &deletions);
    MPI_Win_delete_attr(window, key);
    MPI_Win_set_attr(window, key, &deletions);
    EXPECT_EQ(attribute<int>(window, key), &deletions);
    EXPECT_EQ(deletions, 1);
  }
  EXPECT_EQ(deletions, 2);
  MPI_Win_free_keyval(&key);
}

TEST_F(Windows, AttachAnyNumberOfRangesAndReachOnlyThose) {
  constexpr int ranges = 10'000;
  std::vector<std::array<int, 2>> memory(ranges);
  MPI_Win window = MPI_WIN_NULL;
  MPI_Win_create_dynamic(MPI_INFO_NULL, world, &window);
  MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN);
  for (auto& range : memory) ASSERT_EQ(MPI_Win_attach(window, range.data(), sizeof(int)), MPI_SUCCESS);
  EXPECT_TRUE(failed_with(MPI_Win_attach(window, &memory[0][1], 8), MPI_ERR_RMA_ATTACH, "attached already"));
  EXPECT_TRUE(failed_with(MPI_Win_detach(window, &memory[0][1]), MPI_ERR_RMA_ATTACH, "base is 0x"));
  EXPECT_EQ(MPI_Win_attach(window, memory.data(), 0), MPI_SUCCESS);
  EXPECT_EQ(MPI_Win_detach(window, memory.data()), MPI_SUCCESS);
  EXPECT_EQ(MPI_Win_detach(window, &memory.back()), MPI_SUCCESS);
  MPI_Aint start = 0;
  MPI_Get_address(memory.data(), &start);
  MPI_Sendrecv_replace(&start, 1, MPI_AINT, previous, 0, next, 0, world, MPI_STATUS_IGNORE);

  OwnedType firsts;
  MPI_Type_vector(ranges - 1, 1, 2, MPI_INT, firsts.out());
  MPI_Type_commit(firsts.out());
  const std::vector<int> sevens(ranges - 1, 7);
  std::array<int, 2> got{};
  std::array<MPI_Request, 2> requests{};
  MPI_Win_lock(MPI_LOCK_EXCLUSIVE, next, 0, window);
  MPI_Put(sevens.data(), ranges - 1, MPI_INT, next, start, 1, firsts, window);
  EXPECT_EQ(MPI_Win_flush(next, window), MPI_SUCCESS);
  MPI_Rget(got.data(), 1, MPI_INT, next, start, 1, MPI_INT, window, requests.data());
  MPI_Rget(&got[1], 1, MPI_INT, next, start + 4, 1, MPI_INT, window, &requests[1]);
  EXPECT_EQ(MPI_Wait(requests.data(), MPI_STATUS_IGNORE), MPI_SUCCESS);
  EXPECT_TRUE(failed_with(MPI_Wait(&requests[1], MPI_STATUS_IGNORE), MPI_ERR_RMA_RANGE, "attached"));
  EXPECT_EQ(got, (std::array{7, 0}));
  MPI_Put(&size, 1, MPI_INT, next, start + 8L * (ranges - 1), 1, MPI_INT, window);
  EXPECT_TRUE(failed_with(MPI_Win_unlock(next, window), MPI_ERR_RMA_RANGE, "attached"));
  EXPECT_EQ(MPI_Win_free(&window), MPI_SUCCESS);
  EXPECT_EQ(std::ranges::count(memory, std::array{7, 0}), ranges - 1);
  EXPECT_EQ(memory.back(), (std::array{0, 0}));
}

}  // namespace
}  // namespace weft::test
