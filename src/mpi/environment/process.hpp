#pragma once

#include <atomic>
#include <cstdint>
#include <string_view>

#include "mpi/common/constants.hpp"
#include "mpi/environment/acquaintances.hpp"

namespace weft::fabric {
class Engine;
}

namespace weft::mpi {

enum class Phase : std::uint8_t { not_started, running, finalized };

/// What every call needs. Nothing behind it is destroyed at exit, which keeps fork and exit safe.
struct Process {
  /// Running between MPI_Init and MPI_Finalize, and while a session is open.
  std::atomic<Phase> phase{Phase::not_started};
  /// What MPI_Initialized and MPI_Finalized tell. Sessions do not change it.
  std::atomic<Phase> world_phase{Phase::not_started};
  /// Never null. See bootstrap::Job::track_calls(). Other threads may be in a call when MPI_Init changes it.
  std::atomic<std::atomic<std::uint32_t>*> current_call;
  /// Null unless running. The ranks of this job are its first peers, in order.
  fabric::Engine* engine = nullptr;
  /// The job goes on after a death.
  bool survives = false;
};

[[gnu::visibility("hidden")]] extern constinit Process process;

/// `call_names` is for bootstrap::Job::track_calls(). Every thread level is provided, at no cost.
void initialize(ThreadLevel required, std::string_view call_names);
void finalize();

/// Keeps MPI running until end_session(). It works in any phase. If this process is not in its job yet, or
/// no longer, it waits until every rank joins.
void begin_session(std::string_view call_names);
void end_session();

[[nodiscard]] ThreadLevel thread_level() noexcept;
[[nodiscard]] bool is_main_thread() noexcept;
/// MPI_APPNUM
[[nodiscard]] int program_number() noexcept;

/// In a job that survives deaths, has the launcher end a rank that has failed in our eyes, if it still lives.
void give_up_on(fabric::PeerId peer);

/// Ends the whole job, in any phase. `what` follows "rank N" in its one message. See bootstrap::Abort.
[[noreturn]] void end_job(int status, std::string_view what, int after_end_of = -1) noexcept;

}  // namespace weft::mpi
