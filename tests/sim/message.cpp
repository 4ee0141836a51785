#include "sim/message.hpp"

#include <algorithm>
#include <array>

#include "sim/dice.hpp"

namespace weft {

std::ostream& operator<<(std::ostream& out, Errc code) {
  static constexpr std::array names{"ok",          "truncated", "cancelled", "peer_failed", "peer_closed",
                                    "unreachable", "try_again", "bad_frame", "denied",      "invalid",
                                    "no_memory",   "system",    "stale_key", "out_of_range"};
  const auto index = static_cast<std::size_t>(code);
  return index < names.size() ? out << names[index] : out << index;
}

}  // namespace weft

namespace weft::sim {
namespace {

constexpr std::byte untouched{0xEE};

// Runs of `run` bytes, with a gap of the same length after each.
class Striped final : public fabric::Layout {
 public:
  static constexpr std::size_t run = 100;

  static std::size_t place_of(std::size_t offset) noexcept { return offset + offset / run * run; }
  static std::size_t size_within(std::size_t memory) noexcept { return memory - memory / (2 * run) * run; }

  void gather(const std::byte* base, std::size_t offset, MutableBytes to) const noexcept override {
    for_each_run(offset, to.size(), [&](std::size_t place, std::size_t done, std::size_t size) {
      std::memcpy(&to[done], base + place, size);
    });
  }
  void scatter(std::byte* base, std::size_t offset, Bytes from) const noexcept override {
    for_each_run(offset, from.size(), [&](std::size_t place, std::size_t done, std::size_t size) {
      std::memcpy(base + place, &from[done], size);
    });
  }

 private:
  template <class Copy>
  static void for_each_run(std::size_t offset, std::size_t total, const Copy& copy) noexcept {
    for (std::size_t done = 0; done < total;) {
      const std::size_t size = std::min(total - done, run - (offset + done) % run);
      copy(place_of(offset + done), done, size);
      done += size;
    }
  }
};

const Striped striped;

Blob filled(std::size_t size) {
  Blob bytes(size);
  if (size != 0) std::memset(bytes.data(), static_cast<int>(untouched), size);
  return bytes;
}

}  // namespace

Blob payload(std::uint64_t seed, std::size_t size) {
  Blob bytes(size);
  Dice dice(Dice(seed).next());
  std::size_t at = 0;
  for (; at + sizeof seed <= size; at += sizeof seed) store(&bytes[at], dice.next());
  const std::uint64_t rest = dice.next();
  if (at != size) std::memcpy(&bytes[at], &rest, size % sizeof rest);
  return bytes;
}

bool is_payload(Bytes bytes, std::uint64_t seed, std::size_t size) {
  return bytes.size() == size &&
         (size == 0 || std::memcmp(bytes.data(), payload(seed, size).data(), size) == 0);
}

Storage::Storage(Bytes content, Spread spread)
    : spread_(spread),
      memory_(filled(spread == Spread::scattered ? Striped::place_of(content.size()) : content.size())) {
  buffer().write(0, content);
}

fabric::Buffer Storage::buffer() noexcept {
  if (spread_ == Spread::contiguous) return {memory_.data(), memory_.size()};
  return {memory_.data(), Striped::size_within(memory_.size()), &striped};
}

Blob Storage::content() const {
  if (spread_ == Spread::contiguous) return memory_;
  Blob bytes(Striped::size_within(memory_.size()));
  striped.gather(memory_.data(), 0, bytes);
  return bytes;
}

void Storage::release() noexcept {
  if (!memory_.empty()) ::explicit_bzero(memory_.data(), memory_.size());
  memory_ = Blob();
}

Sent::Sent(std::uint64_t seed, std::size_t size, Spread spread)
    : Send{}, id(seed), storage(payload(seed, size), spread) {
  data = storage.buffer();
  on_done = [](Operation& operation) {
    auto& self = static_cast<Sent&>(operation);
    ++self.completions;
    self.storage.release();
  };
}

Received::Received(std::size_t capacity, Spread spread) : Receive{}, storage(filled(capacity), spread) {
  data = storage.buffer();
  on_done = [](Operation& operation) {
    auto& self = static_cast<Received&>(operation);
    ++self.completions;
    self.content = self.storage.content();
    self.storage.release();
  };
}

bool Received::holds(const Sent& sent) const {
  const std::size_t size = std::min(sent.data.size, data.size);
  Blob expected = filled(data.size);
  copy_bytes(expected.data(), payload(sent.id, size).data(), size);
  const fabric::Envelope& envelope = message.envelope;
  return ended(size < sent.data.size ? Errc::truncated : Errc::ok) && message.size == sent.data.size &&
         envelope.context == sent.envelope.context && envelope.tag == sent.envelope.tag &&
         envelope.source == sent.envelope.source &&
         (expected.empty() || std::memcmp(content.data(), expected.data(), expected.size()) == 0);
}

}  // namespace weft::sim
