#include "mpi/harness/harness.hpp"

#include <array>
#include <numeric>

namespace weft::test {
namespace {

constexpr int signal_tag = 32000;

}  // namespace

int rank_in(MPI_Comm comm) {
  int rank = -1;
  MPI_Comm_rank(comm, &rank);
  return rank;
}

int size_of(MPI_Comm comm) {
  int size = -1;
  MPI_Comm_size(comm, &size);
  return size;
}

OwnedComm duplicate(MPI_Comm comm) {
  OwnedComm copy;
  MPI_Comm_dup(comm, copy.out());
  return copy;
}

OwnedComm split(MPI_Comm comm, int color, int key) {
  OwnedComm part;
  MPI_Comm_split(comm, color, key, part.out());
  return part;
}

OwnedGroup group_of(MPI_Comm comm) {
  OwnedGroup group;
  MPI_Comm_group(comm, group.out());
  return group;
}

std::vector<int> members_of_group(MPI_Group group) {
  int size = -1;
  MPI_Group_size(group, &size);
  std::vector<int> ranks(size);
  std::iota(ranks.begin(), ranks.end(), 0);
  std::vector<int> members(size);
  MPI_Group_translate_ranks(group, size, ranks.data(), group_of(MPI_COMM_WORLD), members.data());
  return members;
}

std::vector<int> members_of(MPI_Comm comm) {
  const int ours = rank_in(MPI_COMM_WORLD);
  std::vector<int> members(size_of(comm));
  MPI_Allgather(&ours, 1, MPI_INT, members.data(), 1, MPI_INT, comm);
  return members;
}

int class_of(int code) {
  int error_class = -1;
  MPI_Error_class(code, &error_class);
  return error_class;
}

std::string string_of(int code) {
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(code, text.data(), &length);
  return {text.data(), static_cast<std::size_t>(length)};
}

testing::AssertionResult failed_with(int code, int error_class, std::string_view text) {
  const std::string description = string_of(code);
  if (class_of(code) == error_class && description.find(text) != std::string::npos) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "the call returned \"" << description << '"';
}

testing::AssertionResult is_payload(const Payload& bytes, std::uint64_t seed) {
  const std::size_t right = bytes_that_match(bytes, seed);
  if (right == bytes.size()) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "byte " << right << " of " << bytes.size() << " is wrong";
}

int count_of(const MPI_Status& status, MPI_Datatype type) {
  int count = -1;
  MPI_Get_count(&status, type, &count);
  return count;
}

bool was_cancelled(const MPI_Status& status) {
  int flag = 0;
  MPI_Test_cancelled(&status, &flag);
  return flag != 0;
}

void signal_to(int rank) { MPI_Send(nullptr, 0, MPI_BYTE, rank, signal_tag, MPI_COMM_WORLD); }

void await_signal_from(int rank) {
  MPI_Recv(nullptr, 0, MPI_BYTE, rank, signal_tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

}  // namespace weft::test
