#include "cluster/daemon/office.hpp"

#include <set>

namespace weft::management {
namespace {

// etcd takes 128 steps and 1.5 MiB in one transaction.
constexpr std::size_t most_changes = 100;
constexpr std::size_t enough_bytes = 256 << 10;

}  // namespace

Office::Office(Store& store, Log log) : store_(store), log_(log), writer_([this] { write_in_batches(); }) {}

Office::~Office() {
  {
    const std::scoped_lock lock(mutex_);
    is_closing_ = true;
  }
  has_work_.notify_one();
  writer_.join();
}

void Office::take(Term term, Instant until, Registry registry) {
  const std::scoped_lock lock(mutex_);
  registry_ = std::move(registry);
  term_ = term;
  until_ = until;
  primary_.clear();
}

void Office::extend(Instant until) {
  const std::scoped_lock lock(mutex_);
  until_ = until;
}

void Office::vacate(std::string primary) {
  const std::scoped_lock lock(mutex_);
  until_ = {};
  primary_ = std::move(primary);
  is_held();
}

bool Office::is_held() {
  if (term_ != Term::none && now() >= until_) {
    term_ = Term::none;
    registry_.reset();
    log_.info("no longer the primary");
  }
  return term_ != Term::none;
}

Term Office::term() {
  const std::scoped_lock lock(mutex_);
  return is_held() ? term_ : Term::none;
}

Ruling Office::consult(FunctionRef<void(Registry&)> action) {
  const std::scoped_lock lock(mutex_);
  if (!is_held()) return {Verdict::not_primary, primary_};
  action(*registry_);
  return {};
}

bool Office::is_storing(std::string_view key) const noexcept {
  return std::ranges::find(being_stored_, key, &Change::key) != being_stored_.end();
}

void Office::submit(Petition petition) {
  const std::scoped_lock lock(mutex_);
  waiting_.push_back({std::move(petition)});
  has_work_.notify_one();
}

void Office::write_in_batches() {
  for (std::unique_lock lock(mutex_);; lock.lock()) {
    has_work_.wait(lock, [&] { return is_closing_ || !waiting_.empty(); });
    if (is_closing_) return;
    Cases batch = plan_batch();
    const Term term = term_;
    std::vector<Change> changes;
    for (const Case& each : batch) {
      if (each.plan.change) changes.push_back(*each.plan.change);
    }
    if (!changes.empty()) {
      being_stored_ = changes;
      lock.unlock();
      const Result<> written = store_.write(term, changes);
      lock.lock();
      being_stored_ = {};
      settle(batch, term, written);
    }
    lock.unlock();
    for (const Case& each : batch) each.petition.conclude(each.plan.ruling, each.plan.value);
  }
}

// A second petition for one key waits for the next batch, so that each is planned on what is stored.
Office::Cases Office::plan_batch() {
  Cases batch;
  std::set<std::string_view> keys;
  std::size_t bytes = 0;
  const bool is_primary = is_held();
  for (auto next = waiting_.begin();
       next != waiting_.end() && keys.size() < most_changes && bytes < enough_bytes;) {
    const auto each = next++;
    if (!keys.insert(each->petition.key).second) continue;
    each->plan = is_primary ? each->petition.plan(*registry_) : Plan{{Verdict::not_primary, primary_}};
    if (each->plan.change && each->plan.change->value) bytes += each->plan.change->value->size();
    batch.splice(batch.end(), waiting_, each);
  }
  return batch;
}

void Office::settle(Cases& batch, Term term, const Result<>& written) {
  Ruling ruling;
  if (!written) {
    const Error& error = written.error();
    log_.warning("a change has not been stored: " + error.message);
    ruling = error.code == Errc::denied      ? Ruling{Verdict::not_primary}
             : error.code == Errc::timed_out ? Ruling{Verdict::uncertain, error.message}
                                             : Ruling{Verdict::postponed, error.message};
    // After a write in doubt, memory and store may differ. Only a new term, with a fresh load, is safe.
    if (ruling.verdict != Verdict::postponed && term == term_) {
      until_ = {};
      is_held();
    }
  }
  for (Case& each : batch) {
    if (!each.plan.change) continue;
    each.plan.ruling = ruling;
    if (written && term == term_) registry_->apply(*each.plan.change, now());
  }
}

}  // namespace weft::management
