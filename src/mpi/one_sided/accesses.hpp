#pragma once

#include "mpi/one_sided/window.hpp"
#include "mpi/reduction/op.hpp"

// The calls that reach a target's memory. Each checks its epoch, and that it stays inside the target's
// window, before it changes anything; only a dynamic window's range is checked later, by its owner.
namespace weft::mpi {

/// Where an access goes.
struct Remote {
  int rank;
  Aint displacement;
  Count count;
  const Datatype& type;
};

void put(const Data& origin, const Remote& to, Window& window);
void get(const Data& origin, const Remote& from, Window& window);
void accumulate(const Data& origin, const Remote& to, const Op& op, Window& window);
/// `origin` is absent for MPI_NO_OP.
void get_accumulate(const Data& origin, const Data& result, const Remote& at, const Op& op, Window& window);

/// The buffers of these two have one element each, of the same type.
void fetch_and_op(const Data& origin, const Data& result, int rank, Aint displacement, const Op& op,
                  Window& window);
void compare_and_swap(const Data& origin, const Data& expected, const Data& result, int rank,
                      Aint displacement, Window& window);

}  // namespace weft::mpi
