#pragma once

#include <cstdint>

#include "base/fd.hpp"
#include "base/function_ref.hpp"

namespace weft::mpi::collective {

class Call;

/// A communicator may share one piece of memory for each of these.
enum class SharedUse : std::uint8_t { board, window };

/// Has the host's leader make `size` bytes of shared memory, and hands them to `adopt` on every rank there.
/// All of them must call it at the same point, and all get false if any could not get or adopt the memory.
[[nodiscard]] bool share_on_host(Call& call, SharedUse use, std::size_t size,
                                 FunctionRef<bool(const Fd&)> adopt);

}  // namespace weft::mpi::collective
