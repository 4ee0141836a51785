#include "mpi/communicator/context.hpp"

#include <atomic>
#include <bit>

#include "base/key.hpp"
#include "mpi/collective/collectives.hpp"
#include "mpi/pt2pt/messages.hpp"

namespace weft::mpi {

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

Context agree_on_context(const Comm& parent, std::span<const int> ranks, int position, int tag) {
  // It has the parent's ranks, so that two groups which use one tag cannot mistake each other's messages.
  const auto side_channel =
      make_ref<Comm>(Context{static_cast<std::uint64_t>(parent.context()) + 2}, parent.group());
  Context context = position == 0 ? fresh_context() : Context{};
  const Data data = Data::of_bytes(&context, sizeof context);

  // A binomial tree: each hears from the position that lacks its highest bit.
  const auto here = static_cast<std::size_t>(position);
  if (here != 0) receive(data, ranks[here - std::bit_floor(here)], tag, *side_channel, {});
  for (std::size_t step = std::bit_ceil(here + 1); here + step < ranks.size(); step *= 2) {
    send(data, ranks[here + step], tag, *side_channel, SendMode::standard);
  }
  return context;
}

}  // namespace weft::mpi
