#include "mpi/communicator/context.hpp"

#include <atomic>
#include <bit>

#include "base/key.hpp"
#include "mpi/collective/collectives.hpp"
#include "mpi/communicator/side_channel.hpp"

namespace weft::mpi {
namespace {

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
  constexpr std::uint64_t never_predefined = std::uint64_t{1} << 63;
  static std::atomic<std::uint64_t> next{make_random<std::uint64_t>()};
  return Context{next.fetch_add(1, std::memory_order_relaxed) * context_stride | never_predefined};
}

Context agree_on_context(Comm& parent) {
  Context context = parent.rank() == 0 ? fresh_context() : Context{};
  broadcast(Data::of_bytes(&context, sizeof context), 0, parent);
  return context;
}

Context agree_on_context(const Comm& parent, const Group& group, int tag) {
  return pass_down(SideChannel(parent, Channel::creation, tag), group);
}

Context agree_on_context(const Group& group, std::string_view tag) {
  return pass_down(SideChannel(Channel::creation, tag), group);
}

}  // namespace weft::mpi
