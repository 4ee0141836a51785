#pragma once

#include <span>

#include "mpi/common/numbers.hpp"
#include "mpi/datatype/data.hpp"

namespace weft::mpi {

namespace collective {
class Keeper;
}

/// A buffer with a block for each rank, already checked like Data. It owns nothing.
class Blocks {
 public:
  /// For MPI_IN_PLACE, and for an argument that does not matter on this rank.
  Blocks() = default;
  /// Equal blocks, one after another.
  explicit Blocks(const Data& first) noexcept : first_(first) {}
  /// The `v` form, whose displacements are in extents.
  Blocks(std::byte* base, Numbers counts, Numbers displacements, const Datatype& type) noexcept
      : first_{base, 0, &type}, counts_(counts), displacements_(displacements) {}
  /// The `w` form, whose displacements are in bytes.
  Blocks(std::byte* base, Numbers counts, Numbers displacements,
         std::span<const Datatype* const> types) noexcept
      : first_{base, 0, &Datatype::byte()}, counts_(counts), displacements_(displacements), types_(types) {}

  [[nodiscard]] bool is_absent() const noexcept { return first_.is_absent(); }
  [[nodiscard]] bool are_equal() const noexcept { return counts_.empty(); }
  /// False for the `v` and `w` forms, whatever their counts.
  [[nodiscard]] bool are_empty() const noexcept { return are_equal() && (is_absent() || first_.size() == 0); }

  [[nodiscard]] Data operator[](int rank) const noexcept {
    if (are_equal()) return first_.slice(rank * first_.count, first_.count);
    Data block = first_.slice(displacements_[rank], counts_[rank]);
    if (!types_.empty()) block.type = types_[rank];
    return block;
  }

  /// Only for equal blocks.
  [[nodiscard]] Data run(int first_rank, int ranks) const noexcept {
    return first_.slice(first_rank * first_.count, ranks * first_.count);
  }

 private:
  friend class collective::Keeper;

  Data first_;
  Numbers counts_;
  Numbers displacements_;
  std::span<const Datatype* const> types_;
};

}  // namespace weft::mpi
