#pragma once

#include <optional>

#include "base/function_ref.hpp"
#include "mpi/communicator/comm.hpp"

namespace weft::mpi::recovery {

/// Calls `visit` if this process has a communicator that owns the context. It must not keep that, nor make
/// one.
void with_comm_of(std::uint64_t context, FunctionRef<void(const Comm&)> visit);

/// The same for every communicator, in no order.
void for_each_comm(FunctionRef<void(const Comm&)> visit);

/// All the processes of a communicator, in an order that each of them knows. It may outlive the communicator.
/// The engine must be held.
class Roster {
 public:
  explicit Roster(const Comm& comm);

  [[nodiscard]] int size() const noexcept { return first_->size() + second_->size(); }
  [[nodiscard]] int self() const noexcept { return self_; }
  [[nodiscard]] fabric::PeerId peer(int place) const noexcept {
    return side_of(place) == 0 ? first_->members()[place] : second_->members()[place - first_->size()];
  }
  /// 0 or 1. An intracommunicator has only the first.
  [[nodiscard]] int side_of(int place) const noexcept { return place < first_->size() ? 0 : 1; }
  [[nodiscard]] const Group& side(int which) const noexcept { return which == 0 ? *first_ : *second_; }
  /// It has failed, or has left.
  [[nodiscard]] bool is_gone(int place) const noexcept;

 private:
  Ref<const Group> first_;
  Ref<const Group> second_;
  int self_;
};

}  // namespace weft::mpi::recovery
