#include "mpi/collective/background.hpp"

#include "mpi/pt2pt/request.hpp"
#include "mpi/recovery/obstacle.hpp"

namespace weft::mpi::collective {
namespace {

Task heed_obstacles(Call& call) {
  raise_any_obstacle(call.comm());
  co_return;
}

}  // namespace

void Keeper::hold(const Object* object) {
  if (object != nullptr && !object->is_predefined()) objects_.emplace_back(object);
}

Data Keeper::keep(const Data& data) {
  hold(data.type);
  return data;
}

Numbers Keeper::keep(Numbers numbers) {
  if (numbers.empty()) return {};
  std::vector<std::int64_t>& copy = numbers_.emplace_back(numbers.size());
  for (std::size_t index = 0; index < copy.size(); ++index) copy[index] = numbers[index];
  return {copy.data(), copy.size()};
}

Blocks Keeper::keep(const Blocks& blocks) {
  Blocks kept(keep(blocks.first_));
  kept.counts_ = keep(blocks.counts_);
  kept.displacements_ = keep(blocks.displacements_);
  if (!blocks.types_.empty()) kept.types_ = types_.emplace_back(blocks.types_.begin(), blocks.types_.end());
  for (const Datatype* type : blocks.types_) hold(type);
  return kept;
}

Reducer Keeper::keep(const Reducer& reducer) {
  hold(&reducer.op());
  hold(&reducer.type());
  if (!reducer.op().is_predefined()) operand_type_ = &reducer.type();
  return reducer;
}

Handle Background::launch(Timing timing, Comm& comm, Keeper arguments, Algorithm algorithm) {
  auto owned = std::make_unique<Background>(comm, std::move(arguments), std::move(algorithm));
  Background& background = *owned;
  fabric::Entry entry = engine().enter();
  if (timing == Timing::persistent) return request_table.make_persistent_activity(std::move(owned)).handle;
  background.run_.emplace(background);  // It may raise, so it comes before there is a request.
  const Handle request = request_table.make_activity(std::move(owned)).handle;
  background.step(entry);
  return request;
}

// A persistent collective keeps its number, since ranks may start several in different orders.
Background::Background(Comm& comm, Keeper arguments, Algorithm algorithm) noexcept
    : comm_(comm),
      number_(comm.next_number()),
      arguments_(std::move(arguments)),
      algorithm_(std::move(algorithm)) {
  errand_.owner = this;
  errand_.on_done = [](fabric::Operation& errand) {
    fabric::Entry entry = engine().enter();
    static_cast<Errand&>(errand).owner->step(entry);
  };
}

void Background::start(fabric::Entry& entry) {
  run_.emplace(*this);
  step(entry);
}

void Background::cancel(fabric::Entry& /*entry*/) {
  throw Problem{ErrorClass::request, "request is a collective's, which cannot be cancelled", comm_};
}

void Background::explain(fabric::Explanation& to) const {
  run_ ? run_->call.explain(to) : to.needs_something_else();
}

void Background::on_ready(fabric::Entry& entry) {
  if (arguments_.operand_type() != nullptr) {
    engine().call_on_user_thread(errand_);
  } else {
    step(entry);
  }
}

void Background::step(fabric::Entry& entry) {
  // The program's operator may ask about its datatype, even if the program has freed that.
  const Datatype* lent = arguments_.operand_type();
  if (lent != nullptr) lent->give_to_program();
  const bool has_ended = run_->call.advance(entry, run_->task);
  if (lent != nullptr) std::ignore = lent->take_from_program();
  if (!has_ended) return;
  const Ending ending = conclude();
  run_.reset();
  finish(ending);
}

Background::Ending Background::conclude() {
  try {
    run_->call.conclude(run_->task);
    return Ending::success;
  } catch (Problem& problem) {
    problem_ = std::move(problem);
  } catch (const std::bad_alloc&) {
    problem_ = {ErrorClass::no_mem, "there is no memory for the collective's partial results"};
  } catch (...) {
    problem_ = {ErrorClass::op, "the program's operator threw an exception"};
  }
  problem_.subject = comm_;
  return Ending::failure;
}

Handle sit_out(Timing timing, Comm& comm) {
  if (timing != Timing::blocking || engine().has_ever_seen_faults())
    return perform<heed_obstacles>(timing, comm);
  comm.count_blocking_collective();
  return Handle::none;
}

}  // namespace weft::mpi::collective
