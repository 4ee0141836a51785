#pragma once

#include "mpi/communicator/comm.hpp"
#include "mpi/io/outcome.hpp"

// How a collective call on a file fails: on all ranks or on none. No rank leaves any of these before all have
// entered.
namespace weft::mpi::io {

/// An argument that every rank must give alike.
struct Alike {
  std::string_view name;
  Count value = 0;
};

/// If any rank has a failure, each raises its own, or else that of the lowest such rank.
void agree(Comm& comm, std::optional<Problem> failure, Alike argument = {});

/// Every rank runs `action`, and they agree.
inline void together(Comm& comm, FunctionRef<void()> action, Alike argument = {}) {
  agree(comm, failure_of(action), argument);
}

/// The first rank runs `action`, and they agree.
void by_first_rank(Comm& comm, FunctionRef<void()> action, Alike argument = {});

/// Replaces each value by the least that any rank has.
void keep_least(Comm& comm, std::span<Count> values);

}  // namespace weft::mpi::io
