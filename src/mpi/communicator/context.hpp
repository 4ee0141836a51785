#pragma once

#include "mpi/communicator/comm.hpp"

namespace weft::mpi {

/// A communicator owns this many numbers, from its context on: for its messages, for its collectives, for
/// create_comm_among(), and one to spare.
inline constexpr std::uint64_t context_stride = 4;

inline constexpr Context world_context{0};
inline constexpr Context self_context{context_stride};
inline constexpr Context finalize_context{2 * context_stride};

/// One that no process has made or will make. Each counts up from its own random point in a space of 2^61,
/// so none has to ask the others, and there is no cap on communicators.
[[nodiscard]] Context fresh_context() noexcept;

/// Has the parent's first rank make a context and tell the others. It is collective.
[[nodiscard]] Context agree_on_context(Comm& parent);
/// The same among some ranks of the parent, of which this process is `ranks[position]`. The parent's messages
/// and collectives are not disturbed.
[[nodiscard]] Context agree_on_context(const Comm& parent, std::span<const int> ranks, int position, int tag);

}  // namespace weft::mpi
