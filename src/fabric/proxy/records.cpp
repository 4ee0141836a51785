#include "fabric/proxy/records.hpp"

#include <algorithm>

namespace weft::fabric::proxy {
namespace {

using namespace std::chrono_literals;
using link::verbs::Options;

template <class T>
void put_optional(const std::optional<T>& value, WireWriter& out) {
  out.put<std::uint8_t>(value ? 1 : 0).put(value.value_or(0));
}

template <class T>
std::optional<T> get_optional(WireReader& in) {
  const bool is_set = in.get<std::uint8_t>() != 0;
  const T value = in.get<T>();
  return is_set ? std::optional(value) : std::nullopt;
}

void encode(const Options& options, WireWriter& out) {
  const RdmaSettings& site = options.settings;
  WireWriter devices;
  for (const RdmaSettings::Device& device : site.devices)
    put_optional(device.port, devices.put_text(device.name));
  WireWriter record;
  put_optional(site.mtu, record.put_sized(devices.bytes()));
  put_optional(site.partition_key, record);
  put_optional(site.gid_index, record);
  record.put(site.service_level).put(site.traffic_class).put(site.ack_timeout).put(site.retry_count);
  record.put(options.most_inline).put(options.most_send_depth).put(options.most_receive_depth);
  out.put_sized(record.put(options.most_read_depth).bytes());
}

// The depths need no check, since the adapter fits them to the device.
bool makes_sense(const Options& options) noexcept {
  const RdmaSettings& site = options.settings;
  const std::uint32_t mtu = site.mtu.value_or(cautious_mtu);
  return mtu >= 256 && mtu <= 4096 && std::has_single_bit(mtu) && site.service_level <= 15 &&
         site.ack_timeout >= 1 && site.ack_timeout <= 31 && site.retry_count <= 6 &&
         options.most_inline <= 4096;
}

std::optional<Options> decode_options(WireReader& in) {
  WireReader record(in.get_sized());
  Options options;
  RdmaSettings& site = options.settings;
  for (WireReader devices(record.get_sized()); !devices.at_end();)
    site.devices.push_back({devices.get_text(), get_optional<std::uint8_t>(devices)});
  site.mtu = get_optional<std::uint32_t>(record);
  site.partition_key = get_optional<std::uint16_t>(record);
  site.gid_index = get_optional<std::uint8_t>(record);
  for (std::uint8_t* field : {&site.service_level, &site.traffic_class, &site.ack_timeout, &site.retry_count})
    *field = record.get<std::uint8_t>();
  for (std::uint32_t* field : {&options.most_inline, &options.most_send_depth, &options.most_receive_depth,
                               &options.most_read_depth})
    *field = record.get<std::uint32_t>();
  return record.ok() && makes_sense(options) ? std::optional(options) : std::nullopt;
}

}  // namespace

std::optional<std::uint32_t> mtu_for(std::optional<std::uint32_t> given, const Abilities& client,
                                     const Abilities& proxy) noexcept {
  if (given || (client.follows_port_mtu && proxy.follows_port_mtu)) return given;
  return cautious_mtu;
}

Wishes Wishes::of(const Settings& settings, bool has_launcher) {
  return {settings.links, {.settings = settings.rdma}, settings.host_timeout, has_launcher};
}

std::vector<std::string> host_links_among(const std::vector<std::string>& links) {
  const std::vector<std::string> both{"verbs", "tcp"};
  std::vector<std::string> named = both;
  std::erase_if(named, [&](const std::string& name) { return std::ranges::count(links, name) == 0; });
  return named.empty() ? both : named;
}

void encode(const Abilities& abilities, WireWriter& out) {
  WireWriter record;
  if (abilities.follows_port_mtu) record.put<std::uint8_t>(1);
  out.put_sized(record.bytes());
}

Abilities decode_abilities(WireReader& in) {
  return {.follows_port_mtu = WireReader(in.get_sized()).get_or<std::uint8_t>(0) != 0};
}

Blob encode(const Wishes& wishes) {
  WireWriter links;
  for (const std::string& name : wishes.links) links.put_text(name);
  WireWriter out;
  encode(wishes.abilities, out);
  encode(wishes.verbs, out.put_sized(links.bytes()));
  return out.put(wishes.host_timeout)
      .put<std::uint8_t>(wishes.has_launcher ? 1 : 0)
      .put_text(wishes.door)
      .take();
}

Result<Wishes> decode_wishes(WireReader& in) {
  Wishes wishes{.abilities = decode_abilities(in)};
  for (WireReader links(in.get_sized()); !links.at_end();) wishes.links.push_back(links.get_text());
  const std::optional<Options> verbs = decode_options(in);
  wishes.host_timeout = in.get<Duration>();
  wishes.has_launcher = in.get<std::uint8_t>() != 0;
  wishes.door = in.get_text();
  if (!verbs || !in.ok() || wishes.host_timeout < 100ms || wishes.host_timeout > 24h)
    return fail(Errc::invalid, "the client's attributes are cut short, or out of range");
  wishes.verbs = *verbs;
  return wishes;
}

Blob encode(const ClientStatus& status) {
  WireWriter traffic;
  for (const ClientStatus::Traffic& each : status.traffic) {
    traffic.put_sized(
        WireWriter().put_text(each.link).put(each.connections).put(each.sent).put(each.received).bytes());
  }
  WireWriter verbs;
  if (status.verbs) encode(*status.verbs, verbs);
  WireWriter out;
  out.put(status.pid).put(status.user).put_text(status.program);
  return out.put_sized(traffic.bytes()).put_sized(verbs.bytes()).take();
}

Result<ClientStatus> decode_status(Bytes bytes) {
  WireReader in(bytes);
  ClientStatus status{in.get<std::int32_t>(), in.get<std::uint32_t>(), in.get_text()};
  for (WireReader traffic(in.get_sized()); !traffic.at_end();) {
    WireReader each(traffic.get_sized());
    status.traffic.push_back(
        {each.get_text(), each.get<std::uint64_t>(), each.get<std::uint64_t>(), each.get<std::uint64_t>()});
  }
  WireReader verbs(in.get_sized());
  status.verbs = decode_options(verbs);
  if (!in.ok()) return fail(Errc::bad_frame, "the proxy's answer is cut short");
  return status;
}

}  // namespace weft::fabric::proxy
