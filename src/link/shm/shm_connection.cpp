#include "link/shm/shm_connection.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/prefetch.hpp"
#include "base/process.hpp"
#include "base/unix_socket.hpp"

namespace weft::link::shm {
namespace {

// Keeps a stream's blocks in the cache, and a stopped peer from holding the whole pool.
constexpr std::size_t usual_block_bytes_per_peer = 256 * kib;
// Asking which blocks are free again costs a cache miss, so a class grows this far before we ask.
constexpr std::size_t block_bytes_before_reclaiming = 64 * kib;
// See Segment::return_block(). Any more would push the program's data out of a core's own cache.
constexpr std::size_t largest_block_bytes_in_turn = 512 * kib;
constexpr std::uint32_t prefetched_slots = 6;
// Any further, and the reader would take lines from under the writer.
constexpr std::uint32_t slots_read_ahead = 4;
constexpr std::size_t longest_prefetched_frame = 8 * kib;
constexpr std::size_t prefetched_bytes = 17 * cache_line;
constexpr std::size_t bytes_read_ahead = 4 * cache_line;

static_assert(Segment::max_frame < 1U << Slot::size_bits);

std::size_t size_in(const Slot& slot) noexcept {
  return slot.stamp.load(std::memory_order_relaxed) % (1U << Slot::size_bits);
}

using ProcessCopy = ssize_t (*)(pid_t, const iovec*, unsigned long, const iovec*, unsigned long,
                                unsigned long);

// One call moves 2 GiB at most. A refusal, unlike a bad address, will not go away, so it clears `allowed`.
bool copy_all(ProcessCopy copy, pid_t peer, std::uint64_t address, MutableBytes ours,
              bool& allowed) noexcept {
  while (allowed && !ours.empty()) {
    const iovec here{ours.data(), ours.size()};
    const iovec there{std::bit_cast<void*>(address), ours.size()};
    const ssize_t count = copy(peer, &here, 1, &there, 1, 0);
    if (count <= 0) {
      allowed = errno == EFAULT || errno == ENOMEM;
      return false;
    }
    ours = ours.subspan(count);
    address += count;
  }
  return allowed;
}

bool is_shut_both_ways(int socket) noexcept {
  pollfd request{.fd = socket};
  return ::poll(&request, 1, 0) > 0 && (request.revents & POLLHUP) != 0;
}

}  // namespace

ShmConnection::ShmConnection(Commons& commons, const Capabilities& agreed, Fd socket, pid_t peer,
                             RingPlace outgoing, bool we_dialled)
    : Connection(agreed),
      outgoing_(commons.segment.mapping().at<Slot>(outgoing.offset + sizeof(RingHeader))),
      outgoing_header_(commons.segment.mapping().at<RingHeader>(outgoing.offset)),
      outgoing_mask_(outgoing.slots - 1),
      next_number_(we_dialled ? 2 : 3),
      blocks_(outgoing.slots),
      awaited_number_(we_dialled ? 3 : 2),
      commons_(commons),
      outgoing_place_(outgoing),
      socket_(std::move(socket)),
      peer_process_(watch_process(peer)),
      peer_(peer) {}

ShmConnection::~ShmConnection() {
  drop();
  commons_.poller.forget(peer_process_.get());
  release_blocks_until(sent_);
  commons_.segment.return_ring(outgoing_place_);
}

void ShmConnection::open(Receiver& receiver) {
  receiver_ = &receiver;
  if (auto watched = commons_.poller.watch(socket_.get(), *this); !watched) {
    end(watched.error());
    return;
  }
  if (peer_process_) std::ignore = commons_.poller.watch(peer_process_.get(), *this);
  const Note note{Note::Kind::attach, std::bit_cast<std::uint64_t>(outgoing_place_)};
  if (!send_note(note, commons_.segment.memory().get())) {
    Error cause = fail_errno("passing shared memory").value();
    if (cause.code != Errc::no_memory) cause.code = Errc::peer_failed;
    end(std::move(cause));
  }
}

// In a stream, the reader's copies of the coming lines are taken back side by side, not one by one.
inline void ShmConnection::take_back_coming_slot() const noexcept {
  if (send_limit_ - sent_ > prefetched_slots)
    prefetch_for_writing(&outgoing_[(sent_ + prefetched_slots) & outgoing_mask_]);
}

void ShmConnection::prepare_for_next(std::size_t size_class, std::size_t size) const noexcept {
  take_back_coming_slot();
  const Segment::Block next = size <= prefetched_bytes ? commons_.segment.next_free_block(size_class) : 0;
  for (std::size_t at = 0; next != 0 && at < size + aligned_header; at += cache_line)
    prefetch_for_writing(commons_.segment.mapping().data() + next + at);
}

std::byte* ShmConnection::reserve(std::size_t size) noexcept {
  reserved_size_ = size;
  if (size <= Slot::capacity && shuttles_held_ != 0) {
    reserved_ = held_[--shuttles_held_];
  } else if (size <= Slot::capacity && sent_ != send_limit_) [[likely]] {
    reserved_ = &outgoing_[sent_++ & outgoing_mask_];
    take_back_coming_slot();
  } else {
    return reserve_slowly(size);
  }
  return reserved_->content.data();
}

std::byte* ShmConnection::reserve_slowly(std::size_t size) noexcept {
  if (sent_ == send_limit_) reclaim();
  if (sent_ == send_limit_) return nullptr;
  if (size <= Slot::capacity) return reserve(size);
  const std::size_t size_class = Segment::class_for(size);
  BlockPlace block = shuttle_blocks_.take(size_class);
  if (block.offset == 0) {
    block = {take_block(size_class), Lender::nobody};
    if (block.offset == 0) return nullptr;
    blocks_[sent_ & outgoing_mask_] = block.offset;
  }
  const bool is_pooled = block.lender == Lender::nobody;  // It comes back with its place in the ring.
  reserved_ =
      !is_pooled && shuttles_held_ != 0 ? held_[--shuttles_held_] : &outgoing_[sent_++ & outgoing_mask_];
  reserved_block_ = block;
  set_room_is_remote(is_pooled);
  std::byte* frame =
      (block.lender == Lender::reader ? peer_segment_ : commons_.segment.mapping()).data() + block.offset;
  prefetch_for_writing(frame);  // The header's line is only partly written, so it has to be fetched.
  if (is_pooled) prepare_for_next(size_class, size);
  return frame;
}

void ShmConnection::commit(Delivery /*delivery*/) noexcept {
  // Written only now: the reader is polling this line, and would take it back while we fill the block.
  if (reserved_size_ > Slot::capacity) store(reserved_->content.data(), reserved_block_);
  // Pairs with the acquire in is_awaited().
  reserved_->stamp.store(next_number_ << Slot::size_bits | reserved_size_, std::memory_order_release);
  next_number_ += 2;
  // There is no fence here. A peer that falls asleep at this very moment looks again after a nap.
  if (outgoing_header_->dormant.load(std::memory_order_relaxed) != 0 ||
      peer_header_->sleep.load(std::memory_order_relaxed) != Sleep::awake) [[unlikely]] {
    alert_peer();
  }
}

Segment::Block ShmConnection::take_block(std::size_t size_class) noexcept {
  Segment& segment = commons_.segment;
  const std::size_t size = Segment::block_size(size_class);
  const auto has_had_its_share = [&] {
    if (block_bytes_out_ + size <= usual_block_bytes_per_peer) return false;
    // While there is plenty, the longest eager message need not wait for its reader.
    return block_bytes_out_ >= capabilities().eager_limit || !segment.is_half_free(size_class);
  };
  if (has_had_its_share()) block_bytes_out_ >= capabilities().eager_limit ? reclaim() : reclaim_from_all();
  if (has_had_its_share()) return 0;

  const bool is_largest = size_class == Segment::size_classes - 1;
  Segment::Block block = is_largest ? segment.take_new_block(size_class, largest_block_bytes_in_turn) : 0;
  if (block == 0) block = segment.take_free_block(size_class);
  if (block == 0) block = segment.take_new_block(size_class, block_bytes_before_reclaiming);
  if (block == 0) {
    reclaim();
    block = segment.take_free_block(size_class);
  }
  if (block == 0) {
    reclaim_from_all();
    block = segment.take_free_block(size_class);
  }
  if (block == 0) block = segment.take_new_block(size_class);
  if (block != 0) block_bytes_out_ += size;
  return block;
}

void ShmConnection::reclaim() noexcept {
  if (attention_ == Attention::unattached) return;
  // Pairs with the release in deliver(): the reader is done with these slots and their blocks.
  const std::uint32_t consumed = outgoing_header_->consumed.load(std::memory_order_acquire);
  if (consumed - reclaimed_ <= sent_ - reclaimed_) release_blocks_until(consumed);
  send_limit_ = reclaimed_ + outgoing_mask_ + 1;
}

void ShmConnection::reclaim_from_all() noexcept {
  for (const auto& connection : commons_.connections) {
    if (connection->block_bytes_out_ != 0) connection->reclaim();
  }
}

void ShmConnection::release_blocks_until(std::uint32_t frame) noexcept {
  for (; reclaimed_ != frame && block_bytes_out_ != 0; ++reclaimed_) {
    if (const Segment::Block block = std::exchange(blocks_[reclaimed_ & outgoing_mask_], 0)) {
      block_bytes_out_ -= Segment::block_size(Segment::class_of(block));
      commons_.segment.return_block(block);
    }
  }
  reclaimed_ = frame;
}

void ShmConnection::alert_peer() noexcept {
  // Pairs with the exchange in the link's poll(): whoever answers the bell sees the frame.
  if (outgoing_header_->dormant.load(std::memory_order_relaxed) != 0) peer_header_->doorbell.exchange(1);
  if (peer_header_->sleep.load(std::memory_order_relaxed) != Sleep::awake) wake_peer();
}

void ShmConnection::wake_peer() noexcept {
  // If the socket is full or closed, the peer has reason enough to wake.
  if (peer_header_->sleep.exchange(Sleep::awake) == Sleep::awake || send_note({Note::Kind::wake, 0})) return;
  if (errno != ENOMEM && errno != ENOBUFS) return;
  // It would sleep for good. A hang-up needs no memory, and wakes both ends.
  failed_wake_ = errno;
  ::shutdown(socket_.get(), SHUT_RDWR);
}

inline void ShmConnection::deliver_from_shuttle(const Slot& shuttle) {
  const std::size_t size = size_in(shuttle);
  if (shuttles_held_ == held_.size() || (shuttles_held_ != 0 && held_[0] == &shuttle)) [[unlikely]] {
    end({Errc::bad_frame, "a frame in shared memory is out of turn"});
    return;
  }
  // With a copy, the shuttle is free for a reply that the frame itself brings about.
  const std::array content = shuttle.content;
  held_[shuttles_held_++] = const_cast<Slot*>(&shuttle);
  size <= Slot::capacity ? receiver_->on_frame({content.data(), size})
                         : deliver_from_block(load<BlockPlace>(content.data()), size);
  prefetch_for_writing(&shuttle);  // The peer's polling may have taken a copy meanwhile.
}

// A frame's slot, header and data would miss the cache in turn. In a stream they come while the last is
// copied.
void ShmConnection::fetch_coming_block() const noexcept {
  const Slot& next = incoming_[(received_ + 1) & incoming_mask_];
  if (!is_awaited(next) || size_in(next) <= Slot::capacity) return;
  const auto block = load<BlockPlace>(next.content.data());
  const Mapping& segment = segment_of(block);
  if (!fits(block.offset, bytes_read_ahead, segment.size())) return;
  for (std::size_t at = 0; at < bytes_read_ahead; at += cache_line)
    __builtin_prefetch(segment.data() + block.offset + at);
  __builtin_prefetch(&incoming_[(received_ + 2) & incoming_mask_]);
}

inline void ShmConnection::deliver_from_ring(const Slot& slot) {
  if (const std::size_t size = size_in(slot); size <= Slot::capacity) {
    __builtin_prefetch(&incoming_[(received_ + slots_read_ahead) & incoming_mask_]);
    receiver_->on_frame({slot.content.data(), size});
  } else {
    fetch_coming_block();
    deliver_from_block(load<BlockPlace>(slot.content.data()), size);
  }
  if (!has_ended()) [[likely]]
    incoming_header_->consumed.store(++received_, std::memory_order_release);
}

void ShmConnection::deliver_from_block(BlockPlace block, std::size_t size) {
  const Mapping& segment = segment_of(block);
  const std::size_t size_class = Segment::class_for(size);
  if (size > Segment::max_frame || !fits(block.offset, Segment::room_in(size_class), segment.size()))
      [[unlikely]] {
    end({Errc::bad_frame, "a frame lies outside the shared memory"});
    return;
  }
  const Bytes frame(segment.data() + block.offset, size);
  // Overlaps the misses on the payload with the one on its header. A long copy is better left alone.
  const std::size_t ahead = size > longest_prefetched_frame ? 0 : std::min(size, prefetched_bytes);
  for (std::size_t at = aligned_header; at < ahead; at += cache_line) __builtin_prefetch(&frame[at]);
  receiver_->on_frame(frame);
  if (block.lender != Lender::nobody && !shuttle_blocks_.keep(block, size_class)) [[unlikely]]
    end({Errc::bad_frame, "the peer has lent too much shared memory"});
}

void ShmConnection::deliver(const Slot* slot, std::uint32_t most_frames) {
  do {
    awaited_number_ += 2;
    slot == shuttles_[0] || slot == shuttles_[1] ? deliver_from_shuttle(*slot) : deliver_from_ring(*slot);
  } while (--most_frames != 0 && (slot = next_slot()) != nullptr);
  if (peer_header_->sleep.load(std::memory_order_relaxed) == Sleep::until_frames_or_room && !has_ended())
      [[unlikely]] {
    wake_peer();
  }
}

bool ShmConnection::age() noexcept {
  const bool quiet =
      std::exchange(awaited_at_last_look_, awaited_number_) == awaited_number_ && !has_frames();
  // A ring fades for one period, in which a writer that had not yet seen the flag is still noticed.
  attention_ = !quiet                            ? Attention::polled
               : attention_ == Attention::polled ? Attention::fading
                                                 : Attention::dormant;
  const std::uint32_t dormant = quiet ? 1 : 0;
  if (incoming_header_->dormant.load(std::memory_order_relaxed) != dormant)
    incoming_header_->dormant.store(dormant);
  return attention_ != Attention::dormant;
}

bool ShmConnection::rouse() noexcept {
  if (attention_ != Attention::dormant || !has_frames()) return false;
  attention_ = Attention::polled;
  incoming_header_->dormant.store(0, std::memory_order_relaxed);
  return true;
}

bool ShmConnection::copy_from(std::uint64_t address, MutableBytes to) noexcept {
  // Asked afterwards: a peer that dropped us meanwhile may have put its buffer to another use.
  return copy_all(::process_vm_readv, peer_, address, to, may_read_) && !is_abandoned();
}

bool ShmConnection::copy_to(std::uint64_t address, Bytes from) noexcept {
  const MutableBytes source(const_cast<std::byte*>(from.data()), from.size());
  if (attention_ == Attention::unattached) return false;
  // Each side raises its flag and then reads the other's, here and in drop(), so at least one gives way.
  incoming_header_->placing.store(1);
  const bool copied = !is_abandoned() && copy_all(::process_vm_writev, peer_, address, source, may_write_);
  incoming_header_->placing.store(0);
  return copied;
}

// Only a peer that is stopped in mid-copy, or lies, outlasts the limit.
void ShmConnection::await_placing() const noexcept {
  constexpr int most_milliseconds = 5000;
  pollfd death{.fd = peer_process_.get(), .events = POLLIN};
  for (int waited = 0; waited < most_milliseconds && outgoing_header_->placing.load() != 0; ++waited) {
    if (peer_is_gone_ || ::poll(&death, 1, 1) > 0) return;
  }
}

bool ShmConnection::share(std::uint64_t name, const Fd& memory) noexcept {
  return send_note({Note::Kind::memory, name}, memory.get());
}

// The peer reads its ring to the end when it sees this, and then closes its side.
void ShmConnection::close() noexcept {
  closing_ = true;
  ::shutdown(socket_.get(), SHUT_WR);
}

void ShmConnection::drop() noexcept {
  if (has_ended()) return;
  if (attention_ != Attention::unattached) incoming_header_->abandoned.store(1);
  await_placing();
  commons_.poller.forget(socket_.get());
  ::shutdown(socket_.get(), SHUT_RDWR);  // A forked child may hold the socket too.
  socket_.reset();
  incoming_ = &no_slot;
  shuttles_.fill(&no_slot);
  incoming_mask_ = received_ = 0;
  commons_.has_ended_connections = true;
}

void ShmConnection::on_ready(int fd) {
  const bool exited = fd == peer_process_.get() && is_readable(fd);
  if (exited) {
    peer_is_gone_ = true;
    commons_.poller.forget(fd);
  }
  Result<> alive = read_notes();
  if (alive && exited) alive = fail(Errc::peer_closed, "its process has ended");
  if (alive || has_ended()) return;

  // A peer that closes shuts only its half, and goes on reading.
  if (!closing_ && failed_wake_ == 0 && is_shut_both_ways(socket_.get())) peer_is_gone_ = true;
  if (const Slot* slot = next_slot()) deliver(slot, most_waiting());
  end(alive.error());
}

Result<> ShmConnection::read_notes() {
  while (!has_ended()) {
    Note note{};
    Fd passenger;
    const ssize_t count =
        receive_with_fd(socket_.get(), std::as_writable_bytes(std::span(&note, 1)), passenger);
    if (count < 0 && would_block()) break;
    if (count < 0 && errno == ENOMEM) return fail_errno("reading the shared-memory link's socket");
    if (count <= 0 && (errno = failed_wake_) != 0) return fail_errno("waking it");
    if (count <= 0) return fail(Errc::peer_closed, "its end of the shared-memory link has closed");
    if (count != sizeof note) return fail(Errc::bad_frame, "a note on the shared-memory link is cut short");

    if (note.kind == Note::Kind::wake) break;  // Any further note keeps the socket readable.
    if (note.kind == Note::Kind::memory) {
      receiver_->on_memory(note.value, std::move(passenger));
    } else if (auto attached = attach(passenger, std::bit_cast<RingPlace>(note.value)); !attached) {
      return attached;
    }
  }
  return {};
}

Result<> ShmConnection::attach(const Fd& memory, RingPlace ring) {
  if (!memory) return fail(Errc::system, "no descriptor is left for its shared memory (raise `ulimit -n`)");
  auto mapping = Mapping::of(memory);
  if (!mapping) return Failure(mapping.error());
  if (attention_ != Attention::unattached || !std::has_single_bit(ring.slots) || ring.offset % apart != 0 ||
      !fits(ring.offset, ring.size(), mapping->size())) {
    return fail(Errc::bad_frame, "the peer's ring is not where it can be");
  }
  peer_segment_ = std::move(*mapping);
  peer_header_ = peer_segment_.at<SegmentHeader>(0);
  incoming_header_ = peer_segment_.at<RingHeader>(ring.offset);
  incoming_ = peer_segment_.at<Slot>(ring.offset + sizeof(RingHeader));
  incoming_mask_ = ring.slots - 1;
  shuttles_ = {&outgoing_header_->shuttle, &incoming_header_->shuttle};
  held_[shuttles_held_++] = &outgoing_header_->shuttle;
  attention_ = Attention::polled;
  commons_.polled.push_back(this);
  return {};
}

bool ShmConnection::send_note(Note note, int passenger) noexcept {
  return send_with_fd(socket_.get(), bytes_of(note), passenger) == sizeof note;
}

void ShmConnection::end(Error cause) {
  if (has_ended()) return;
  drop();
  receiver_->on_end(std::move(cause));
}

}  // namespace weft::link::shm
