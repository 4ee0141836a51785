#pragma once

#include "fabric/operation.hpp"
#include "mpi/common/problem.hpp"
#include "mpi/pt2pt/status.hpp"

namespace weft::mpi {

/// The work behind a request that is not one send or receive. Its request owns it, and destroys it once it
/// has finished and the program has let go. All of this happens with the engine held, on any thread.
class Activity : Pinned {
 public:
  virtual ~Activity() = default;

  /// Once finished.
  [[nodiscard]] virtual Status status() const noexcept { return {}; }
  /// Once finished with a failure. It names the object whose error handler is due.
  [[nodiscard]] virtual Problem problem() const = 0;

  /// MPI_Cancel. The activity must still finish.
  virtual void cancel() {}

 protected:
  enum class Ending : bool { success, failure };

  /// Completes the request, and wakes whoever waits for it.
  void finish(Ending ending) noexcept;

 private:
  friend class RequestTable;

  fabric::Operation* operation_ = nullptr;
};

}  // namespace weft::mpi
