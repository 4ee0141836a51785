#include "ofi/queues/counter.hpp"

namespace weft::ofi {
namespace {

fi_ops_cntr counter_table{sizeof(fi_ops_cntr),
                          Via<&Counter::read>::call,
                          Via<&Counter::read_errors>::call,
                          Via<&Counter::add>::call,
                          Via<&Counter::set>::call,
                          Via<&Counter::wait>::call,
                          Via<&Counter::add_errors>::call,
                          Via<&Counter::set_errors>::call};

}  // namespace

Counter::Counter(Domain& domain, bool counts_bytes, void* context)
    : Object(FI_CLASS_CNTR, context), domain_(domain), counts_bytes_(counts_bytes) {
  ops = &counter_table;
}

int Counter::open(Domain& domain, fi_cntr_attr* attributes, fid_cntr** opened, void* context) {
  const int events = load<int>(bytes_of(attributes->events).data());
  if (attributes->flags != 0) return -FI_EBADFLAGS;
  if (events != FI_CNTR_EVENTS_COMP && events != added::counts_bytes) return -FI_EINVAL;
  std::unique_ptr<Counter> counter(new Counter(domain, events == added::counts_bytes, context));
  return hand_out(
      counter, opened,
      counter->choose_wait_object(attributes->wait_obj, attributes->wait_set, domain.engine().descriptor()));
}

void Counter::change(std::uint64_t value, std::uint64_t errors) {
  value_ = value;
  errors_ = errors;
  ++changes_;
  domain_->engine().announce();
  raise();
  fire();
}

void Counter::fire() {
  while (!triggers_.empty() && triggers_.begin()->first <= value_ + errors_)
    triggers_.extract(triggers_.begin()).mapped().start();
}

void Counter::trigger(std::uint64_t threshold, const void* owner, std::function<void()> start) {
  triggers_.emplace(threshold, Trigger{owner, std::move(start), Use(*this)});
  fire();
}

void Counter::untrigger(const void* owner) noexcept {
  std::erase_if(triggers_, [&](const auto& trigger) { return trigger.second.owner == owner; });
}

bool Counter::may_sleep() {
  Entry entry = domain_->engine().enter();
  domain_->prepare_for_sleep(entry);
  return std::exchange(changes_seen_, changes_) == changes_;
}

std::uint64_t Counter::read() {
  fabric::Engine& engine = domain_->engine();
  Entry entry = engine.enter();
  if (!engine.progress(entry) && changes_seen_ == changes_) engine.pause(entry);
  changes_seen_ = changes_;
  calm();
  return value_;
}

std::uint64_t Counter::read_errors() {
  Entry entry = domain_->engine().enter();
  domain_->engine().progress(entry);
  return errors_seen_ = errors_;
}

int Counter::add(std::uint64_t amount) {
  const Entry entry = domain_->engine().enter();
  change(value_ + amount, errors_);
  return 0;
}

int Counter::set(std::uint64_t value) {
  const Entry entry = domain_->engine().enter();
  change(value, errors_);
  return 0;
}

int Counter::add_errors(std::uint64_t amount) {
  const Entry entry = domain_->engine().enter();
  change(value_, errors_ + amount);
  return 0;
}

int Counter::set_errors(std::uint64_t value) {
  const Entry entry = domain_->engine().enter();
  change(value_, errors_seen_ = value);
  return 0;
}

int Counter::wait(std::uint64_t threshold, int milliseconds) {
  Entry entry = domain_->engine().enter();
  const std::uint64_t errors_before = errors_seen_;
  domain_->wait(entry, std::chrono::milliseconds(milliseconds),
                [&] { return value_ >= threshold || errors_ != errors_before; });
  if (value_ >= threshold) return 0;
  errors_seen_ = errors_;
  return errors_ != errors_before ? -FI_EAVAIL : -FI_ETIMEDOUT;
}

}  // namespace weft::ofi
