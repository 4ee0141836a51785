#pragma once

#include "mpi/io/pieces.hpp"

namespace weft::mpi::io {

/// A hole this short costs less to read than to step over with another system call.
inline constexpr Count negligible_hole = Count{16} << 10;

/// Which bytes of a window some pieces cover. They may overlap, so counting their bytes would not tell.
class Coverage {
 public:
  void assign(std::span<const Piece> pieces);

  /// Visits the covered stretches in order. Those with at most `hole` bytes between them count as one.
  void for_each_stretch(Count hole, FunctionRef<void(Count offset, Count size)> visit) const;

 private:
  /// The first unit from `unit` on whose bit is `is_covered`, or the end.
  [[nodiscard]] std::size_t find(std::size_t unit, bool is_covered) const noexcept;

  std::vector<std::uint64_t> words_;  // A bit for each unit.
  int unit_shift_ = 0;                // A unit is the largest power of two that all the pieces are made of.
};

}  // namespace weft::mpi::io
