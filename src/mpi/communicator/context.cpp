#include "mpi/communicator/context.hpp"

#include <atomic>
#include <bit>

#include "base/key.hpp"
#include "mpi/communicator/side_channel.hpp"

namespace weft::mpi {
namespace {

Context context_numbered(std::uint64_t number) noexcept {
  constexpr std::uint64_t never_predefined = std::uint64_t{1} << 63;
  return Context{number * context_stride | never_predefined};
}

// SplitMix64's step: every bit of the result depends on every bit of `number`.
std::uint64_t scramble(std::uint64_t number) noexcept {
  number += 0x9E37'79B9'7F4A'7C15;
  number = (number ^ number >> 30) * 0xBF58'476D'1CE4'E5B9;
  number = (number ^ number >> 27) * 0x94D0'49BB'1331'11EB;
  return number ^ number >> 31;
}

// A binomial tree: each hears from the rank that lacks its highest bit.
Context pass_down(const SideChannel& channel, const Group& group) {
  const std::span members = group.members();
  const auto here = static_cast<std::size_t>(group.rank());
  const Context context =
      here == 0 ? fresh_context() : channel.receive_value<Context>(members[here - std::bit_floor(here)]);
  for (std::size_t step = std::bit_ceil(here + 1); here + step < members.size(); step *= 2) {
    channel.send(members[here + step], std::as_bytes(std::span(&context, 1)));
  }
  return context;
}

}  // namespace

Context fresh_context() noexcept {
  static std::atomic<std::uint64_t> next{make_random<std::uint64_t>()};
  return context_numbered(next.fetch_add(1, std::memory_order_relaxed));
}

Context derive_context(Comm& parent) noexcept {
  return context_numbered(
      scramble(static_cast<std::uint64_t>(parent.context()) ^ scramble(parent.next_number())));
}

Context agree_on_context(const Comm& parent, const Group& group, int tag) {
  return pass_down(SideChannel(parent, Channel::creation, tag), group);
}

Context agree_on_context(const Group& group, std::string_view tag) {
  return pass_down(SideChannel(Channel::creation, tag), group);
}

}  // namespace weft::mpi
