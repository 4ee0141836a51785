#include "cluster/daemon/options.hpp"

#include <fmt/core.h>
#include <toml++/toml.h>

#include "cluster/commands/console.hpp"
#include "cluster/daemon/address.hpp"

namespace weft::management {
namespace {

constexpr double most_seconds = 86'400;
constexpr std::size_t largest_file = 1 << 20;
// Two heartbeats fit into the part of the timeout for which a member takes itself to be in contact.
constexpr int least_intervals_per_timeout = 3;

// Each returns what the value should have been, or nothing.
std::string read(const toml::node& value, std::string& into) {
  into = value.value_or("");
  return value.is_string() ? "" : "a string";
}

std::string read_address(const toml::node& value, std::string& into) {
  const bool is_fine = read(value, into).empty() && (into.empty() || is_address(into));
  return is_fine ? "" : "an address such as tcp://host:7000";
}

std::string read(const toml::node& value, bool& into) {
  into = value.value_or(false);
  return value.is_boolean() ? "" : "true or false";
}

std::string read(const toml::node& value, NodeId& into) {
  into = value.is_integer() ? value.value_or(NodeId{}) : 0;
  return into != 0 ? "" : "a whole number from 1 to 4294967295";
}

std::string read(const toml::node& value, Duration& into, double least) {
  const double seconds = value.value_or(-1.0);
  if (const bool is_in_range = seconds >= least && seconds <= most_seconds; !is_in_range)
    return fmt::format("a number of seconds from {} to {}", least, most_seconds);
  into = std::chrono::round<Duration>(std::chrono::duration<double>(seconds));
  return "";
}

// Nothing if there is no such setting.
std::optional<std::string> read_setting(std::string_view name, const toml::node& value, DaemonOptions& into) {
  if (name == "listen") return read(value, into.listen);
  if (name == "store") return read(value, into.store);
  if (name == "advertise") return read_address(value, into.advertise);
  if (name == "key_file") return read(value, into.key_file);
  if (name == "metrics") return read(value, into.metrics);
  if (name == "node_id") return read(value, into.node_id);
  if (name == "auto_register") return read(value, into.policy.auto_register);
  if (name == "heartbeat_interval") return read(value, into.policy.rhythm.interval, 0.01);
  if (name == "heartbeat_timeout") return read(value, into.policy.rhythm.timeout, 0.03);
  if (name == "lease") return read(value, into.lease, 3);
  if (name == "liveness") return read(value, into.liveness, 0.1);
  return std::nullopt;
}

Result<> read_settings_file(const std::string& path, DaemonOptions& into) {
  const Result<std::string> text = read_file(path, largest_file);
  if (!text) return text.error();
  const auto mistake = [&](const toml::source_region& where, std::string_view what) {
    return problem(Errc::invalid, fmt::format("{}:{}: {}", path, where.begin.line, what));
  };
  try {
    for (const auto& [name, value] : toml::parse(*text, std::string_view(path))) {
      const std::optional<std::string> wanted = read_setting(name.str(), value, into);
      if (!wanted)
        return mistake(name.source(), fmt::format("there is no setting '{}'", printable(name.str())));
      if (!wanted->empty()) return mistake(value.source(), fmt::format("{} must be {}", name.str(), *wanted));
    }
  } catch (const toml::parse_error& error) {
    return mistake(error.source(), error.description());
  }
  if (into.policy.rhythm.timeout >= least_intervals_per_timeout * into.policy.rhythm.interval) return {};
  return problem(Errc::invalid, path + ": heartbeat_timeout must be at least three times heartbeat_interval");
}

}  // namespace

Result<DaemonOptions> options_from(const DaemonArguments& arguments) {
  DaemonOptions options;
  if (arguments.config) {
    if (const Result<> read = read_settings_file(*arguments.config, options); !read) return read.error();
  }
  options.listen = arguments.listen.value_or(options.listen);
  options.store = arguments.store.value_or(options.store);
  options.key_file = arguments.key_file.value_or(options.key_file);
  options.metrics = arguments.metrics.value_or(options.metrics);
  if (options.listen.empty())
    return problem(Errc::invalid, "say where to listen, as in --listen tcp://0.0.0.0:7000");
  if (options.store.empty())
    return problem(Errc::invalid, "name a store, as in --store FILE or --store etcd://HOSTS");
  return options;
}

}  // namespace weft::management
