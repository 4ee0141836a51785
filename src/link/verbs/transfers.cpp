#include "link/verbs/transfers.hpp"

#include <algorithm>

#include "link/verbs/wire.hpp"

namespace weft::link::verbs {
namespace {

using Verb = NativeAccess::Kind;

constexpr std::uint32_t bounce_pieces = 4;
// The first may come of a key that had just gone stale, which the next look at the directory finds.
constexpr int most_offences = 3;

bool is_atomic(Verb verb) noexcept { return verb == Verb::add || verb == Verb::compare_swap; }

Errc check(const NativeAccess& access, const Directory::Entry& region) noexcept {
  if (region.key() != access.key || region.size == 0) return Errc::stale_key;
  if (!fits(access.offset, access.size, region.size)) return Errc::out_of_range;
  const unsigned needed = access.kind == Verb::get   ? IBV_ACCESS_REMOTE_READ
                          : access.kind == Verb::put ? IBV_ACCESS_REMOTE_WRITE
                                                     : IBV_ACCESS_REMOTE_ATOMIC;
  if ((region.access & needed) == 0) return Errc::denied;
  const bool is_word =
      access.size == sizeof(std::uint64_t) && (region.address + access.offset) % access.size == 0;
  return is_atomic(access.kind) && !is_word ? Errc::invalid : Errc::ok;
}

Work work_for(const NativeAccess& access) noexcept {
  if (access.kind == Verb::put) return {IBV_WR_RDMA_WRITE};
  if (access.kind == Verb::get) return {IBV_WR_RDMA_READ};
  const auto first = load<std::uint64_t>(access.source);
  if (access.kind == Verb::add) return {.opcode = IBV_WR_ATOMIC_FETCH_AND_ADD, .operand = first};
  return {.opcode = IBV_WR_ATOMIC_CMP_AND_SWP,
          .operand = load<std::uint64_t>(access.source + sizeof first),
          .replacement = first};
}

}  // namespace

Result<> Transfers::allocate() {
  const std::size_t piece = adapter_.sizes.slot - slot_margin;
  return adapter_.memory.allocate(bounce_pieces * piece, adapter_.landing_access()).map([&](Slab slab) {
    bounce_ = std::move(slab);
  });
}

bool Transfers::start(const NativeAccess& access) noexcept {
  if (started_ - oldest_ >= most_waiting - 1) return false;
  transfers_[started_++] = {access};
  return true;
}

void Transfers::start_landing(RemoteMemory body, MutableBytes place) noexcept {
  transfers_[started_++] = {.access = {.kind = Verb::get, .size = place.size(), .result = place.data()},
                            .is_body = true,
                            .remote = body};
}

void Transfers::pump(QueuePair& pair) noexcept {
  while (next_ != started_) {
    Transfer& transfer = transfers_[next_];
    if (transfer.outcome != Errc::ok || (transfer.remote && transfer.posted == transfer.access.size)) {
      ++next_;
    } else if (!(transfer.remote ? post_piece(transfer, pair) : locate(transfer, pair))) {
      break;
    }
  }
  // An iWARP write completes when it has left. Only the answer to a later read shows that it has arrived.
  if (ends_with_write_ && adapter_.is_iwarp()) read_directory(directory_.entry_for(0), nullptr, pair);
}

// Returns whether the transfer now has its place or its refusal.
bool Transfers::locate(Transfer& transfer, QueuePair& pair) noexcept {
  const NativeAccess& access = transfer.access;
  const std::uint32_t index = Directory::index_of(access.key);
  Directory::Entry& region = known_[index % known_.size()];
  const bool is_outdated = lookup_ == Lookup::answered && removals_at_lookup_ != removals_seen_;
  if (lookup_ == Lookup::answered) {
    lookup_ = Lookup::none;
    region = answer_;
  } else if (lookup_ == Lookup::posted) {
    return false;
  } else if (region.key() != access.key && index < directory_.size) {
    removals_at_lookup_ = removals_seen_;
    if (read_directory(directory_.entry_for(access.key), reinterpret_cast<std::byte*>(&answer_), pair))
      lookup_ = Lookup::posted;
    return false;
  }
  transfer.outcome = check(access, region);
  transfer.remote = {region.address + access.offset, region.rkey};
  if (is_outdated) region = {};  // It serves only the access that is older than the news of the removal.
  return true;
}

bool Transfers::read_directory(RemoteMemory entry, std::byte* destination, QueuePair& pair) noexcept {
  constexpr std::uint32_t size = sizeof(Directory::Entry);
  std::byte* bounce = may_post(Verb::get, pair) ? take_bounce(size, Verb::get) : nullptr;
  if (bounce == nullptr) return false;
  add({IBV_WR_RDMA_READ, bounce, size, bounce_.registration->lkey, entry},
      {.size = size, .bounce = bounce, .destination = destination}, pair);
  return true;
}

// A device lets a write overtake an earlier read or atomic, and an atomic an earlier read.
bool Transfers::may_post(Verb verb, const QueuePair& pair) const noexcept {
  // One step is kept for the read that must follow a write.
  const std::uint32_t steps_needed = verb == Verb::put ? 2 : 1;
  if (!pair.has_room() || steps_posted_ - steps_done_ + steps_needed > adapter_.sizes.send_depth)
    return false;
  if (verb == Verb::put) return gets_due_ == 0 && atomics_due_ == 0;
  return reads_due_ < limits_.read_depth && (verb == Verb::get || gets_due_ == 0);
}

bool Transfers::post_piece(Transfer& transfer, QueuePair& pair) noexcept {
  const NativeAccess& access = transfer.access;
  if (!may_post(access.kind, pair)) return false;
  const bool is_put = access.kind == Verb::put;
  const std::byte* own = is_put ? access.source : access.result;
  if (access.size >= smallest_lease && !transfer.lease)
    transfer.lease = adapter_.memory.lease({own, access.size}, is_put ? 0 : adapter_.landing_access());

  Work work = work_for(access);
  work.remote = {transfer.remote->address + transfer.posted, transfer.remote->rkey};
  work.size = std::min<std::uint64_t>(access.size - transfer.posted, limits_.largest_transfer);
  Step step{.transfer = &transfer};
  if (const ibv_mr* lease = transfer.lease ? transfer.lease->get() : nullptr) {
    work.local = own + transfer.posted;
    work.lkey = lease->lkey;
  } else if (is_put && pair.fits_inline(work.size)) {
    work.local = own + transfer.posted;
  } else {
    work.size = std::min<std::size_t>(work.size, bounce_.registration->length / bounce_pieces);
    work.local = step.bounce = take_bounce(work.size, access.kind);
    work.lkey = bounce_.registration->lkey;
    if (step.bounce == nullptr) return false;
    if (is_put) copy_bytes(step.bounce, own + transfer.posted, work.size);
    if (!is_put && own != nullptr) step.destination = access.result + transfer.posted;
    adapter_.counters.bytes_bounced += work.size;
  }
  step.size = work.size;
  transfer.posted += work.size;
  if (access.kind == Verb::get) ++gets_due_;
  if (is_atomic(access.kind)) ++atomics_due_;
  add(work, step, pair);
  return true;
}

void Transfers::add(const Work& work, Step step, QueuePair& pair) noexcept {
  ends_with_write_ = work.opcode == IBV_WR_RDMA_WRITE;
  if (!ends_with_write_) ++reads_due_;
  step.serial = pair.add(work);
  step.bounce_end = bounce_taken_;
  steps_[steps_posted_++] = step;
}

std::byte* Transfers::take_bounce(std::uint32_t size, Verb verb) noexcept {
  const std::uint64_t capacity = bounce_.registration->length;
  const std::uint64_t to_end = capacity - bounce_taken_ % capacity;
  const std::uint64_t start = bounce_taken_ + (size > to_end ? to_end : 0);
  const std::uint64_t end = start + (size + cache_line - 1) / cache_line * cache_line;
  // On iWARP, writes hold their space until a read has followed them, so that must still fit.
  const std::uint64_t kept = verb == Verb::put ? cache_line : 0;
  if (end + kept - bounce_freed_ > capacity) return nullptr;
  bounce_taken_ = end;
  return bounce_.data() + start % capacity;
}

// A send's completion says nothing of the reads before it: Soft-iWARP reports it first.
void Transfers::on_completed(std::uint64_t serial) noexcept {
  std::uint32_t last = steps_done_;
  while (last != steps_posted_ && steps_[last].serial < serial) ++last;
  if (last == steps_posted_ || steps_[last].serial != serial) return;
  const Transfer* transfer = steps_[last].transfer;
  if (adapter_.is_iwarp() && transfer != nullptr && transfer->access.kind == Verb::put) return;
  while (steps_done_ != last + 1) finish(steps_[steps_done_++]);
}

void Transfers::finish(const Step& step) noexcept {
  if (step.destination != nullptr) copy_bytes(step.destination, step.bounce, step.size);
  bounce_freed_ = step.bounce_end;
  if (step.transfer == nullptr) {
    --reads_due_;
    if (step.destination != nullptr) lookup_ = Lookup::answered;
    return;
  }
  const Verb verb = step.transfer->access.kind;
  step.transfer->done += step.size;
  bytes_done_ += step.size;
  if (verb != Verb::put) --reads_due_;
  if (verb == Verb::get) --gets_due_;
  if (is_atomic(verb)) --atomics_due_;
}

std::optional<Transfers::Outcome> Transfers::take_outcome() noexcept {
  if (oldest_ == next_) return std::nullopt;
  Transfer& transfer = transfers_[oldest_];
  if (transfer.outcome == Errc::ok && transfer.done != transfer.access.size) return std::nullopt;
  ++oldest_;
  transfer.lease.reset();
  return Outcome{transfer.outcome, transfer.is_body};
}

void Transfers::on_failed(std::uint64_t serial, ibv_wc_status status) noexcept {
  if (status == IBV_WC_WR_FLUSH_ERR || status == IBV_WC_RETRY_EXC_ERR) return;  // No fault of the request's.
  if (status == IBV_WC_REM_ACCESS_ERR) refused_from_ = serial;
  for (std::uint32_t next = steps_done_; next != steps_posted_; ++next) {
    Transfer* transfer = steps_[next].transfer;
    if (steps_[next].serial == serial && transfer != nullptr) ++transfer->offences;
  }
}

void Transfers::rewind() noexcept {
  for (; steps_done_ != steps_posted_; ++steps_done_) {
    const Step& step = steps_[steps_done_];
    // It may have been carried out, and must not be done twice.
    if (step.transfer != nullptr && is_atomic(step.transfer->access.kind) && step.serial < refused_from_)
      step.transfer->outcome = Errc::peer_failed;
  }
  for (std::uint32_t number = next_ = oldest_; number != started_; ++number) {
    Transfer& transfer = transfers_[number];
    transfer.posted = transfer.done;
    if (transfer.offences == most_offences) transfer.outcome = Errc::system;
    if (!transfer.is_body && transfer.done != transfer.access.size) transfer.remote.reset();
  }
  reads_due_ = gets_due_ = atomics_due_ = 0;
  ends_with_write_ = false;
  refused_from_ = UINT64_MAX;
  bounce_freed_ = bounce_taken_;
  lookup_ = Lookup::none;
  known_ = {};
}

}  // namespace weft::link::verbs
