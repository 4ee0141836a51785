#pragma once

#include "base/rdma_settings.hpp"
#include "link/verbs/calls.hpp"

namespace weft::link::verbs {

/// Only ports of one kind can talk to each other. The earlier is preferred.
enum class Transport : std::uint8_t { infiniband, roce, iwarp };

[[nodiscard]] std::string_view name_of(Transport transport) noexcept;

/// One active port of an open adapter, and what it said of itself then.
struct Port {
  [[nodiscard]] std::string name() const;
  [[nodiscard]] std::uint32_t mtu() const noexcept { return 128U << attributes.active_mtu; }

  const Calls* calls;
  Owned<ibv_context> context;
  std::uint8_t number;
  Transport transport;
  ibv_device_attr device;
  ibv_port_attr attributes;
};

/// Of the ports that the settings allow, the fastest; and of equals, the nearest to this thread's CPUs.
/// Threads on different CPUs spread over adapters that are still equal.
[[nodiscard]] Result<Port> choose_port(const Calls& calls, const RdmaSettings& settings);

/// The entry with the index that is wanted, or else the one most likely to be routed.
[[nodiscard]] Result<ibv_gid_entry> choose_gid(const Port& port, std::optional<std::uint8_t> wanted);
/// Tables change under a running program, as interfaces come and go.
[[nodiscard]] bool is_current(const Port& port, const ibv_gid_entry& entry) noexcept;

[[nodiscard]] Result<std::uint16_t> index_of_partition(const Port& port, std::optional<std::uint16_t> key);

}  // namespace weft::link::verbs
