#pragma once

#include "mpi/communicator/comm.hpp"

namespace weft::mpi {

inline constexpr Context world_context{0};
inline constexpr Context self_context{context_stride};
inline constexpr Context finalize_context{2 * context_stride};
/// For processes that have no communicator yet.
inline constexpr Context parentless_context{3 * context_stride};

/// One that no process has made or will make. Each counts up from its own random point in a space of 2^60,
/// so none has to ask the others, and there is no cap on communicators.
[[nodiscard]] Context fresh_context() noexcept;

/// One that all the parent's ranks work out alike, with no message. It is collective.
[[nodiscard]] Context derive_context(Comm& parent) noexcept;

/// One for a group of the parent's ranks. The parent's messages and collectives are not disturbed.
[[nodiscard]] Context agree_on_context(const Comm& parent, const Group& group, int tag);
/// The same among a group's members, with no parent. Calls with different tags or groups may overlap.
[[nodiscard]] Context agree_on_context(const Group& group, std::string_view tag);

}  // namespace weft::mpi
