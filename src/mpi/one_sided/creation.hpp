#pragma once

#include "base/function_ref.hpp"
#include "mpi/one_sided/window.hpp"

// The calls that make and free a window. They are collective, and a null `info` is MPI_INFO_NULL.
namespace weft::mpi {

[[nodiscard]] Ref<Window> create_window(void* base, Aint size, Aint unit, const Info* info, Comm& comm);
[[nodiscard]] Ref<Window> create_dynamic_window(const Info* info, Comm& comm);
/// `flavor` is `allocated` or `shared`.
[[nodiscard]] Ref<Window> allocate_window(Flavor flavor, Aint size, Aint unit, const Info* info, Comm& comm,
                                          void*& base);
/// A window with an open epoch is refused, unless one of its ranks has failed. Otherwise it is freed, and
/// `on_freed` runs, even if this then raises.
void free_window(Window& window, FunctionRef<void()> on_freed);

/// A rank's part, where this process has it. It is empty if loads and stores cannot reach it.
struct SharedPart {
  void* base;
  Aint size;
  Aint unit;
};

/// MPI_Win_shared_query, which is not collective.
[[nodiscard]] SharedPart shared_part(Window& window, int rank);

}  // namespace weft::mpi
