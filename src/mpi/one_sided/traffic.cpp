#include "mpi/one_sided/traffic.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "mpi/pt2pt/transfer.hpp"

namespace weft::mpi::one_sided {
namespace {

constexpr std::size_t most_pending = 4096;
// Past this many, a failure is kept only if it is its target's first.
constexpr std::size_t most_failures = 1024;

// Guarded by the engine. It is never freed, since the helper thread may still run while the process exits.
constinit Immortal<Pool<Pending>> pool;

bool needs_flush(const Target& target) noexcept { return target.last_unconfirmed > target.last_flushed; }

}  // namespace

void Traffic::list(Target& target) {
  unflushed_.push_back(&target);
  target.is_listed = true;
}

void Traffic::post(fabric::Entry& entry, Target& target, const fabric::RemoteRegion& region,
                   const Transfer& transfer, const fabric::Span& span, std::size_t done) {
  if (pending_ >= most_pending) [[unlikely]] {
    engine().wait(entry, [&] { return reap_all(issued_) || pending_ <= most_pending / 2; });
  }
  Pending& access = *pool.value.make();
  transfer.describe(access, region, span, done);
  access.loan = transfer.loan;
  if (access.source.is_contiguous() && access.source.size <= access.short_source.size()) {
    copy_bytes(access.short_source.data(), access.source.base, access.source.size);
    access.source.base = access.short_source.data();
  }
  launch(target, access);
}

void Traffic::launch(Target& target, Pending& access) {
  access.number = ++issued_;
  if (!access.returns_data() && access.kind != fabric::Access::Kind::flush) target.last_unconfirmed = issued_;
  if (!target.is_listed) list(target);
  access.peer = target.peer;
  engine().post(access);
  target.pending.push_back(access);
  ++pending_;
  reap(target, issued_);
}

void Traffic::start_flush(Target& target) {
  if (!needs_flush(target)) return;
  Pending& flush = *pool.value.make();
  flush.kind = fabric::Access::Kind::flush;
  flush.region = target.region;
  launch(target, flush);
}

bool Traffic::reap(Target& target, std::uint64_t last) {
  while (Pending* access = target.pending.front()) {
    if (!access->is_done()) return access->number > last;
    if (access->outcome != Errc::ok &&
        (failures_.size() < most_failures || std::ranges::count(failures_, &target, &Failure::target) == 0)) {
      failures_.push_back({&target, access->number, access->outcome});
    }
    if (access->kind == fabric::Access::Kind::flush) target.last_flushed = access->number;
    pool.value.recycle(target.pending.pop_front());
    --pending_;
  }
  return true;
}

bool Traffic::reap_all(std::uint64_t last) {
  bool is_all = true;
  for (Target* target : unflushed_) is_all &= reap(*target, last);
  return is_all;
}

std::optional<Problem> Traffic::take_first(const auto& is_due) {
  const auto first = std::ranges::find_if(failures_, is_due);
  if (first == failures_.end()) return std::nullopt;
  Problem problem = problem_with(*first->target, first->outcome);
  std::erase_if(failures_, is_due);
  return problem;
}

std::optional<Problem> Traffic::take_failure(Target& target, std::uint64_t after, std::uint64_t last) {
  reap(target, last);
  return take_first([&](const Failure& failure) {
    return failure.target == &target && failure.number > after && failure.number <= last;
  });
}

// Other threads may issue more meanwhile, and that is not waited for.
void Traffic::complete(fabric::Entry& entry, Target& target, Reach reach) {
  if (reach == Reach::remote) start_flush(target);
  const std::uint64_t last = issued_;
  if (!reap(target, last)) engine().wait(entry, [&] { return reap(target, last); });
  if (failures_.empty()) [[likely]]
    return;
  if (std::optional<Problem> problem = take_failure(target, 0, last)) throw std::move(*problem);
}

void Traffic::complete_all(fabric::Entry& entry, Reach reach) {
  if (reach == Reach::remote) {
    for (Target* target : unflushed_) start_flush(*target);
  }
  const std::uint64_t last = issued_;
  if (!reap_all(last)) engine().wait(entry, [&] { return reap_all(last); });
  for (Target* target : unflushed_) target->is_listed = needs_flush(*target) || !target->pending.empty();
  std::erase_if(unflushed_, [](const Target* target) { return !target->is_listed; });
  std::optional<Problem> problem = take_first([&](const Failure& failure) { return failure.number <= last; });
  if (problem) throw std::move(*problem);
}

Problem problem_with(const Target& target, Errc outcome) {
  const auto about_access = [&](ErrorClass error_class, std::string_view what) {
    return Problem{error_class, fmt::format("an access to rank {} {}", target.rank, what)};
  };
  switch (outcome) {
    case Errc::out_of_range:
      return about_access(ErrorClass::rma_range, "lies outside the memory that it has attached");
    case Errc::stale_key:
      // Only a death lets a rank free a window before the others do. We may not have heard of it yet.
      return about_access(class_of_death(), "came after a rank's death had made it free the window");
    case Errc::no_memory:
      return about_access(ErrorClass::no_mem, "failed, as that rank is out of memory");
    case Errc::denied:
    case Errc::invalid:
      return about_access(ErrorClass::other, "was refused");
    default:
      if (engine().ended_among(target.peer) != fabric::no_peer) return mpi::problem_with(target.peer);
      return about_access(class_of_death(), "failed, as a rank has died while updating that memory");
  }
}

}  // namespace weft::mpi::one_sided
