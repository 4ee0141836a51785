#include "ofi/addressing/shared_table.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <atomic>
#include <numeric>

#include "base/key.hpp"
#include "base/unix_socket.hpp"

namespace weft::ofi {

// The memory holds the number of slots that are taken, then the addresses, then the slots.
struct SharedTable::Slot {
  Name name;
  std::atomic<std::uint32_t> is_written;
};

namespace {

using Taken = std::atomic<std::uint64_t>;

Fd fetch_memory(const Fd& socket, Duration patience) {
  pollfd request{.fd = socket.get(), .events = POLLIN};
  const timespec limit = to_timespec(patience);
  while (::ppoll(&request, 1, &limit, nullptr) < 0 && errno == EINTR) {
  }
  Fd memory;
  std::byte any{};
  if (same_user_peer(socket.get())) receive_with_fd(socket.get(), {&any, 1}, memory);
  return memory;
}

}  // namespace

int SharedTable::open(std::string_view label, std::size_t capacity, Duration patience) {
  const Key digest = prove({}, std::as_bytes(std::span(label)));
  const std::string name =
      fmt::format("weft/table/{}/{:016x}", ::geteuid(), load<std::uint64_t>(digest.data()));
  if (capacity != 0) {
    if (Result<Fd> listener = listen_unix(name)) {
      listener_ = ListeningSocket(std::move(*listener));
      return create(capacity);
    }
  }
  const Result<Fd> socket = connect_unix(name);
  if (!socket) return socket.error().code == Errc::try_again || capacity != 0 ? -FI_EAGAIN : -FI_ENOENT;
  memory_ = fetch_memory(*socket, patience);
  return memory_ ? map() : -FI_EACCES;
}

int SharedTable::create(std::size_t capacity) {
  if (capacity > UINT32_MAX) return -FI_EINVAL;
  Result<Fd> memory =
      create_shared_memory("weft-addresses", sizeof(Taken) + capacity * (sizeof(fi_addr_t) + sizeof(Slot)));
  if (!memory) return refuse(memory.error());
  memory_ = std::move(*memory);
  if (const int problem = map()) return problem;
  std::iota(addresses(), addresses() + capacity_, 0);
  return 0;
}

int SharedTable::map() {
  Result<Mapping> mapping = Mapping::of(memory_);
  if (!mapping) return refuse(mapping.error());
  if (mapping->size() < sizeof(Taken)) return -FI_EINVAL;
  mapping_ = std::move(*mapping);
  capacity_ = (mapping_.size() - sizeof(Taken)) / (sizeof(fi_addr_t) + sizeof(Slot));
  return 0;
}

Result<> SharedTable::serve(Poller& poller) {
  if (!listener_) return {};
  return poller.watch(listener_.get(), *this).map([&] { poller_ = &poller; });
}

SharedTable::~SharedTable() {
  if (poller_ != nullptr) poller_->forget(listener_.get());
}

void SharedTable::on_ready(int /*fd*/) {
  const Fd caller = listener_.accept().value_or(Fd());
  if (caller && same_user_peer(caller.get())) send_with_fd(caller.get(), bytes_of('.'), memory_.get());
}

fi_addr_t* SharedTable::addresses() const noexcept { return mapping_.at<fi_addr_t>(sizeof(Taken)); }

SharedTable::Slot* SharedTable::slots() const noexcept {
  return mapping_.at<Slot>(sizeof(Taken) + capacity_ * sizeof(fi_addr_t));
}

std::optional<std::size_t> SharedTable::append(const Name& name) noexcept {
  const std::uint64_t index = mapping_.at<Taken>(0)->fetch_add(1);
  if (index >= capacity_) return std::nullopt;
  slots()[index].name = name;
  slots()[index].is_written.store(1, std::memory_order_release);  // Pairs with the acquire in at().
  return index;
}

std::optional<Name> SharedTable::at(std::size_t index) const noexcept {
  const bool is_written = index < capacity_ && slots()[index].is_written.load(std::memory_order_acquire) != 0;
  return is_written ? std::optional(slots()[index].name) : std::nullopt;
}

}  // namespace weft::ofi
