#include <climits>
#include <optional>

#include "mpi/harness/harness.hpp"

namespace weft::test {
namespace {

using Values = std::vector<int*>;

std::optional<int*> attribute(MPI_Comm comm, int key) {
  int* value = nullptr;
  int is_set = 0;
  MPI_Comm_get_attr(comm, key, &value, &is_set);
  return is_set != 0 ? std::optional(value) : std::nullopt;
}

class Attributes : public Ranks {
 protected:
  ~Attributes() override {
    for (int& key : keys) MPI_Comm_free_keyval(&key);
  }

  int make_key(MPI_Comm_copy_attr_function* copy) {
    MPI_Comm_create_keyval(copy, record_deletion, &keys.emplace_back(), this);
    return keys.back();
  }

  static int record_deletion(MPI_Comm /*comm*/, int /*key*/, void* value, void* state) {
    auto& test = *static_cast<Attributes*>(state);
    if (test.refuses_deletion) return MPI_ERR_OTHER;
    test.deleted.push_back(static_cast<int*>(value));
    return MPI_SUCCESS;
  }

  // It calls back into MPI, which would hang if a lock were held.
  static int copy_as_next(MPI_Comm comm, int key, void* /*state*/, void* value, void* copy, int* is_copied) {
    EXPECT_EQ(attribute(comm, key), static_cast<int*>(value));
    *static_cast<int**>(copy) = static_cast<int*>(value) + 1;
    *is_copied = 1;
    return MPI_SUCCESS;
  }

  static int refuse_copy(MPI_Comm, int, void*, void*, void*, int*) { return MPI_ERR_NO_SPACE; }

