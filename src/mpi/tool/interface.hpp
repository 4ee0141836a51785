#pragma once

#include <cstdint>

#include "mpi/common/error_class.hpp"

// MPI_T. It has a life of its own, and works before, during and after MPI's.
namespace weft::mpi::tool {

/// The codes that Weft's MPI_T gives, numbered as in the standard ABI. A Problem carries one as its class.
enum class Refusal : std::uint16_t {
  not_initialized = 1003,
  memory = 1005,
  invalid,
  invalid_index,
  invalid_session = 1009,
  invalid_handle,
  invalid_name,
  cvar_set_not_now = 1014,
  pvar_no_write = 1016,
  pvar_no_startstop,
};

[[noreturn]] void refuse(Refusal refusal);

/// What an MPI_T call returns for a Problem of any class.
[[nodiscard]] constexpr int code_for(ErrorClass error) noexcept {
  if (static_cast<int>(error) >= static_cast<int>(Refusal::not_initialized)) return static_cast<int>(error);
  return static_cast<int>(error == ErrorClass::no_mem ? Refusal::memory : Refusal::invalid);
}

/// What a tool holds for any of its objects. It is never reused, so a stale one is noticed.
enum class Id : std::uint64_t { none, all };

/// Calls nest, and the last finalize() frees every object.
void initialize();
void finalize();
void require_initialized();

}  // namespace weft::mpi::tool
