#include "mpi/io/transfer.hpp"

#include "mpi/collective/collectives.hpp"
#include "mpi/collective/unanimity.hpp"
#include "mpi/io/movement.hpp"
#include "mpi/io/pieces.hpp"

namespace weft::mpi::io {
namespace {

Outcome move(const Transfer& transfer, Range range, const fabric::Buffer& memory, Comm* comm) {
  File& file = *transfer.file;
  const File::Setting& setting = transfer.setting;
  const Movement movement{transfer.direction, file.storage(), *setting.view, setting.hints, range, memory};
  if (comm != nullptr && transfer.takes_turns) {
    Outcome outcome;
    for (int rank = 0; rank < comm->size(); ++rank) {
      if (rank == comm->rank()) outcome = move_independently(movement);
      barrier(*comm);
    }
    return outcome;
  }
  if (comm != nullptr && comm->size() > 1 && !setting.is_atomic) {
    if (auto outcome = move_in_two_phases(movement, *comm, file.aggregators())) return std::move(*outcome);
  }
  if (!setting.is_atomic || range.size == 0) return move_independently(movement);
  Outcome outcome;
  file.shared().atomically(transfer.direction, [&] { outcome = move_independently(movement); });
  return outcome;
}

}  // namespace

Outcome Transfer::perform(Comm* comm) const {
  Outcome outcome{.failure = refusal};
  const auto attempt = [&](FunctionRef<void()> step) {
    std::optional<Problem> failure = failure_of(step);
    if (!outcome.failure) outcome.failure = std::move(failure);
  };
  const Representation& representation = setting.view->representation();
  const bool converts = !representation.is_native() && range.size != 0;

  Scratch converted;
  fabric::Buffer memory = range.size == 0 ? fabric::Buffer{} : data.buffer();
  if (converts) {
    attempt([&] {
      memory = {converted.take(range.size).data(), static_cast<std::size_t>(range.size)};
      if (direction == Direction::write) representation.encode(data, memory.base);
    });
  }
  Count& moved = outcome.size_in_file;
  attempt([&] {
    Outcome result = move(*this, outcome.failure ? Range{} : range, memory, comm);
    moved = result.size;
    if (result.failure) throw std::move(*result.failure);
  });
  if (!converts) {
    outcome.size = moved;
  } else if (moved != 0) {
    attempt([&] {
      if (direction == Direction::read) representation.decode(converted.take(moved), data);
      outcome.size = representation.native_size(data, moved);
    });
  }
  if (comm != nullptr) share_failure(outcome, *comm);
  return outcome;
}

void share_failure(Outcome& own, Comm& comm) {
  std::optional<Problem> failure = failure_of([&] { fail_together(comm, own.failure); });
  if (!own.failure) own.failure = std::move(failure);
}

}  // namespace weft::mpi::io
