#include <fmt/format.h>
#include <grp.h>
#include <unistd.h>

#include <csignal>
#include <nlohmann/json.hpp>

#include "base/process.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "fabric/proxy/daemon.hpp"
#include "fabric/proxy/errands.hpp"

namespace weft::cli {
namespace {

using fabric::proxy::ClientStatus;
using Json = nlohmann::ordered_json;

Result<std::string> socket_path(const std::string& given) {
  std::string path = given.empty() ? std::string(look_up(environ, "WEFT_PROXY")) : given;
  if (path.empty()) return fail(Errc::invalid, "name the proxy's socket, with --socket PATH or WEFT_PROXY");
  return path;
}

Result<std::optional<gid_t>> find_group(const std::string& name) {
  if (name.empty()) return std::optional<gid_t>();
  if (const group* found = ::getgrnam(name.c_str())) return std::optional(found->gr_gid);
  if (const std::optional<gid_t> number = to_number<gid_t>(name)) return number;
  return fail(Errc::invalid, fmt::format("--group {}: there is no such group", name));
}

void warn_of_clients_settings(const Log& log) {
  for (const char* name : {"WEFT_SERVICE_LEVEL", "WEFT_TRAFFIC_CLASS", "WEFT_ACK_TIMEOUT", "WEFT_RETRY_COUNT",
                           "WEFT_HOST_TIMEOUT"}) {
    if (!look_up(environ, name).empty())
      log.warning(fmt::format("{} has no effect on a proxy, since each client brings its own", name));
  }
}

// Before any thread starts, so that they come to sigwait().
sigset_t block_ending_signals() noexcept {
  sigset_t set;
  ::sigemptyset(&set);
  ::sigaddset(&set, SIGINT);
  ::sigaddset(&set, SIGTERM);
  if (std::signal(SIGHUP, SIG_DFL) != SIG_IGN) {
    ::sigaddset(&set, SIGHUP);
  } else {
    std::signal(SIGHUP, SIG_IGN);  // As nohup asks.
  }
  std::signal(SIGPIPE, SIG_IGN);  // Clients must not suffer if nobody reads our log any more.
  ::pthread_sigmask(SIG_BLOCK, &set, nullptr);
  return set;
}

Json describe_verbs(const ClientStatus& client) {
  if (!client.verbs || client.verbs->settings.devices.empty()) return {};
  const auto& verbs = *client.verbs;
  const RdmaSettings& site = verbs.settings;
  return {{"port", fmt::format("{}:{}", site.devices.front().name, site.devices.front().port.value_or(1))},
          {"mtu", site.mtu.value_or(0)},
          {"inline_size", verbs.most_inline},
          {"send_depth", verbs.most_send_depth},
          {"receive_depth", verbs.most_receive_depth},
          {"read_depth", verbs.most_read_depth},
          {"service_level", site.service_level},
          {"traffic_class", site.traffic_class},
          {"partition_key", site.partition_key ? Json(fmt::format("{:#06x}", *site.partition_key)) : Json()},
          {"gid_index", site.gid_index.value_or(0)},
          {"ack_timeout", site.ack_timeout},
          {"retry_count", site.retry_count}};
}

Json describe(const ClientStatus& client) {
  Json links = Json::array();
  for (const ClientStatus::Traffic& traffic : client.traffic) {
    links.push_back({{"name", traffic.link},
                     {"connections", traffic.connections},
                     {"bytes_sent", traffic.sent},
                     {"bytes_received", traffic.received}});
  }
  return {{"pid", client.pid},
          {"user", client.user},
          {"program", client.program},
          {"links", links},
          {"verbs", describe_verbs(client)}};
}

void print_for_people(const ClientStatus& client) {
  fmt::print("\n{}, process {} of user {}\n", client.program, client.pid, client.user);
  for (const ClientStatus::Traffic& traffic : client.traffic) {
    fmt::print("  {:<6} connections {}, bytes sent {}, bytes received {}\n", traffic.link,
               traffic.connections, traffic.sent, traffic.received);
    if (traffic.link != "verbs") continue;
    const Json attributes = describe_verbs(client);
    for (const auto& [name, value] : attributes.items()) {
      const std::string text = value.is_null()     ? "the port's first"
                               : value.is_string() ? value.get<std::string>()
                                                   : value.dump();
      fmt::print("         {:<14} {}\n", name, text);
    }
  }
}

}  // namespace

int proxy(const std::string& socket, const std::string& group) {
  const Result<Settings> settings = read_settings(environ);
  if (!settings) return report(settings.error());
  const Result<std::string> path = socket_path(socket);
  if (!path) return report(path.error());
  const Result<std::optional<gid_t>> admitted = find_group(group);
  if (!admitted) return report(admitted.error());
  const Log log{settings->log};
  for (const std::string& warning : settings->warnings) log.warning(warning);
  warn_of_clients_settings(log);

  for (const auto resource : {RLIMIT_NOFILE, RLIMIT_MEMLOCK}) raise_to_hard_limit(resource);
  const sigset_t endings = block_ending_signals();
  const auto daemon = fabric::proxy::Daemon::start({*path, *admitted, *settings});
  if (!daemon) return report(daemon.error());
  fmt::print("The proxy listens at {}\n", *path);
  std::fflush(stdout);
  int ending = 0;
  ::sigwait(&endings, &ending);
  return 0;
}

int proxy_status(const std::string& socket, bool as_json) {
  const Result<std::string> path = socket_path(socket);
  const Result<std::vector<ClientStatus>> clients = path.and_then(fabric::proxy::status);
  if (!clients) return report(clients.error());
  if (as_json) {
    Json list = Json::array();
    for (const ClientStatus& client : *clients) list.push_back(describe(client));
    fmt::print("{}\n", Json{{"socket", *path}, {"clients", list}}.dump(2, ' ', false,
                                                                       Json::error_handler_t::replace));
    return 0;
  }
  fmt::print("The proxy at {} has {} client{}\n", *path, clients->size(), clients->size() == 1 ? "" : "s");
  for (const ClientStatus& client : *clients) print_for_people(client);
  return 0;
}

}  // namespace weft::cli
