#pragma once

#include <span>
#include <vector>

#include "mpi/communicator/comm.hpp"

namespace weft::mpi {

/// A grid of ranks, in row-major order.
class Cartesian {
 public:
  struct Axis {
    int size;
    bool is_periodic;
  };
  /// Either may be `proc_null`.
  struct Shift {
    int source;
    int dest;
  };

  explicit Cartesian(std::vector<Axis> axes) noexcept : axes_(std::move(axes)) {}

  [[nodiscard]] std::span<const Axis> axes() const noexcept { return axes_; }
  [[nodiscard]] int dimensions() const noexcept { return static_cast<int>(axes_.size()); }
  [[nodiscard]] int size() const noexcept;

  /// `coords` has dimensions() entries.
  [[nodiscard]] int rank_at(const int* coords) const;
  /// The spans have `maxdims` entries.
  void coordinates_of(int rank, std::span<int> coords) const;
  void describe(int rank, std::span<int> dims, std::span<int> periods, std::span<int> coords) const;
  [[nodiscard]] Shift shift(int rank, int direction, int displacement) const;

 private:
  std::vector<Axis> axes_;
};

/// Empty for a rank beyond the grid.
[[nodiscard]] Ref<Comm> create_cartesian(Comm& comm, std::span<const int> dims, std::span<const int> periods);
/// MPI_Cart_sub. `remain_dims` has an entry for each dimension.
[[nodiscard]] Ref<Comm> create_subgrid(Comm& comm, const int* remain_dims);
/// MPI_Cart_map. The result may be `undefined`.
[[nodiscard]] int map_to_cartesian(const Comm& comm, std::span<const int> dims);

/// MPI_Dims_create: fills the zeros with factors that are as close as can be, largest first.
void choose_dimensions(int nodes, std::span<int> dims);

}  // namespace weft::mpi
