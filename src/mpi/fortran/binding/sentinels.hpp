#pragma once

#include <mpi.h>

#include <array>

// Fortran's MPI_IN_PLACE and its kin are variables in common blocks, and only their addresses matter.
namespace weft::mpi::fortran {

/// A program defines the same block, and the loader makes this library use that one. The linker warns unless
/// the sizes agree.
#define WEFT_COMMON_BLOCK [[gnu::visibility("default"), gnu::aligned(64)]]

using Status = std::array<int, MPI_F_STATUS_SIZE>;

struct Sentinels {
  void* bottom;
  void* in_place;
  void* buffer_automatic;
  void* argv_null;
  void* argvs_null;
  int* errcodes_ignore;
  int* unweighted;
  int* weights_empty;
  int* status_ignore;
  int* statuses_ignore;
  int* f08_status_ignore = status_ignore;
  int* f08_statuses_ignore = statuses_ignore;
};

// Each ABI has its own.
[[gnu::visibility("hidden")]] extern const Sentinels sentinels;
[[nodiscard]] int keyval_in_c(int keyval) noexcept;

/// C's address for a buffer.
[[nodiscard]] inline void* address_of(void* buffer) noexcept {
  if (buffer == sentinels.in_place) return MPI_IN_PLACE;
  return buffer == sentinels.bottom ? MPI_BOTTOM : buffer;
}

[[nodiscard]] inline void* attachable(void* buffer) noexcept {
  return buffer == sentinels.buffer_automatic ? MPI_BUFFER_AUTOMATIC : buffer;
}

/// A status has one layout in C and Fortran.
[[nodiscard]] inline MPI_Status* status_in_c(int* status) noexcept {
  const bool is_ignored = status == sentinels.status_ignore || status == sentinels.statuses_ignore ||
                          status == sentinels.f08_status_ignore || status == sentinels.f08_statuses_ignore;
  return is_ignored ? MPI_STATUS_IGNORE : reinterpret_cast<MPI_Status*>(status);
}

[[nodiscard]] inline int* errcodes_in_c(int* codes) noexcept {
  return codes == sentinels.errcodes_ignore ? MPI_ERRCODES_IGNORE : codes;
}

[[nodiscard]] inline int* weights_in_c(int* weights) noexcept {
  if (weights == sentinels.unweighted) return MPI_UNWEIGHTED;
  return weights == sentinels.weights_empty ? MPI_WEIGHTS_EMPTY : weights;
}

}  // namespace weft::mpi::fortran
