#pragma once

#include <optional>
#include <span>
#include <vector>

#include "families.hpp"
#include "mpi/abi/entry/given.hpp"
#include "mpi/common/constants.hpp"

// Numbers that differ between the ABIs: special ranks and tags, error codes, and choices from a family.
namespace weft::mpi {
enum class SplitType : int;
}

namespace weft::mpi::abi {

using Family = std::span<const Choice>;

static_assert(MPI_UNDEFINED == undefined, "it is never converted");

[[nodiscard]] constexpr int our_rank(int rank) noexcept {
  if (rank == any_source) return MPI_ANY_SOURCE;
  return rank == proc_null ? MPI_PROC_NULL : rank;
}

[[nodiscard]] constexpr int our_tag(int tag) noexcept { return tag == any_tag ? MPI_ANY_TAG : tag; }

/// What is not in the family, such as `undefined`, stays as it is.
[[nodiscard]] int our_choice(Family family, int standard) noexcept;
[[nodiscard]] int standard_choice(Family family, Given<int> ours, std::string_view also_allowed = {});

[[nodiscard]] int our_error(int standard) noexcept;
/// Nothing for a number that cannot be an error code.
[[nodiscard]] std::optional<int> standard_error(int ours) noexcept;

void write_ranks(std::span<const int> ranks, std::span<int> to) noexcept;

template <const auto& family>
[[nodiscard]] int our_choice_in(int standard) noexcept {
  return our_choice(family, standard);
}

/// A result that takes a number or an enum in the standard's numbering.
template <int (*ours)(int) noexcept>
class ConvertedResult {
 public:
  explicit ConvertedResult(Given<int*> result) : to_(not_null(result)) {}

  template <class Standard>
  ConvertedResult& operator=(Standard standard) noexcept {
    *to_ = ours(static_cast<int>(standard));
    return *this;
  }

 private:
  int* to_;
};

namespace from {

[[nodiscard]] inline int dest(Given<int> rank) {
  if (rank.value >= 0) [[likely]]
    return rank.value;
  if (rank.value == MPI_PROC_NULL) return proc_null;
  reject_number(ErrorClass::rank, rank.name, rank.value, "it must be a rank or MPI_PROC_NULL");
}

[[nodiscard]] inline int source(Given<int> rank) {
  if (rank.value >= 0) [[likely]]
    return rank.value;
  if (rank.value == MPI_ANY_SOURCE) return any_source;
  if (rank.value == MPI_PROC_NULL) return proc_null;
  reject_number(ErrorClass::rank, rank.name, rank.value,
                "it must be a rank, MPI_ANY_SOURCE or MPI_PROC_NULL");
}

[[nodiscard]] inline int root(Given<int> rank) {
  if (rank.value == MPI_ROOT) return root_here;
  return rank.value == MPI_PROC_NULL ? proc_null : not_negative(rank, ErrorClass::root);
}

[[nodiscard]] inline int tag(Given<int> tag) { return not_negative(tag, ErrorClass::tag); }

[[nodiscard]] inline int tag_or_any(Given<int> tag) {
  if (tag.value >= 0) [[likely]]
    return tag.value;
  if (tag.value == MPI_ANY_TAG) return any_tag;
  reject_number(ErrorClass::tag, tag.name, tag.value, "the only negative tag is MPI_ANY_TAG");
}

/// Each may be MPI_PROC_NULL.
[[nodiscard]] std::vector<int> ranks(Given<const int*> first, Count length);
[[nodiscard]] int error(Given<int> code);
[[nodiscard]] SplitType split_type(Given<int> type);

template <class Enum, const auto& family>
[[nodiscard]] Enum choice(Given<int> ours) {
  return static_cast<Enum>(standard_choice(family, ours));
}

[[nodiscard]] inline auto rank_result(Given<int*> result) { return ConvertedResult<our_rank>(result); }
[[nodiscard]] inline auto error_result(Given<int*> result) { return ConvertedResult<our_error>(result); }

template <const auto& family>
[[nodiscard]] auto choice_result(Given<int*> result) {
  return ConvertedResult<our_choice_in<family>>(result);
}

}  // namespace from
}  // namespace weft::mpi::abi
