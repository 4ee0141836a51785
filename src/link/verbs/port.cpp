#include "link/verbs/port.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <netinet/in.h>
#include <sched.h>
#include <unistd.h>

#include <array>
#include <bit>
#include <cstring>
#include <span>
#include <tuple>

#include "base/fd.hpp"
#include "base/text.hpp"

namespace weft::link::verbs {
namespace {

// In units of 0.5 Gb/s. Both fields have one bit set.
int rate_of(const ibv_port_attr& port) noexcept {
  constexpr std::array lanes{1, 4, 8, 12, 2, 1, 1, 1, 1};
  constexpr std::array speeds{5, 10, 20, 20, 28, 50, 100, 200, 400};
  return lanes[std::countr_zero(port.active_width)] * speeds[std::countr_zero(port.active_speed)];
}

// How many of this thread's CPUs are on the adapter's side of the machine.
int nearness_of(const ibv_device& device) {
  const std::string path = fmt::format("{}/device/local_cpulist", device.ibdev_path);
  const Fd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::array<char, 4096> text;
  const ssize_t size = file ? ::read(file.get(), text.data(), text.size()) : 0;
  cpu_set_t ours;
  if (size <= 0 || ::sched_getaffinity(0, sizeof ours, &ours) != 0) return 0;
  int count = 0;
  for (const std::string_view range : split(split({text.data(), text.data() + size}, '\n').front(), ',')) {
    const std::vector<std::string_view> ends = split(range, '-');
    const int last = std::min(to_number(ends.back()).value_or(-1), CPU_SETSIZE - 1);
    for (int cpu = to_number(ends.front()).value_or(0); cpu <= last; ++cpu) count += CPU_ISSET(cpu, &ours);
  }
  return count;
}

auto merit_of(const Port& port) {
  return std::tuple(rate_of(port.attributes), -static_cast<int>(port.transport),
                    nearness_of(*port.context->device));
}

// Threads that are bound side by side get consecutive numbers, and one that is not bound gets zero.
std::size_t place_of_this_thread() noexcept {
  cpu_set_t ours;
  if (::sched_getaffinity(0, sizeof ours, &ours) != 0) return 0;
  int lowest = 0;
  while (!CPU_ISSET(lowest, &ours)) ++lowest;
  return lowest / CPU_COUNT(&ours);
}

bool allows(const RdmaSettings& settings, std::string_view name, std::optional<std::uint8_t> port) {
  return settings.devices.empty() || std::ranges::any_of(settings.devices, [&](const auto& device) {
           return device.name == name && (!port || !device.port || port == device.port);
         });
}

// Port 1 of a device that has not been asked about any yet.
Result<Port> open(const Calls& calls, ibv_device& device) {
  if (device.transport_type != IBV_TRANSPORT_IB && device.transport_type != IBV_TRANSPORT_IWARP)
    return fail(Errc::unreachable, "it has no reliable connections");
  Port port{.calls = &calls, .context = own(calls.open_device(&device), calls.close_device), .number = 1};
  if (!port.context) return fail_call("opening it");
  if (const int problem = calls.query_device(port.context.get(), &port.device))
    return fail_call("querying it", problem);
  return port;
}

Result<> look_at(Port& port, std::uint8_t number, const RdmaSettings& settings) {
  port.number = number;
  port.attributes = {};
  if (const int problem = port.calls->query_port(port.context.get(), number, &port.attributes))
    return fail_call("querying it", problem);
  if (port.attributes.state != IBV_PORT_ACTIVE) return fail(Errc::unreachable, "it is not active");
  port.transport = port.context->device->transport_type == IBV_TRANSPORT_IWARP ? Transport::iwarp
                   : port.attributes.link_layer == IBV_LINK_LAYER_ETHERNET     ? Transport::roce
                                                                               : Transport::infiniband;
  return choose_gid(port, settings.gid_index).map([](const ibv_gid_entry& /*entry*/) {});
}

// Leaves `port` at the device's fastest.
bool find_fastest(Port& port, const RdmaSettings& settings, std::vector<std::string>& objections) {
  std::optional<std::tuple<std::uint8_t, Transport, ibv_port_attr>> best;
  for (int number = 1; number <= port.device.phys_port_cnt; ++number) {
    if (!allows(settings, port.context->device->name, number)) continue;
    if (const Result<> usable = look_at(port, number, settings); !usable) {
      objections.push_back(fmt::format("{}: {}", port.name(), usable.error().message));
    } else if (!best || rate_of(port.attributes) > rate_of(std::get<ibv_port_attr>(*best))) {
      best = {port.number, port.transport, port.attributes};
    }
  }
  if (best) std::tie(port.number, port.transport, port.attributes) = *best;
  return best.has_value();
}

std::optional<ibv_gid_entry> gid_at(const Port& port, std::uint32_t index) noexcept {
  ibv_gid_entry entry{};
  const int problem = port.calls->query_gid(port.context.get(), port.number, index, &entry, 0, sizeof entry);
  return problem == 0 ? std::optional(entry) : std::nullopt;
}

int merit_of(const ibv_gid_entry& entry) noexcept {
  const auto address = std::bit_cast<in6_addr>(entry.gid);
  const int reach = IN6_IS_ADDR_V4MAPPED(&address) ? 2 : IN6_IS_ADDR_LINKLOCAL(&address) ? 0 : 1;
  const bool is_routed = entry.gid_type == IBV_GID_TYPE_ROCE_V2;
  return is_routed && reach != 0 ? 6 + reach : 2 * reach + (is_routed ? 1 : 0);
}

}  // namespace

std::string_view name_of(Transport transport) noexcept {
  return transport == Transport::infiniband ? "InfiniBand" : transport == Transport::roce ? "RoCE" : "iWARP";
}

std::string Port::name() const { return fmt::format("{}:{}", context->device->name, number); }

Result<Port> choose_port(const Calls& calls, const RdmaSettings& settings) {
  int count = 0;
  const auto devices = own(calls.get_device_list(&count), calls.free_device_list);
  if (!devices || count == 0) {
    return fail(Errc::unreachable,
                "libibverbs finds no device that it can use. Is its provider installed (ibverbs-providers), "
                "and is /dev/infiniband there?");
  }
  std::vector<Port> best;
  std::vector<std::string> objections;
  std::vector<std::string_view> names;
  for (ibv_device* device : std::span(devices.get(), count)) {
    if (!allows(settings, names.emplace_back(device->name), std::nullopt)) continue;
    Result<Port> port = open(calls, *device);
    if (!port) {
      objections.push_back(fmt::format("{}: {}", device->name, port.error().message));
    } else if (find_fastest(*port, settings, objections)) {
      if (!best.empty() && merit_of(*port) > merit_of(best.front())) best.clear();
      if (best.empty() || merit_of(*port) == merit_of(best.front())) best.push_back(std::move(*port));
    }
  }
  if (!best.empty()) return std::move(best[place_of_this_thread() % best.size()]);
  if (objections.empty()) {
    return fail(Errc::invalid, fmt::format("WEFT_DEVICES names no port of this host, whose devices are: {}",
                                           fmt::join(names, ", ")));
  }
  return fail(settings.devices.empty() && !settings.gid_index ? Errc::unreachable : Errc::invalid,
              fmt::format("no RDMA port can be used ({})", fmt::join(objections, "; ")));
}

Result<ibv_gid_entry> choose_gid(const Port& port, std::optional<std::uint8_t> wanted) {
  if (port.transport == Transport::iwarp) wanted.reset();
  if (wanted) {
    if (const auto entry = gid_at(port, *wanted)) return *entry;
    return fail(Errc::invalid, fmt::format("it has no GID at WEFT_GID_INDEX={}", *wanted));
  }
  std::optional<ibv_gid_entry> best;
  const int count = port.transport == Transport::roce ? std::min(port.attributes.gid_tbl_len, 256) : 1;
  for (int index = 0; index < count; ++index) {
    const auto entry = gid_at(port, index);
    if (entry && (!best || merit_of(*entry) > merit_of(*best))) best = entry;
  }
  if (best) return *best;
  return fail(Errc::unreachable, "it has no GID in this network namespace");
}

bool is_current(const Port& port, const ibv_gid_entry& entry) noexcept {
  const auto now = gid_at(port, entry.gid_index);
  return now && now->gid_type == entry.gid_type && std::ranges::equal(now->gid.raw, entry.gid.raw);
}

Result<std::uint16_t> index_of_partition(const Port& port, std::optional<std::uint16_t> key) {
  constexpr std::uint16_t without_membership = 0x7fff;
  if (!key || port.transport == Transport::iwarp) return 0;
  std::optional<std::uint16_t> limited;  // The last resort, since two limited members cannot talk.
  for (std::uint16_t index = 0; index < port.attributes.pkey_tbl_len; ++index) {
    __be16 found = 0;
    if (port.calls->query_pkey(port.context.get(), port.number, index, &found) != 0 ||
        ((ntohs(found) ^ *key) & without_membership) != 0) {
      continue;
    }
    if (ntohs(found) > without_membership) return index;
    limited = limited.value_or(index);
  }
  if (limited) return *limited;
  return fail(Errc::invalid,
              fmt::format("{} is not in the partition of WEFT_PARTITION_KEY={:#x}", port.name(), *key));
}

}  // namespace weft::link::verbs
