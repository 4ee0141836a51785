#pragma once

#include "fabric/operation.hpp"
#include "fabric/progress/condition.hpp"
#include "fabric/progress/gate.hpp"
#include "mpi/common/problem.hpp"
#include "mpi/pt2pt/status.hpp"

namespace weft::mpi {

/// The work behind a request that is not one send or receive. Its request owns it, and destroys it once it
/// has finished and the program has let go. All of this happens with the engine held, on any thread.
/// A step that calls the program's code goes through Engine::call_on_user_thread().
class Activity : Pinned {
 public:
  virtual ~Activity() = default;

  /// Once finished.
  [[nodiscard]] virtual Status status() const noexcept { return {}; }
  /// Once finished with a failure. It names the object whose error handler is due.
  [[nodiscard]] virtual Problem problem() const = 0;

  /// MPI_Start, for a persistent one. Its request is pending again, unless this raises.
  virtual void start(fabric::Entry& /*entry*/) {}
  /// MPI_Cancel, while its request is active. The activity must still finish.
  virtual void cancel(fabric::Entry& /*entry*/) {}
  /// MPI_Request_free. It may raise to refuse. If not, a pending activity must still finish.
  virtual void let_go(fabric::Entry& /*entry*/) {}

  /// While it is pending: what it waits for.
  virtual void explain(fabric::Explanation& to) const { to.needs_something_else(); }

  /// After Ending::unsettled, the program's thread calls this whenever it is about to report the request.
  /// `is_last` unless that is in MPI_Request_get_status or its kin. Returns whether the activity succeeded.
  [[nodiscard]] virtual bool settle(fabric::Entry& /*entry*/, bool /*is_last*/) { return true; }

 protected:
  enum class Ending : std::uint8_t { success, failure, unsettled };

  /// Completes the request, and wakes whoever waits for it.
  void finish(Ending ending) noexcept;

 private:
  friend class RequestTable;

  fabric::Operation* operation_ = nullptr;
};

}  // namespace weft::mpi
