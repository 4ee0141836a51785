#include "mpi/topology/cartesian.hpp"

#include <fmt/core.h>

#include "mpi/collective/unanimity.hpp"
#include "mpi/common/constants.hpp"
#include "mpi/common/problem.hpp"
#include "mpi/communicator/constructors.hpp"
#include "mpi/topology/topology.hpp"

namespace weft::mpi {
namespace {

// The coordinate on the axis, wrapped around if it may be. Nothing if it lies outside.
std::optional<int> place_on(Cartesian::Axis axis, std::int64_t coordinate) noexcept {
  if (!axis.is_periodic && (coordinate < 0 || coordinate >= axis.size)) return std::nullopt;
  return static_cast<int>((coordinate % axis.size + axis.size) % axis.size);
}

int checked_size(const Comm& comm, std::span<const int> dims) {
  std::int64_t size = 1;
  for (std::size_t index = 0; index < dims.size(); ++index) {
    if (dims[index] <= 0)
      reject(ErrorClass::dims, element_name("dims", index), dims[index], "it must be positive");
    size *= dims[index];
    if (size > comm.size()) {
      reject(ErrorClass::arg, element_name("dims", index), dims[index],
             fmt::format("the grid then needs more than the communicator's {} ranks", comm.size()));
    }
  }
  return static_cast<int>(size);
}

}  // namespace

int Cartesian::size() const noexcept {
  int size = 1;
  for (const Axis& axis : axes_) size *= axis.size;
  return size;
}

int Cartesian::rank_at(const int* coords) const {
  int rank = 0;
  for (std::size_t index = 0; index < axes_.size(); ++index) {
    const std::optional<int> place = place_on(axes_[index], coords[index]);
    if (!place) {
      reject(ErrorClass::arg, element_name("coords", index), coords[index],
             fmt::format("that dimension has size {} and is not periodic", axes_[index].size));
    }
    rank = rank * axes_[index].size + *place;
  }
  return rank;
}

void Cartesian::coordinates_of(int rank, std::span<int> coords) const {
  if (rank < 0 || rank >= size()) {
    reject(ErrorClass::rank, "rank", rank, fmt::format("the grid has {} ranks", size()));
  }
  if (coords.size() < axes_.size()) {
    reject(ErrorClass::arg, "maxdims", std::ssize(coords),
           fmt::format("the grid has {} dimensions", dimensions()));
  }
  for (std::size_t index = axes_.size(); index-- > 0;) {
    coords[index] = rank % axes_[index].size;
    rank /= axes_[index].size;
  }
}

void Cartesian::describe(int rank, std::span<int> dims, std::span<int> periods, std::span<int> coords) const {
  coordinates_of(rank, coords);
  for (std::size_t index = 0; index < axes_.size(); ++index) {
    dims[index] = axes_[index].size;
    periods[index] = axes_[index].is_periodic ? 1 : 0;
  }
}

Cartesian::Shift Cartesian::shift(int rank, int direction, int displacement) const {
  if (direction < 0 || direction >= dimensions()) {
    reject(ErrorClass::arg, "direction", direction, fmt::format("the grid has {} dimensions", dimensions()));
  }
  int stride = 1;
  for (int index = direction + 1; index < dimensions(); ++index) stride *= axes_[index].size;
  const Axis axis = axes_[direction];
  const int here = rank / stride % axis.size;
  const auto rank_at_distance = [&](std::int64_t distance) {
    const std::optional<int> there = place_on(axis, here + distance);
    return there ? rank + (*there - here) * stride : proc_null;
  };
  return {rank_at_distance(-std::int64_t{displacement}), rank_at_distance(displacement)};
}

Ref<Comm> create_cartesian(Comm& comm, std::span<const int> dims, std::span<const int> periods) {
  int size = 0;
  together(comm, [&] { size = checked_size(comm, dims); });
  std::vector<Cartesian::Axis> axes(dims.size());
  for (std::size_t index = 0; index < dims.size(); ++index) axes[index] = {dims[index], periods[index] != 0};
  return create_with_topology(comm, size, {Cartesian(std::move(axes))});
}

Ref<Comm> create_subgrid(Comm& comm, const int* remain_dims) {
  const Cartesian& grid = cartesian_of(comm);
  std::vector<int> here(grid.dimensions());
  grid.coordinates_of(comm.rank(), here);

  // The ranks in our subgrid, built up an axis at a time.
  std::vector<int> ranks{0};
  std::vector<Cartesian::Axis> kept_axes;
  for (std::size_t index = 0; index < here.size(); ++index) {
    const Cartesian::Axis axis = grid.axes()[index];
    const bool is_kept = remain_dims[index] != 0;
    if (is_kept) kept_axes.push_back(axis);
    for (const int outer : std::exchange(ranks, {})) {
      for (int place = 0; place < axis.size; ++place) {
        if (is_kept || place == here[index]) ranks.push_back(outer * axis.size + place);
      }
    }
  }
  return create_comm(comm, *include(comm.group(), ranks),
                     std::make_shared<const Topology>(Topology{Cartesian(std::move(kept_axes))}));
}

int map_to_cartesian(const Comm& comm, std::span<const int> dims) {
  return comm.rank() < checked_size(comm, dims) ? comm.rank() : undefined;
}

}  // namespace weft::mpi
