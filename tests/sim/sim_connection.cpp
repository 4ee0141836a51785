#include "sim/sim_connection.hpp"

#include <fcntl.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

namespace weft::sim {
namespace {

// A real link would corrupt memory or lose data here, with no word.
void require(bool kept, const char* rule) noexcept {
  if (kept) return;
  std::fprintf(stderr, "the simulated link was misused: %s\n", rule);
  std::abort();
}

bool has_body(const Wire::Item& item) noexcept { return !item.body.empty(); }

}  // namespace

bool SimConnection::is_full() noexcept {
  require(receiver_ != nullptr && !route_.out->is_shut, "send only while the connection is open");
  require(reserved_.empty(), "commit what is reserved");
  if (route_.out->items.size() >= network_.weather.room) return true;
  ++network_.events;
  return network_.dice.percent(network_.weather.refusal_percent);
}

std::byte* SimConnection::reserve(std::size_t size) noexcept {
  require(size >= 1 && size <= capabilities().max_frame, "a frame has 1 to max_frame bytes");
  if (is_full()) return nullptr;
  reserved_.assign(size, std::byte{0xCD});
  return reserved_.data();
}

void SimConnection::commit(link::Delivery delivery) noexcept {
  require(!reserved_.empty(), "reserve before committing");
  put({.frame = std::exchange(reserved_, {})});
  if (delivery == link::Delivery::now) flush();
}

void SimConnection::put(Wire::Item item) {
  if (network_.tap && !item.memory) network_.tap(route_.self, route_.remote, item.frame);
  network_.traffic.in_frames += item.frame.size();
  item.due = network_.after_a_delay();
  route_.out->items.push_back(std::move(item));
  ++route_.out->gathered;
}

void SimConnection::flush() noexcept {
  if (std::exchange(route_.out->gathered, 0) != 0) network_.nudge(route_.remote);
}

bool SimConnection::send_body(Bytes frame, Bytes body) noexcept {
  if (capabilities().max_body == 0) return false;
  require(!body.empty() && body.size() <= capabilities().max_body, "a body has 1 to max_body bytes");
  if (holds_body() || is_full()) return false;
  put({.frame = {frame.begin(), frame.end()}, .body = body});
  flush();
  return true;
}

bool SimConnection::holds_body() const noexcept { return std::ranges::any_of(route_.out->items, has_body); }

bool SimConnection::copy_bodies(Bytes memory) noexcept {
  require(capabilities().loose_bodies, "copy bodies only if the capabilities offer it");
  for (Wire::Item& item : route_.out->items) {
    if (has_body(item) && item.body.data() >= memory.data() &&
        item.body.data() < memory.data() + memory.size())
      item.body = item.copy = Blob(item.body.begin(), item.body.end());
  }
  return true;
}

std::size_t SimConnection::allow_copy(std::uint64_t address, std::size_t size,
                                      std::size_t& allowance) const noexcept {
  require(!has_ended(), "copy only while the connection lasts");
  if (!capabilities().direct_copy || route_.in->is_dropped || address == 0 || address >= bad_address)
    return 0;
  const std::size_t allowed = std::min(size, allowance);
  allowance -= allowed;
  return allowed;
}

bool SimConnection::copy_from(std::uint64_t address, MutableBytes to) noexcept {
  const std::size_t size = allow_copy(address, to.size(), network_.weather.readable_bytes);
  copy_bytes(to.data(), std::bit_cast<const std::byte*>(address), size);
  network_.traffic.read_directly += size;
  return size == to.size();
}

bool SimConnection::copy_to(std::uint64_t address, Bytes from) noexcept {
  const std::size_t size = allow_copy(address, from.size(), network_.weather.writable_bytes);
  copy_bytes(std::bit_cast<std::byte*>(address), from.data(), size);
  network_.traffic.written_directly += size;
  return size == from.size();
}

bool SimConnection::start_native(const link::NativeAccess& access) noexcept {
  using Kind = link::NativeAccess::Kind;
  const link::Capabilities& can = capabilities();
  const bool is_atomic = access.kind != Kind::put && access.kind != Kind::get;
  require(is_atomic                  ? can.native_atomics
          : access.kind == Kind::put ? can.native_put
                                     : can.native_get,
          "start only what the capabilities offer");
  require(!is_atomic || (access.size == 8 && access.offset % 8 == 0),
          "a native atomic is on an aligned word");
  if (is_full() || natives_.size() >= network_.weather.room) return false;
  natives_.start(access);
  return true;
}

bool SimConnection::share(std::uint64_t name, const Fd& memory) noexcept {
  if (!capabilities().shares_memory) return false;
  put({.memory = Fd(::fcntl(memory.get(), F_DUPFD_CLOEXEC, 0)), .name = name});
  flush();
  return true;
}

void SimConnection::close() noexcept {
  flush();
  route_.out->is_shut = true;
  network_.nudge(route_.remote);
}

void SimConnection::drop() noexcept {
  if (has_ended()) return;
  Wire& out = *route_.out;
  const auto before_a_body = std::ranges::find_if(out.items, has_body) - out.items.begin();
  const std::size_t may_arrive = std::min<std::size_t>(before_a_body, out.items.size() - out.gathered);
  out.items.resize(network_.dice.below(may_arrive + 1));
  out.gathered = 0;
  out.is_shut = out.is_dropped = true;
  network_.nudge(route_.remote);
}

bool SimConnection::deliver() {
  const Wire& in = *route_.in;
  bool active = false;
  if (!has_ended() && !in.is_dropped) natives_.take_effect();
  for (; !has_ended() && natives_.has_outcome(); active = true) receiver_->on_native_done(natives_.finish());
  for (; !has_ended() && in.items.size() > in.gathered; active = true) {
    ++network_.events;
    if (in.items.front().due > network_.clock.now()) return active;
    deliver_first();
    network_.nudge(route_.remote);
  }
  const bool owes_data = route_.out->is_shut && !route_.out->items.empty() && !in.is_dropped;
  if (has_ended() || !in.is_shut || owes_data) return active;
  drop();
  receiver_->on_end({Errc::peer_closed, "its end of the simulated link has closed"});
  return true;
}

// A body takes two turns, so that things can happen while it is under way.
void SimConnection::deliver_first() {
  std::deque<Wire::Item>& items = route_.in->items;
  if (has_body(items.front()) && !landing_) {
    items.front().due = network_.after_a_delay();
    landing_ = receiver_->on_body(items.front().frame, items.front().body.size());
    require(*landing_ != nullptr || has_ended() || capabilities().loose_bodies,
            "drop the connection to refuse a body");
    return;
  }
  Wire::Item item = std::move(items.front());
  items.pop_front();
  if (item.memory) {
    receiver_->on_memory(item.name, std::move(item.memory));
  } else if (has_body(item)) {
    if (std::byte* place = std::exchange(landing_, std::nullopt).value_or(nullptr))
      std::ranges::copy(item.body, place);
    network_.traffic.in_bodies += item.body.size();
    receiver_->on_body_landed();
  } else {
    receiver_->on_frame(item.frame);
  }
}

}  // namespace weft::sim
