#include "link/verbs/adapter.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "link/verbs/wire.hpp"

namespace weft::link::verbs {
namespace {

// A link that cannot lock this much fits itself and a peer or two into the 64 KiB that older systems allow.
constexpr std::size_t ample_memory = 1 * mib;
constexpr std::uint32_t least_depth = 2;

std::uint32_t at_most(int device_limit, std::uint32_t wanted) noexcept {
  return std::min<std::uint32_t>(std::max(device_limit, 0), wanted);
}

}  // namespace

Result<std::unique_ptr<Adapter>> Adapter::open(const Options& options) {
  Result<Port> port =
      (options.calls != nullptr ? Result<const Calls*>(options.calls) : system_calls())
          .and_then([&](const Calls* calls) { return choose_port(*calls, options.settings); });
  if (!port) return Failure(port.error());
  auto domain = own(port->calls->alloc_pd(port->context.get()), port->calls->dealloc_pd);
  if (!domain) return fail_call("making a protection domain on " + port->name());
  std::unique_ptr<Adapter> adapter(new Adapter(options, std::move(*port), std::move(domain)));
  return adapter->fit().map([&] { return std::move(adapter); });
}

Adapter::Adapter(const Options& given, Port chosen, Owned<ibv_pd> domain)
    : options(given), port(std::move(chosen)), memory(calls(), std::move(domain), options.log, counters) {}

Result<> Adapter::fit() {
  const bool is_ample = memory.allocate(ample_memory, landing_access()).has_value();
  const std::uint32_t payload = is_ample ? 8 * kib : 1 * kib;
  // Half of a completion queue for each direction.
  const std::uint32_t deepest =
      at_most(std::min(port.device.max_qp_wr, port.device.max_cqe / 2), is_ample ? 4096 : 16);
  if (deepest < least_depth + spare_receives || port.attributes.max_msg_sz < payload + slot_margin)
    return fail(Errc::system, port.name() + " has queues or messages that are too small");

  sizes.slot = payload + slot_margin;
  sizes.send_depth = std::clamp(options.most_send_depth, least_depth, deepest);
  sizes.largest_window = std::clamp(options.most_receive_depth, least_depth, deepest - spare_receives);
  sizes.first_window = std::min(sizes.largest_window, is_ample ? 8U : 4U);
  sizes.inline_size = options.most_inline;
  const int read_depth =
      std::min({port.device.max_qp_rd_atom, port.device.max_qp_init_rd_atom, UINT8_MAX - 1});
  limits = {.mtu = std::min({port.mtu(), options.settings.mtu.value_or(payload), payload}),
            .largest_message = sizes.slot,
            .largest_transfer = std::min<std::uint32_t>(port.attributes.max_msg_sz, 1024 * mib),
            .read_depth = at_most(read_depth, options.most_read_depth)};

  return index_of_partition(port, options.settings.partition_key)
      .map([&](std::uint16_t index) { partition_index = index; })
      .and_then([&] { return choose_gid(port, options.settings.gid_index); })
      .map([&](const ibv_gid_entry& entry) { gid = entry; })
      .and_then([&] { return memory.allocate(4 * payload, IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ); })
      .map([&](Slab table) { directory.emplace(memory, std::move(table), has_atomics()); });
}

bool Adapter::has_atomics() const noexcept {
  const ibv_atomic_cap scope = port.device.atomic_cap;
  return limits.read_depth != 0 &&
         (scope == IBV_ATOMIC_GLOB || (scope == IBV_ATOMIC_HCA && options.only_the_adapter_updates));
}

Capabilities Adapter::capabilities(std::uint32_t eager_credit) const noexcept {
  const bool reads = limits.read_depth != 0;  // A put begins with a read too, of the peer's directory.
  return {.max_frame = static_cast<std::uint32_t>(sizes.slot - sizeof(Header) - sizeof(BodyNotice)),
          .max_body = 1024 * mib,
          .eager_limit = 32 * kib,
          .eager_credit = eager_credit,
          .native_put = reads,
          .native_get = reads,
          .native_atomics = has_atomics()};
}

std::string Adapter::describe() const {
  return fmt::format("{}, {}, MTU {}, GID index {}, {} reads in flight, {} receive queue, {} atomics",
                     port.name(), name_of(port.transport), limits.mtu, gid.gid_index, limits.read_depth,
                     port.device.max_srq > 0 ? "shared" : "no shared", has_atomics() ? "native" : "emulated");
}

Result<> Adapter::refresh_address() {
  if (port.transport == Transport::infiniband) {
    ibv_port_attr now{};
    if (const int problem = calls().query_port(port.context.get(), port.number, &now))
      return fail_call("querying the port", problem);
    lid = now.lid;
  }
  const Result<std::uint16_t> partition = index_of_partition(port, options.settings.partition_key);
  if (!partition) return Failure(partition.error());
  partition_index = *partition;
  if (is_current(port, gid)) return {};
  return choose_gid(port, options.settings.gid_index).map([&](const ibv_gid_entry& entry) { gid = entry; });
}

}  // namespace weft::link::verbs
