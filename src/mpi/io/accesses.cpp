#include "mpi/io/accesses.hpp"

#include <fmt/core.h>

#include <array>
#include <numeric>

#include "mpi/collective/collectives.hpp"
#include "mpi/collective/unanimity.hpp"
#include "mpi/io/transfer.hpp"
#include "mpi/pt2pt/request.hpp"

namespace weft::mpi {
namespace {

using io::Direction;
using io::Outcome;
using io::Transfer;
using Start = Placement::Origin;

/// Moves the shared pointer past all ranks' data, and returns where this rank's goes.
Count take_turn(Transfer& transfer, Count etypes) {
  File& file = *transfer.file;
  Comm& comm = file.comm();
  std::vector<Count> all(comm.size());
  all_gather(Data::of_bytes(&etypes, sizeof etypes), Blocks(Data::of_bytes(all.data(), sizeof etypes)), comm);
  struct {
    Count first = 0;
    bool is_stream = false;
  } start;
  if (comm.rank() == 0)
    start = {file.shared().advance_pointer(std::reduce(all.begin(), all.end())), file.storage().is_stream()};
  broadcast(Data::of_bytes(&start, sizeof start), 0, comm);
  transfer.takes_turns = start.is_stream;
  return std::reduce(all.begin(), all.begin() + comm.rank(), start.first);
}

/// Checks the call, and moves the file pointer that it uses.
Transfer prepare(File& file, Direction direction, Placement place, const FileData& given) {
  Transfer transfer{direction, file, file.setting(), given.data, Ref(given.data.type), {}, given.refusal};
  const io::View& view = *transfer.setting.view;
  const auto unless_refused = [&](FunctionRef<void()> step) {
    if (!transfer.refusal) transfer.refusal = failure_of(step);
  };
  Count size = 0;
  unless_refused([&] {
    file.require(direction);
    if (place.origin != Start::shared_pointer) file.require_seekable();
    // What could be accessed nowhere must not move a pointer.
    size = view.range_at(0, view.size_of(given.data), direction).size;
  });
  const Count etypes = view.etypes_in(size);
  Count first = place.offset;
  if (place.origin == Start::own_pointer) {
    first = file.pointer().fetch_add(etypes);
  } else if (place.origin == Start::shared_pointer && place.is_collective) {
    first = take_turn(transfer, etypes);
  } else if (place.origin == Start::shared_pointer && etypes != 0) {
    first = file.shared().advance_pointer(etypes);
  }
  unless_refused([&] { transfer.range = view.range_at(first, size, direction); });
  return transfer;
}

void conclude(Outcome outcome, StatusOut status) {
  status.set({.size = outcome.size});
  if (outcome.failure) throw std::move(*outcome.failure);
}

/// Has a lane perform the transfer and then call `deliver`.
void launch(Transfer transfer, Placement place, std::function<void(Outcome)> deliver) {
  File& file = *transfer.file;
  Comm* comm = place.is_collective ? &file.background_comm() : nullptr;
  io::Lane& lane = place.is_collective ? file.collective_lane() : file.independent_lane();
  if (!transfer.setting.view->representation().is_custom()) {
    lane.run([transfer = std::move(transfer), comm, deliver = std::move(deliver)] {
      deliver(transfer.perform(comm));
    });
    return;
  }
  // The program's conversions may run only on its own threads, and this call must not wait for other ranks.
  // So each rank moves its own data now, and only the agreement is left to the lane.
  Outcome own = transfer.perform(nullptr);
  if (comm == nullptr) {
    deliver(std::move(own));
  } else {
    lane.run([own = std::move(own), kept = Ref(*comm), deliver = std::move(deliver)]() mutable {
      io::share_failure(own, *kept);
      deliver(std::move(own));
    });
  }
}

/// Raises what is wrong with a call that does not wait. The other ranks hear of it in the background.
void refuse_if_wrong(const Transfer& transfer, Placement place) {
  if (!transfer.refusal) return;
  if (place.is_collective) launch(transfer, place, [](const Outcome& /*unheard*/) {});
  throw Problem(*transfer.refusal);
}

class FileActivity final : public Activity {
 public:
  explicit FileActivity(File& file) noexcept : file_(file) {}

  void deliver(Outcome outcome) {
    const fabric::Entry entry = engine().enter();
    outcome_ = std::move(outcome);
    if (outcome_.failure) outcome_.failure->subject = file_;
    finish(outcome_.failure ? Ending::failure : Ending::success);
  }

  [[nodiscard]] Status status() const noexcept override { return {.size = outcome_.size}; }
  [[nodiscard]] Problem problem() const override { return *outcome_.failure; }

 private:
  Ref<File> file_;
  Outcome outcome_;
};

std::string_view name_of_split(Direction direction, Placement place) noexcept {
  constexpr std::array<std::string_view, 3> reads{"read_at_all", "read_all", "read_ordered"};
  constexpr std::array<std::string_view, 3> writes{"write_at_all", "write_all", "write_ordered"};
  return (direction == Direction::read ? reads : writes)[static_cast<std::size_t>(place.origin)];
}

}  // namespace

void access_file(File& file, Direction direction, Placement place, const FileData& data, StatusOut status) {
  const Transfer transfer = prepare(file, direction, place, data);
  Outcome outcome = transfer.perform(place.is_collective ? &file.comm() : nullptr);
  if (place.origin == Start::own_pointer) {
    // The pointer stops where the data did, so that a program can follow a growing file.
    const io::View& view = *transfer.setting.view;
    file.pointer() -= view.etypes_in(transfer.range.size) - view.etypes_in(outcome.size_in_file);
  }
  conclude(std::move(outcome), status);
}

Handle start_file_access(File& file, Direction direction, Placement place, const FileData& data) {
  Transfer transfer = prepare(file, direction, place, data);
  refuse_if_wrong(transfer, place);
  auto owned = std::make_unique<FileActivity>(file);
  FileActivity* activity = owned.get();
  const Handle request = [&] {
    const fabric::Entry entry = engine().enter();
    return request_table.make_activity(std::move(owned)).handle;
  }();
  launch(std::move(transfer), place, [activity](Outcome outcome) { activity->deliver(std::move(outcome)); });
  return request;
}

void begin_file_access(File& file, Direction direction, Placement place, const FileData& data) {
  if (file.split()) {
    raise(ErrorClass::io, fmt::format("MPI_File_{}_end has yet to be called, and a file has only one split "
                                      "collective at a time",
                                      file.split()->call));
  }
  Transfer transfer = prepare(file, direction, place, data);
  refuse_if_wrong(transfer, place);
  File::Split* split = &file.split().emplace(File::Split{name_of_split(direction, place)});
  launch(std::move(transfer), place, [split](Outcome outcome) { split->outcome = std::move(outcome); });
}

void end_file_access(File& file, Direction direction, Placement place, StatusOut status) {
  const std::string_view call = name_of_split(direction, place);
  if (!file.split() || file.split()->call != call) {
    raise(ErrorClass::io, fmt::format("no MPI_File_{}_begin is waiting for its end", call));
  }
  file.collective_lane().drain();
  conclude(std::exchange(file.split(), std::nullopt)->outcome, status);
}

}  // namespace weft::mpi
