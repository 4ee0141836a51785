#pragma once

#include <cstdint>
#include <string_view>

#include "mpi/common/handle.hpp"
#include "mpi/environment/process.hpp"

// What surrounds the body of every entry point.
namespace weft::mpi::abi {

/// Every call's name, each ended by a null.
[[gnu::visibility("hidden")]] extern constinit const std::string_view call_names;

/// One more than the offset of a call's name.
enum class CallId : std::uint32_t { none };

/// Lets the launcher say which call a rank crashed in.
class InsideCall {
 public:
  explicit InsideCall(CallId call) noexcept { publish(call); }
  ~InsideCall() { publish(CallId::none); }
  InsideCall(const InsideCall&) = delete;
  InsideCall& operator=(const InsideCall&) = delete;

 private:
  static void publish(CallId call) noexcept {
    process.current_call.load(std::memory_order_acquire)
        ->store(static_cast<std::uint32_t>(call), std::memory_order_relaxed);
  }
};

[[noreturn, gnu::cold]] void reject_phase();

[[nodiscard]] inline bool is_running() noexcept {
  // Pairs with the release that ends initialize().
  return process.phase.load(std::memory_order_acquire) == Phase::running;
}
inline void require_running() {
  if (!is_running()) reject_phase();
}

/// Readies this ABI for calls, and gives the `call_names`.
[[nodiscard]] std::string_view prepare_calls();
/// MPI_Init
void start_mpi(ThreadLevel required);

/// The call's communicator, window, file or session, as the program gave it.
struct Subject {
  Kind kind;
  bool has_handler;
  std::uint64_t bits;
};

inline constexpr Subject no_subject{Kind::comm, true, 0};
inline constexpr Subject no_handler{Kind::comm, false, 0};

/// For a catch block: calls the error handler that is due, and gives the code to return. An exception that is
/// not Weft's, or that the handler throws, goes on to the program.
[[nodiscard, gnu::cold]] int report_exception(CallId call, Subject subject);

}  // namespace weft::mpi::abi
