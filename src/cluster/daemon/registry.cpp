#include "cluster/daemon/registry.hpp"

#include <fmt/core.h>

#include "base/text.hpp"

namespace weft::management {
namespace {

constexpr std::size_t longest_type = 32;
constexpr std::size_t longest_text = 255;
constexpr std::size_t most_tags = 32;

Plan refuse(std::string why) { return {{Verdict::refused, std::move(why)}}; }
Plan postpone(std::string why) { return {{Verdict::postponed, std::move(why)}}; }

std::optional<Plan> objection_to_type(const std::string& type) {
  const bool is_word = type.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") == std::string::npos;
  if (is_word && !type.empty() && type.size() <= longest_type) return std::nullopt;
  return refuse(fmt::format("'{}' is not a node type, which has 1 to {} letters, digits and underscores",
                            printable(type.substr(0, longest_text)), longest_type));
}

std::optional<Plan> objection_to_node(NodeId id, const std::string& type, bool is_daemon) {
  if (id == 0) return refuse("node ids start at 1");
  if ((type == daemon_type) != is_daemon) return refuse("the type MGMTD is for the management daemons alone");
  return objection_to_type(type);
}

Plan has_other_type(NodeId id, const NodeRecord& record) {
  return refuse(fmt::format("node {} is registered as {}", id, record.type));
}

std::int64_t milliseconds_since_1970() {
  return std::chrono::floor<std::chrono::milliseconds>(std::chrono::system_clock::now().time_since_epoch())
      .count();
}

}  // namespace

Registry::Registry(Policy policy, Log log, Instant time)
    : policy_(policy), log_(log), mark_{random_token(), 0}, last_sweep_(time) {}

Result<> Registry::load(const Contents& contents) {
  if (contents.empty()) return {};
  const auto format = contents.find(std::string(format_key));
  if (format == contents.end())
    return problem(Errc::system, "is damaged: it does not say what its format is");
  if (format->second != format_version) {
    return problem(Errc::system,
                   fmt::format("has format {}, and this release reads only format {}",
                               printable(format->second.substr(0, longest_type)), format_version));
  }
  for (const auto& [key, value] : contents) {
    if (!apply({key, value}, last_sweep_))
      return problem(Errc::system, fmt::format("is damaged: its entry '{}' cannot be read", printable(key)));
  }
  return {};
}

bool Registry::apply(const Change& change, Instant time) {
  const auto& [key, value] = change;
  if (key.starts_with(configs_prefix) && value) {
    std::optional<Config> config = unseal<Config>(key, *value);
    if (config) configs_[key.substr(configs_prefix.size())] = std::move(*config);
    return config.has_value();
  }
  const auto id =
      key.starts_with(nodes_prefix) ? to_number<NodeId>(key.substr(nodes_prefix.size())) : std::nullopt;
  if (!id) return key == format_key;
  if (!value) {
    nodes_.erase(*id);
    last_removal_ = ++mark_.version;
    return true;
  }
  std::optional<NodeRecord> record = unseal<NodeRecord>(key, *value);
  if (record) apply_record(*id, std::move(*record), time);
  return record.has_value();
}

void Registry::apply_record(NodeId id, NodeRecord record, Instant time) {
  const auto [place, is_new] = nodes_.try_emplace(id);
  Entry& entry = place->second;
  const bool starts_afresh =
      is_new || record.is_disabled != entry.record.is_disabled || record.holder != entry.record.holder;
  entry.record = std::move(record);
  entry.changed_in = ++mark_.version;
  if (!starts_afresh) return;
  const bool has_left = entry.record.holder.pid != 0 && entry.record.holder.token == 0;
  const Status status = entry.record.is_disabled ? Status::disabled
                        : has_left               ? Status::heartbeat_failed
                                                 : Status::heartbeat_connecting;
  entry.silent_since = time;
  if (is_new) entry.status = status;
  set_status(id, entry, status);
}

void Registry::set_status(NodeId id, Entry& entry, Status status) {
  if (std::exchange(entry.status, status) == status) return;
  entry.changed_in = ++mark_.version;
  log_.info(fmt::format("node {} ({}) is {}", id, entry.record.type, name_of(status)));
}

// `edit(entry, record)` changes the record, or returns an objection.
template <class Edit>
Plan Registry::plan_edit(NodeId id, const Edit& edit) const {
  const auto found = nodes_.find(id);
  if (found == nodes_.end()) return refuse(fmt::format("node {} is not registered", id));
  NodeRecord record = found->second.record;
  if (std::optional<Plan> objection = edit(found->second, record)) return std::move(*objection);
  return record == found->second.record ? Plan{} : Plan{.change = seal(node_key(id), record)};
}

Plan Registry::plan_register(const NodeOrder& order) const {
  const std::string type = in_capitals(order.type);
  if (auto objection = objection_to_node(order.id, type, false)) return std::move(*objection);
  const auto found = nodes_.find(order.id);
  if (found == nodes_.end()) return {.change = seal(node_key(order.id), NodeRecord{type})};
  return found->second.record.type == type ? Plan{} : has_other_type(order.id, found->second.record);
}

Plan Registry::plan_unregister(const NodeOrder& order) const {
  return plan_edit(order.id, [&](const Entry& entry, NodeRecord& /*record*/) {
    if (entry.is_awaited() || entry.status == Status::primary_mgmtd)
      return refuse(fmt::format("node {} is {}. Stop it first", order.id, name_of(entry.status)));
    return Plan{.change = Change{node_key(order.id)}};
  });
}

Plan Registry::plan_enable(const NodeOrder& order) const {
  return plan_edit(order.id, [](const Entry& /*entry*/, NodeRecord& record) {
    record.is_disabled = false;
    return std::nullopt;
  });
}

Plan Registry::plan_disable(const NodeOrder& order) const {
  return plan_edit(order.id, [](const Entry& /*entry*/, NodeRecord& record) -> std::optional<Plan> {
    if (record.type == daemon_type) return refuse("a management daemon cannot be disabled. Stop it instead");
    record.is_disabled = true;
    return std::nullopt;
  });
}

Plan Registry::plan_tags(const NodeOrder& order) const {
  const bool are_short = std::ranges::all_of(order.tags, [](const auto& tag) {
    return !tag.first.empty() && std::max(tag.first.size(), tag.second.size()) <= longest_text;
  });
  if (!are_short || order.tags.size() > most_tags) {
    return refuse(
        fmt::format("a node has at most {} tags, each with a name of 1 to {} bytes and a value no longer",
                    most_tags, longest_text));
  }
  return plan_edit(order.id, [&](const Entry& /*entry*/, NodeRecord& record) {
    record.tags = order.tags;
    return std::nullopt;
  });
}

Plan Registry::plan_config(const ConfigOrder& order) const {
  const std::string type = in_capitals(order.type);
  if (auto objection = objection_to_type(type)) return std::move(*objection);
  if (order.text.size() > largest_config)
    return refuse(fmt::format("a configuration has at most {} bytes", largest_config));
  const auto found = configs_.find(type);
  const Config config{found != configs_.end() ? found->second.version + 1 : 1, order.text};
  return {.change = seal(config_key(type), config), .value = config.version};
}

Plan Registry::plan_leave(const Heartbeat& beat) const {
  return plan_edit(beat.id, [&](const Entry& /*entry*/, NodeRecord& record) {
    if (record.holder.token == beat.sender.token) record.holder.token = 0;
    return std::nullopt;
  });
}

Plan Registry::plan_join(const Heartbeat& beat) const { return plan_holder(beat, false); }
Plan Registry::plan_accession(const Heartbeat& beat) const { return plan_holder(beat, true); }

Plan Registry::plan_holder(const Heartbeat& beat, bool displaces) const {
  const std::string type = in_capitals(beat.type);
  const Incarnation& sender = beat.sender;
  const bool is_daemon = !sender.daemon_address.empty();
  if (auto objection = objection_to_node(beat.id, type, is_daemon)) return std::move(*objection);
  if (std::max(sender.hostname.size(), sender.release.size()) > longest_text)
    return refuse(fmt::format("a host name or a release has at most {} bytes", longest_text));
  if (!nodes_.contains(beat.id) && (is_daemon || policy_.auto_register))
    return {.change = seal(node_key(beat.id), NodeRecord{.type = type, .holder = sender})};

  return plan_edit(beat.id, [&](const Entry& entry, NodeRecord& record) -> std::optional<Plan> {
    if (record.type != type) return has_other_type(beat.id, record);
    if (record.is_disabled) return postpone(fmt::format("node {} is disabled", beat.id));
    const Incarnation& holder = record.holder;
    // Two daemons cannot listen at one address, so the old one has ended.
    const bool succeeds = displaces || (is_daemon && sender.daemon_address == holder.daemon_address &&
                                        entry.status != Status::primary_mgmtd);
    if (holder.token != 0 && holder.token != sender.token && entry.status != Status::heartbeat_failed &&
        !succeeds) {
      return postpone(
          fmt::format("node {} is held by process {} on {}, until that leaves or its heartbeats time out",
                      beat.id, holder.pid, printable(holder.hostname)));
    }
    record.holder = sender;
    return std::nullopt;
  });
}

NodeId Registry::id_for_daemon(std::string_view address) const {
  NodeId lowest_free = 1;
  for (const auto& [id, entry] : nodes_) {
    if (entry.record.type == daemon_type &&
        (address.empty() || entry.record.holder.daemon_address == address))
      return id;
    if (id == lowest_free) ++lowest_free;
  }
  return lowest_free;
}

void Registry::crown(NodeId id, Instant time) {
  set_status(id, nodes_.at(id), Status::primary_mgmtd);
  sweep(time);
}

Echo Registry::hear(const Heartbeat& beat, Instant time) {
  Entry& entry = nodes_.at(beat.id);
  ++counts_.heartbeats;
  if (entry.status == Status::heartbeat_connected && time - entry.silent_since > 2 * policy_.rhythm.interval)
    ++counts_.late_heartbeats;
  entry.silent_since = time;
  entry.last_heartbeat = milliseconds_since_1970();
  if (entry.status != Status::primary_mgmtd) set_status(beat.id, entry, Status::heartbeat_connected);
  const std::uint64_t accepted = beat.config_version.value_or(0);
  if (std::exchange(entry.config_version, accepted) != accepted) entry.changed_in = ++mark_.version;

  Echo echo{policy_.rhythm};
  const auto config = configs_.find(entry.record.type);
  if (beat.config_version && config != configs_.end() && config->second.version != accepted)
    echo.config = config->second;
  if (beat.mark && *beat.mark != mark_) echo.news = news_since(*beat.mark);
  return echo;
}

void Registry::sweep(Instant time) {
  // While this process was stopped, heartbeats may have been waiting for it.
  const Duration gap = time - std::exchange(last_sweep_, time);
  const Duration excused = gap > policy_.rhythm.interval ? gap : Duration::zero();
  for (auto& [id, entry] : nodes_) {
    entry.silent_since = std::min(entry.silent_since + excused, time);
    if (entry.status == Status::primary_mgmtd) entry.last_heartbeat = milliseconds_since_1970();
    if (!entry.is_awaited() || time - entry.silent_since < policy_.rhythm.timeout) continue;
    ++counts_.failures;
    set_status(id, entry, Status::heartbeat_failed);
  }
}

News Registry::news_since(Mark mark) const {
  News news{mark_, mark.reign != mark_.reign || mark.version < last_removal_};
  for (const auto& [id, entry] : nodes_) {
    if (!news.is_whole && entry.changed_in <= mark.version) continue;
    const NodeRecord& record = entry.record;
    news.nodes.push_back({id, record.type, entry.status, record.holder.hostname, record.holder.pid,
                          record.tags, entry.last_heartbeat, entry.config_version, record.holder.release});
  }
  return news;
}

}  // namespace weft::management
