#pragma once

#include "mpi/io/outcome.hpp"
#include "mpi/one_sided/window.hpp"

namespace weft::mpi::io {

/// The shared file pointer, and the lock of atomic mode. Both are in the first rank's memory, so the file
/// system needs no locks and gets no extra file. Any thread of any rank may use them, whatever that rank
/// does.
class SharedState : Pinned {
 public:
  /// It is collective. The pointer starts at the first rank's `pointer`.
  SharedState(Comm& comm, Count pointer);
  /// Once no rank uses it any more.
  void close() { window_->close(); }

  /// It has the ranks of the one given, and nobody else communicates on it.
  [[nodiscard]] Comm& comm() const noexcept { return window_->comm(); }

  // These return what the pointer was, in etypes.
  Count advance_pointer(Count by) { return update(fabric::Operator::sum, by); }
  Count set_pointer(Count to) { return update(fabric::Operator::replace, to); }
  [[nodiscard]] Count pointer() { return advance_pointer(0); }

  /// Runs `access` while no other rank or thread writes, and if it writes, while none reads.
  void atomically(Direction direction, FunctionRef<void()> access);

 private:
  Count update(fabric::Operator op, Count operand);

  Count pointer_;
  Ref<Window> window_;
};

}  // namespace weft::mpi::io