  std::vector<int> keys;
  Values deleted;
  bool refuses_deletion = false;
  int cells[3] = {};
  int* const first = &cells[0];
  int* const second = &cells[1];
  int* const third = &cells[2];
};

TEST_F(Attributes, ReplacingOrDeletingAValueCallsBack) {
  const int key = make_key(MPI_COMM_NULL_COPY_FN);
  EXPECT_EQ(attribute(world, key), std::nullopt);
  MPI_Comm_set_attr(world, key, first);
  MPI_Comm_set_attr(world, key, second);
  EXPECT_EQ(attribute(world, key), second);
  MPI_Comm_delete_attr(world, key);
  EXPECT_EQ(attribute(world, key), std::nullopt);
  EXPECT_EQ(deleted, (Values{first, second}));
}

TEST_F(Attributes, ADuplicateGetsWhatEachKeyCopies) {
  const OwnedComm comm = duplicate(world);
  for (auto* copy :
       std::vector<MPI_Comm_copy_attr_function*>{MPI_COMM_NULL_COPY_FN, MPI_COMM_DUP_FN, copy_as_next}) {
    MPI_Comm_set_attr(comm, make_key(copy), first);
  }
  const OwnedComm copy = duplicate(comm);
  EXPECT_EQ(attribute(copy, keys[0]), std::nullopt);
  EXPECT_EQ(attribute(copy, keys[1]), first);
  EXPECT_EQ(attribute(copy, keys[2]), second);
  EXPECT_EQ(attribute(split(comm, 0, 0), keys[1]), std::nullopt);
}

TEST_F(Attributes, FreeingDeletesTheNewestFirstEvenIfTheKeysWereFreed) {
  OwnedComm comm = duplicate(world);
  for (int* value : {first, second, third}) {
    int key = make_key(MPI_COMM_NULL_COPY_FN);
    keys.pop_back();
    MPI_Comm_set_attr(comm, key, value);
    MPI_Comm_free_keyval(&key);
    EXPECT_EQ(key, MPI_KEYVAL_INVALID);
  }
  MPI_Comm_free(comm.out());
  EXPECT_EQ(deleted, (Values{third, second, first}));
}

TEST_F(Attributes, AKeyMayBeFreedAgainUntilItsLastAttributeGoes) {
  const ReturnErrors returning;
  OwnedComm comm = duplicate(world);
  const int key = make_key(MPI_COMM_NULL_COPY_FN);
  keys.pop_back();
  MPI_Comm_set_attr(comm, key, first);
  for (int copy : {key, key}) EXPECT_EQ(MPI_Comm_free_keyval(&copy), MPI_SUCCESS);
  MPI_Comm_free(comm.out());
  EXPECT_EQ(deleted, Values{first});
  int stale = key;
  EXPECT_TRUE(failed_with(MPI_Comm_free_keyval(&stale), MPI_ERR_KEYVAL));
}

TEST_F(Attributes, AFailedCopyUndoesTheDuplicate) {
  const ReturnErrors returning;
  const OwnedComm comm = duplicate(world);
  MPI_Comm_set_attr(comm, make_key(copy_as_next), first);
  MPI_Comm_set_attr(comm, make_key(refuse_copy), third);
  OwnedComm copy;
  EXPECT_TRUE(failed_with(MPI_Comm_dup(comm, copy.out()), MPI_ERR_NO_SPACE, "copy callback"));
  EXPECT_EQ(copy.get(), MPI_COMM_NULL);
  EXPECT_EQ(deleted, Values{second});
}

TEST_F(Attributes, AFailedDeletionKeepsTheValueAndTheCommunicator) {
  const ReturnErrors returning;
  OwnedComm comm = duplicate(world);
  const int key = make_key(MPI_COMM_NULL_COPY_FN);
  MPI_Comm_set_attr(comm, key, first);
  refuses_deletion = true;
  EXPECT_TRUE(failed_with(MPI_Comm_set_attr(comm, key, second), MPI_ERR_OTHER, "delete callback"));
  EXPECT_TRUE(failed_with(MPI_Comm_free(comm.out()), MPI_ERR_OTHER, "delete callback"));
  EXPECT_EQ(attribute(comm, key), first);
  refuses_deletion = false;
}

TEST_F(Attributes, ThePredefinedOnesSpeakTheProgramsAbi) {
  EXPECT_EQ(*attribute(world, MPI_TAG_UB).value(), INT_MAX);
  EXPECT_EQ(*attribute(duplicate(world), MPI_TAG_UB).value(), INT_MAX);
  EXPECT_EQ(*attribute(world, MPI_IO).value(), MPI_ANY_SOURCE);
  EXPECT_EQ(*attribute(world, MPI_HOST).value(), MPI_PROC_NULL);
  EXPECT_EQ(*attribute(world, MPI_WTIME_IS_GLOBAL).value(), 0);
  EXPECT_EQ(*attribute(world, MPI_APPNUM).value(), 0);
  EXPECT_GE(*attribute(world, MPI_UNIVERSE_SIZE).value(), size);
  EXPECT_GE(*attribute(world, MPI_LASTUSEDCODE).value(), MPI_ERR_LASTCODE);
}

TEST_F(Attributes, RefuseKeysThatAreNotTheProgramsOwnForCommunicators) {
  const ReturnErrors returning;
  EXPECT_TRUE(failed_with(MPI_Comm_set_attr(world, MPI_TAG_UB, first), MPI_ERR_KEYVAL));
  EXPECT_TRUE(failed_with(MPI_Comm_set_attr(world, MPI_KEYVAL_INVALID, first), MPI_ERR_KEYVAL));
  int type_key = MPI_KEYVAL_INVALID;
  MPI_Type_create_keyval(MPI_TYPE_NULL_COPY_FN, MPI_TYPE_NULL_DELETE_FN, &type_key, nullptr);
  EXPECT_TRUE(
      failed_with(MPI_Comm_set_attr(world, type_key, first), MPI_ERR_KEYVAL, "another kind of object"));
  MPI_Type_free_keyval(&type_key);
}

}  // namespace
}  // namespace weft::test
