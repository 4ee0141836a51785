// Performance variables. The engine always counts, and a handle only remembers where it started.

#include "mpi/pt2pt/transfer.hpp"
#include "mpi/tool/holdings.hpp"
#include "mpi/tool/variables.hpp"

namespace weft::mpi::tool {
namespace {

class Meter {
 public:
  explicit Meter(const PerformanceVariable& variable) noexcept : variable_(&variable) {}

  [[nodiscard]] bool is_level() const noexcept { return variable_->is_level(); }

  [[nodiscard]] std::uint64_t read() noexcept {
    const std::uint64_t before = std::exchange(last_sample_, sample());
    if (is_level()) return last_sample_;
    // A session after MPI_Finalize has a new engine, which counts from zero.
    if (is_running_) total_ += last_sample_ >= before ? last_sample_ - before : last_sample_;
    return total_;
  }
  /// Returns the value that it replaces.
  std::uint64_t write(std::uint64_t value) noexcept {
    std::ignore = read();
    return std::exchange(total_, value);
  }
  void run(bool is_running) noexcept {
    std::ignore = read();
    is_running_ = is_running;
  }

 private:
  [[nodiscard]] std::uint64_t sample() const noexcept {
    if (process.engine == nullptr) return 0;
    const fabric::Entry entry = engine().enter();
    return engine().statistics().*variable_->field;
  }

  const PerformanceVariable* variable_;
  std::uint64_t last_sample_ = 0;
  std::uint64_t total_ = 0;
  bool is_running_ = false;
};

using Meters = std::map<Id, Meter>;

Meters& meters_of(const Guard& guard, Id session) {
  return find_in(holdings<Meters>(guard), session, Refusal::invalid_session);
}

Meter& changeable(Meter& meter, Refusal otherwise) {
  if (meter.is_level()) refuse(otherwise);
  return meter;
}

// For all handles, it passes over those that cannot be changed.
void change(Id session, Id handle, Refusal otherwise, FunctionRef<void(Meter&)> action) {
  const Guard guard;
  Meters& meters = meters_of(guard, session);
  if (handle != Id::all) {
    action(changeable(find_in(meters, handle), otherwise));
    return;
  }
  for (auto& [id, meter] : meters) {
    if (!meter.is_level()) action(meter);
  }
}

}  // namespace

Id open_session() {
  const Guard guard;
  return add_to(holdings<Meters>(guard), {});
}

void close_session(Id session) {
  const Guard guard;
  remove_from(holdings<Meters>(guard), session, Refusal::invalid_session);
}

Id open_meter(Id session, int index) {
  const Meter meter(at<PerformanceVariable>(index));
  const Guard guard;
  return add_to(meters_of(guard, session), meter);
}

void close_meter(Id session, Id handle) {
  const Guard guard;
  remove_from(meters_of(guard, session), handle);
}

void run_meter(Id session, Id handle, bool is_running) {
  change(session, handle, Refusal::pvar_no_startstop, [&](Meter& meter) { meter.run(is_running); });
}

void reset_meter(Id session, Id handle) {
  change(session, handle, Refusal::pvar_no_write, [](Meter& meter) { meter.write(0); });
}

void read_meter(Id session, Id handle, void* value) {
  const Guard guard;
  Meter& meter = find_in(meters_of(guard, session), handle);
  if (value == nullptr) refuse(Refusal::invalid);
  store(static_cast<std::byte*>(value), meter.read());
}

void read_and_reset_meter(Id session, Id handle, void* value) {
  const Guard guard;
  Meter& meter = changeable(find_in(meters_of(guard, session), handle), Refusal::pvar_no_write);
  if (value == nullptr) refuse(Refusal::invalid);
  store(static_cast<std::byte*>(value), meter.write(0));
}

void write_meter(Id session, Id handle, const void* value) {
  const Guard guard;
  Meter& meter = changeable(find_in(meters_of(guard, session), handle), Refusal::pvar_no_write);
  if (value == nullptr) refuse(Refusal::invalid);
  meter.write(load<std::uint64_t>(static_cast<const std::byte*>(value)));
}

}  // namespace weft::mpi::tool
