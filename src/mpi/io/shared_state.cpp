#include "mpi/io/shared_state.hpp"

#include "mpi/one_sided/creation.hpp"
#include "mpi/one_sided/ticket_lock.hpp"
#include "mpi/pt2pt/transfer.hpp"

namespace weft::mpi::io {

using one_sided::Traffic;

SharedState::SharedState(Comm& comm, Count pointer)
    : pointer_(pointer), window_(create_window(&pointer_, sizeof pointer_, 1, nullptr, comm)) {}

Count SharedState::update(fabric::Operator op, Count operand) {
  Count before = 0;
  const one_sided::Transfer transfer{.kind = fabric::Access::Kind::update,
                                     .op = op,
                                     .element = fabric::Element::int64,
                                     .fetches = true,
                                     .source = fabric::Buffer::of(&operand, sizeof operand),
                                     .result = fabric::Buffer::of(&before, sizeof before)};
  one_sided::Target& owner = window_->targets().front();
  fabric::Entry entry = engine().enter();
  window_->traffic().post(entry, owner, owner.region, transfer, {0, sizeof pointer_});
  window_->traffic().complete(entry, owner, Traffic::Reach::local);
  return before;
}

void SharedState::atomically(Direction direction, FunctionRef<void()> access) {
  const auto hold = direction == Direction::write ? one_sided::Hold::exclusive : one_sided::Hold::shared;
  one_sided::Target& owner = window_->targets().front();
  fabric::Entry entry = engine().enter();
  one_sided::acquire(entry, window_->comm(), owner, hold);
  std::optional<Problem> failure;
  entry.outside([&] { failure = failure_of(access); });
  one_sided::release(entry, window_->traffic(), owner, hold);
  window_->traffic().complete(entry, owner, Traffic::Reach::remote);
  if (failure) throw std::move(*failure);
}

}  // namespace weft::mpi::io
