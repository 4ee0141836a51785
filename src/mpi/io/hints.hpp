#pragma once

#include <cstdint>

#include "mpi/common/constants.hpp"
#include "mpi/info/info.hpp"

namespace weft::mpi::io {

/// The hints that Weft heeds, under the standard's names and ROMIO's. A value that makes no sense is ignored.
struct Hints {
  enum class Choice : std::uint8_t { automatic, enable, disable };

  /// `info` may be null.
  void update(const Info* info);
  void describe(Info& info) const;

  Count window_size = Count{4} << 20;
  Count sieve_size = Count{512} << 10;
  Count aggregators = 1;
  Count most_aggregators = 1;
  Choice buffers_reads = Choice::automatic;
  Choice buffers_writes = Choice::automatic;
  Choice sieves_reads = Choice::automatic;
};

}  // namespace weft::mpi::io
