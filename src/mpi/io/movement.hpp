#pragma once

#include "mpi/communicator/comm.hpp"
#include "mpi/io/hints.hpp"
#include "mpi/io/storage.hpp"
#include "mpi/io/view.hpp"

// The two ways in which bytes get between memory and a file. Neither ever writes a byte that it was not
// given, so they need no lock against a rank that writes the holes.
namespace weft::mpi::io {

struct Movement {
  Direction direction;
  const Storage& storage;
  const View& view;
  const Hints& hints;
  Range range;
  /// At least as long as the range, and in the file's representation.
  fabric::Buffer memory;
};

/// A read takes short holes along, which is data sieving.
[[nodiscard]] Outcome move_independently(const Movement& movement);

/// Collective buffering: the `aggregators`, best first, exchange the data with all ranks and access the file
/// in long stretches. It is collective, and gives nothing on any rank if moving independently is better.
/// A failure is only in the outcome of the rank that met it, but every rank's size is true.
[[nodiscard]] std::optional<Outcome> move_in_two_phases(const Movement& movement, Comm& comm,
                                                        std::span<const int> aggregators);

}  // namespace weft::mpi::io
