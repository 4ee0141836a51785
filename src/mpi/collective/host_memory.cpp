#include "mpi/collective/host_memory.hpp"

#include <algorithm>

#include "base/shared_memory.hpp"
#include "mpi/collective/call.hpp"

namespace weft::mpi::collective {
namespace {

using Adopt = FunctionRef<bool(const Fd&)>;

// Each flag says whether all is well so far. The last one tells every member the same.
Task hand_out(Call& call, std::uint64_t name, std::size_t size, Adopt adopt, bool& all_have_it) {
  const Team host = call.plan().host();
  const auto peer_of = [&](int member) { return call.comm().peers()[host.rank_of(member)]; };
  const Data flags = call.scratch(host.size);
  const Data own_flag = flags.slice(0, 1);

  if (host.self == 0) {
    const Fd memory = create_shared_memory("weft", size).value_or(Fd());
    const bool has_it = memory && adopt(memory);
    flags.base[0] = std::byte{has_it};
    for (int member = 1; member < host.size; ++member) {
      flags.base[member] =
          std::byte{has_it && engine().share_memory(call.entry(), peer_of(member), name, memory)};
      call.send(host, member, flags.slice(member, 1));
    }
    co_await call.transfers();
    for (int member = 1; member < host.size; ++member) call.receive(host, member, flags.slice(member, 1));
    co_await call.transfers();
    flags.base[0] = *std::min_element(flags.base, flags.base + host.size);
    for (int member = 1; member < host.size; ++member) call.send(host, member, own_flag);
  } else {
    call.receive(host, 0, own_flag);
    co_await call.transfers();
    if (flags.base[0] != std::byte{0}) {
      std::optional<Fd> memory;
      engine().wait(call.entry(), [&] {
        if (!memory) memory = engine().take_shared_memory(peer_of(0), name);
        return memory || engine().ended_among(peer_of(0)) != fabric::no_peer;
      });
      flags.base[0] = std::byte{memory && *memory && adopt(*memory)};
    }
    call.send(host, 0, own_flag);
    co_await call.transfers();
    call.receive(host, 0, own_flag);
  }
  co_await call.transfers();
  all_have_it = flags.base[0] != std::byte{0};
}

}  // namespace

bool share_on_host(Call& call, SharedUse use, std::size_t size, Adopt adopt) {
  const auto name = static_cast<std::uint64_t>(call.comm().context()) + static_cast<std::uint64_t>(use);
  bool all_have_it = false;
  call.run(hand_out(call, name, size, adopt, all_have_it));
  return all_have_it;
}

}  // namespace weft::mpi::collective
