#pragma once

#include <gtest/gtest.h>
#include <mpi.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "mpi/harness/payload.hpp"

// GoogleTest inside an MPI job. Every rank runs every case, with a barrier between cases. A failure is shown
// with its rank, and ends the job when its case ends. MPI's errors are fatal, so calls need no check.
// A job of one leaves out the suites whose names end in "Pair", which need two ranks.
namespace weft::test {

[[nodiscard]] int rank_in(MPI_Comm comm);
[[nodiscard]] int size_of(MPI_Comm comm);

/// A fixture that knows its place in MPI_COMM_WORLD, seen as a ring.
class Ranks : public testing::Test {
 protected:
  const MPI_Comm world = MPI_COMM_WORLD;
  const int rank = rank_in(world);
  const int size = size_of(world);
  const int last = size - 1;
  const int next = (rank + 1) % size;
  const int previous = (rank + last) % size;
};

/// Frees a handle when it goes: `OwnedComm copy; MPI_Comm_dup(world, copy.out());`
template <class Traits>
class Owned {
 public:
  using Handle = decltype(Traits::null());

  Owned() = default;
  Owned(Owned&& other) noexcept { std::swap(handle_, other.handle_); }
  ~Owned() {
    if (handle_ != Traits::null()) Traits::release(&handle_);
  }

  operator Handle() const noexcept { return handle_; }
  [[nodiscard]] Handle get() const noexcept { return handle_; }
  [[nodiscard]] Handle* out() noexcept { return &handle_; }

 private:
  Handle handle_ = Traits::null();
};

#define WEFT_OWNED_HANDLE(NAME, NULL_HANDLE, FREE)      \
  struct NAME##Traits {                                 \
    static auto null() { return NULL_HANDLE; }          \
    static void release(auto* handle) { FREE(handle); } \
  };                                                    \
  using NAME = Owned<NAME##Traits> /* NOLINT(bugprone-macro-parentheses): it declares a type. */

WEFT_OWNED_HANDLE(OwnedComm, MPI_COMM_NULL, MPI_Comm_free);
WEFT_OWNED_HANDLE(OwnedGroup, MPI_GROUP_NULL, MPI_Group_free);
WEFT_OWNED_HANDLE(OwnedType, MPI_DATATYPE_NULL, MPI_Type_free);
WEFT_OWNED_HANDLE(OwnedOp, MPI_OP_NULL, MPI_Op_free);
WEFT_OWNED_HANDLE(OwnedInfo, MPI_INFO_NULL, MPI_Info_free);
WEFT_OWNED_HANDLE(OwnedErrhandler, MPI_ERRHANDLER_NULL, MPI_Errhandler_free);

#undef WEFT_OWNED_HANDLE

[[nodiscard]] OwnedComm duplicate(MPI_Comm comm);
[[nodiscard]] OwnedComm split(MPI_Comm comm, int color, int key);
[[nodiscard]] OwnedGroup group_of(MPI_Comm comm);
/// The members, as ranks of MPI_COMM_WORLD.
[[nodiscard]] std::vector<int> members_of_group(MPI_Group group);
/// The same, found by a collective on the communicator.
[[nodiscard]] std::vector<int> members_of(MPI_Comm comm);

/// While it lives, errors on MPI_COMM_WORLD and errors with no object are returned.
class ReturnErrors {
 public:
  ReturnErrors() { MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN); }
  ReturnErrors(const ReturnErrors&) = delete;
  ReturnErrors& operator=(const ReturnErrors&) = delete;
  ~ReturnErrors() { MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL); }
};

[[nodiscard]] int class_of(int code);
[[nodiscard]] std::string string_of(int code);
/// For EXPECT_TRUE: `code` is of that class, and its string holds `text`, such as "MPI_Send: dest is 7".
[[nodiscard]] testing::AssertionResult failed_with(int code, int error_class, std::string_view text = "");

[[nodiscard]] testing::AssertionResult is_payload(const Payload& bytes, std::uint64_t seed);

[[nodiscard]] int count_of(const MPI_Status& status, MPI_Datatype type);
[[nodiscard]] bool was_cancelled(const MPI_Status& status);

/// An empty message with a tag of its own, for ordering two ranks' steps.
void signal_to(int rank);
void await_signal_from(int rank);

}  // namespace weft::test
