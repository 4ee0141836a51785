// The types that select a part of a many-dimensional array.

#include <fmt/core.h>

#include <algorithm>

#include "mpi/datatype/arguments.hpp"
#include "mpi/datatype/checked.hpp"
#include "mpi/datatype/definition.hpp"

namespace weft::mpi {
namespace {

/// The indexes chosen in a dimension of `size`: `blocks` blocks of `length`, which start `period` apart from
/// `start` on, and then one of `rest`.
struct Selection {
  Count size;
  Count start = 0;
  Count length = 0;
  Count blocks = 1;
  Count period = 0;
  Count rest = 0;
};

Definition select(const Selection& chosen, const Datatype& element) {
  const auto bytes = [&](Count elements) { return checked::multiply(elements, element.extent()); };
  Definition row{.bounds = Bounds{0, bytes(chosen.size)}, .inner = element};
  row.parts.push_back({&element, bytes(chosen.start), chosen.length, chosen.blocks, bytes(chosen.period)});
  if (chosen.rest != 0) {
    row.parts.push_back({&element, bytes(chosen.start + chosen.blocks * chosen.period), chosen.rest});
  }
  return row;
}

/// Nests a type for each dimension, from the one that varies fastest outwards.
Ref<Datatype> array_type(Contents contents, std::vector<Selection> dimensions, Order order) {
  if (order != Order::c && order != Order::fortran) {
    reject(ErrorClass::arg, "order", static_cast<int>(order), "it must be MPI_ORDER_C or MPI_ORDER_FORTRAN");
  }
  if (dimensions.empty()) reject(ErrorClass::arg, "ndims", 0, "it must be positive");
  if (order == Order::c) std::ranges::reverse(dimensions);
  Definition whole = select(dimensions.front(), *contents.types.front());
  for (const Selection& chosen : std::span(dimensions).subspan(1)) {
    whole = select(chosen, *make_ref<Datatype>(std::move(whole)));
  }
  whole.contents = std::move(contents);
  return make_ref<Datatype>(std::move(whole));
}

Count positive(std::string_view array, Numbers values, std::size_t index) {
  if (values[index] <= 0)
    reject(ErrorClass::arg, element_name(array, index), values[index], "it must be positive");
  return values[index];
}

Count at_most(Count limit, std::string_view array, Numbers values, std::size_t index) {
  if (values[index] < 0 || values[index] > limit) {
    reject(ErrorClass::arg, element_name(array, index), values[index],
           fmt::format("it must be from 0 to {} to stay inside the array", limit));
  }
  return values[index];
}

/// Every distribution is a cyclic one, with the block that this gives.
Count block_of(Numbers distributions, Numbers blocks, std::size_t index, Count size, Count processes) {
  const bool is_default = blocks[index] == default_block;
  switch (static_cast<Distribution>(distributions[index])) {
    case Distribution::none:
      if (processes != 1) {
        reject(ErrorClass::arg, element_name("array_of_psizes", index), processes,
               "it must be 1 for MPI_DISTRIBUTE_NONE");
      }
      return size;
    case Distribution::cyclic:
      return is_default ? 1 : positive("array_of_dargs", blocks, index);
    case Distribution::block: {
      const Count least = (size - 1) / processes + 1;
      if (!is_default && blocks[index] < least) {
        reject(ErrorClass::arg, element_name("array_of_dargs", index), blocks[index],
               fmt::format("{} blocks must cover {} elements", processes, size));
      }
      return is_default ? least : blocks[index];
    }
  }
  reject(ErrorClass::arg, element_name("array_of_distribs", index), distributions[index],
         "it must be MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_CYCLIC or MPI_DISTRIBUTE_NONE");
}

Selection deal(Count size, Count block, Count processes, Count place) {
  const Count whole_blocks = size / block;
  const Count mine = whole_blocks / processes + (place < whole_blocks % processes ? 1 : 0);
  const Count rest = place == whole_blocks % processes ? size % block : 0;
  if (mine == 0 && rest == 0) return {.size = size};
  const bool comes_round = whole_blocks >= processes;
  if (mine == 0) return {.size = size, .start = place * block, .length = rest};
  return {size, place * block, block, mine, comes_round ? block * processes : 0, rest};
}

void check_grid(int size, int rank, Numbers grid) {
  if (size <= 0) reject(ErrorClass::arg, "size", size, "it must be positive");
  if (rank < 0 || rank >= size) reject(ErrorClass::rank, "rank", rank, fmt::format("size is {}", size));
  Count processes = 1;
  for (std::size_t index = 0; index < grid.size(); ++index) {
    processes = checked::multiply(processes, positive("array_of_psizes", grid, index));
  }
  if (!grid.empty() && processes != size) {
    reject(ErrorClass::arg, "size", size, fmt::format("array_of_psizes makes a grid of {}", processes));
  }
}

}  // namespace

Ref<Datatype> subarray_type(Numbers sizes, Numbers subsizes, Numbers starts, Order order, const Datatype& old,
                            Form form) {
  std::vector<Selection> dimensions;
  for (std::size_t index = 0; index < sizes.size(); ++index) {
    const Count size = positive("array_of_sizes", sizes, index);
    const Count length = at_most(size, "array_of_subsizes", subsizes, index);
    dimensions.push_back({size, at_most(size - length, "array_of_starts", starts, index), length});
  }
  return array_type(Arguments(Combiner::subarray, form)
                        .integers(static_cast<Count>(sizes.size()))
                        .counts(sizes, subsizes, starts)
                        .integers(static_cast<Count>(order))
                        .type(old),
                    std::move(dimensions), order);
}

Ref<Datatype> darray_type(int size, int rank, Numbers global_sizes, Numbers distributions, Numbers blocks,
                          Numbers grid, Order order, const Datatype& old, Form form) {
  check_grid(size, rank, grid);
  std::vector<Selection> dimensions;
  // The grid of processes is in row-major order, whatever the array's.
  Count ranks_per_step = size;
  for (std::size_t index = 0; index < grid.size(); ++index) {
    const Count processes = grid[index];
    const Count elements = positive("array_of_gsizes", global_sizes, index);
    ranks_per_step /= processes;
    dimensions.push_back(deal(elements, block_of(distributions, blocks, index, elements, processes),
                              processes, rank / ranks_per_step % processes));
  }
  return array_type(Arguments(Combiner::darray, form)
                        .integers(size, rank, static_cast<Count>(grid.size()))
                        .counts(global_sizes)
                        .integers(distributions, blocks, grid, static_cast<Count>(order))
                        .type(old),
                    std::move(dimensions), order);
}

}  // namespace weft::mpi
