#include "mpi/abi/entry/numbering.hpp"

#include <algorithm>

#include "mpi/abi/entry/values.hpp"
#include "mpi/common/problem.hpp"
#include "mpi/errors/codes.hpp"

namespace weft::mpi::abi {
namespace {

// The program's own error codes follow the last predefined one, in every numbering.
constexpr int standard_last_code = static_cast<int>(ErrorClass::last_code);
constexpr int added_code_offset = MPI_ERR_LASTCODE - standard_last_code;

}  // namespace

int our_choice(Family family, int standard) noexcept {
  const auto found = std::ranges::find(family, standard, &Choice::standard);
  return found == family.end() ? standard : found->ours;
}

int standard_choice(Family family, Given<int> ours, std::string_view also_allowed) {
  const auto found = std::ranges::find(family, ours.value, &Choice::ours);
  if (found != family.end()) return found->standard;
  std::string choices(also_allowed);
  for (const Choice& choice : family) {
    if (!choices.empty()) choices += &choice == &family.back() ? " or " : ", ";
    choices += choice.name;
  }
  reject(ErrorClass::arg, ours.name, ours.value, "it must be " + choices);
}

int our_error(int standard) noexcept {
  return standard >= standard_last_code ? standard + added_code_offset
                                        : our_choice(family::error_class, standard);
}

std::optional<int> standard_error(int ours) noexcept {
  if (ours >= MPI_ERR_LASTCODE) {
    const std::int64_t added = std::int64_t{ours} - added_code_offset;
    return std::in_range<int>(added) ? std::optional(static_cast<int>(added)) : std::nullopt;
  }
  const auto* found = std::ranges::find(family::error_class, ours, &Choice::ours);
  return found == family::error_class.end() ? std::nullopt : std::optional(found->standard);
}

void write_ranks(std::span<const int> ranks, std::span<int> to) noexcept {
  std::ranges::transform(ranks, to.begin(), our_rank);
}

std::vector<int> from::ranks(Given<const int*> first, Count length) {
  std::vector<int> converted;
  for (const int rank : array(first, length)) {
    const bool is_valid = rank >= 0 || rank == MPI_PROC_NULL;
    converted.push_back(dest({rank, is_valid ? "" : element_name(first.name, converted.size()).c_str()}));
  }
  return converted;
}

int from::error(Given<int> code) {
  const std::optional<int> standard = standard_error(code.value);
  if (!standard || !is_error_code(*standard)) {
    reject(ErrorClass::arg, code.name, code.value, "that is no error code or class");
  }
  return *standard;
}

SplitType from::split_type(Given<int> type) {
  // Only Open MPI's ABI has numbers in this gap: its OMPI_COMM_TYPE_*.
  if (type.value > MPI_COMM_TYPE_SHARED &&
      type.value < std::min<int>(MPI_COMM_TYPE_HW_UNGUIDED, MPI_COMM_TYPE_HW_GUIDED)) {
    return static_cast<SplitType>(type.value);
  }
  return static_cast<SplitType>(
      type.value == MPI_UNDEFINED ? undefined : standard_choice(family::split_type, type, "MPI_UNDEFINED"));
}

}  // namespace weft::mpi::abi
