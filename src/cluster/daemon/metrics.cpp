#include "cluster/daemon/metrics.hpp"

#include <fmt/core.h>

namespace weft::management {
namespace {

using Labels = std::initializer_list<std::pair<std::string_view, std::string_view>>;

class Page {
 public:
  /// Starts a family, whose name says whether it is a counter.
  Page& family(std::string_view name, std::string_view help) {
    name_ = name;
    text_ += fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name, help,
                         name.ends_with("_total") ? "counter" : "gauge");
    return *this;
  }

  void sample(std::uint64_t value, Labels labels = {}) {
    text_ += name_;
    for (char separator = '{'; const auto& [name, content] : labels) {
      text_ += fmt::format("{}{}=\"", std::exchange(separator, ','), name);
      for (const char letter : printable(content)) {
        if (letter == '\\' || letter == '"') text_ += '\\';
        text_ += letter;
      }
      text_ += '"';
    }
    text_ += fmt::format("{} {}\n", labels.size() != 0 ? "}" : "", value);
  }

  [[nodiscard]] std::string take() noexcept { return std::move(text_); }

 private:
  std::string text_;
  std::string_view name_;
};

void describe_calls(Page& page, const rpc::Server& server) {
  using Statistics = rpc::Server::Statistics;
  const auto by_link = [&](std::string_view name, std::string_view help, std::uint64_t Statistics::* figure) {
    page.family(name, help);
    for (const char* link : {"shm", "verbs", "tcp"})
      page.sample(server.statistics(link).*figure, {{"link", link}});
  };
  by_link("weft_rpc_clients", "Connected clients.", &Statistics::clients);
  by_link("weft_rpc_calls_total", "Calls taken in.", &Statistics::calls);
  by_link("weft_rpc_refusals_total", "Calls turned away.", &Statistics::refusals);
  by_link("weft_rpc_probes_total", "Liveness probes that clients have answered.", &Statistics::probes);
}

void describe_nodes(Page& page, const std::vector<Node>& nodes) {
  std::map<std::pair<std::string_view, Status>, std::uint64_t> counts;
  for (const Node& node : nodes) ++counts[{node.type, node.status}];
  page.family("weft_mgmtd_nodes", "Nodes, by type and status.");
  for (const auto& [kind, count] : counts)
    page.sample(count, {{"type", kind.first}, {"status", name_of(kind.second)}});

  page.family("weft_mgmtd_node_up", "Whether the node's heartbeats arrive.");
  for (const Node& node : nodes) {
    const bool is_up = node.status == Status::heartbeat_connected || node.status == Status::primary_mgmtd;
    page.sample(is_up ? 1 : 0, {{"id", std::to_string(node.id)},
                                {"type", node.type},
                                {"hostname", node.hostname},
                                {"release", node.release}});
  }
  page.family("weft_mgmtd_node_tag", "1 for each tag of a node.");
  for (const Node& node : nodes) {
    for (const auto& [name, value] : node.tags)
      page.sample(1, {{"id", std::to_string(node.id)}, {"name", name}, {"value", value}});
  }
}

}  // namespace

std::string metrics_of(const rpc::Server& server, Office& office) {
  Page page;
  describe_calls(page, server);
  std::vector<Node> nodes;
  const Ruling ruling = office.consult([&](Registry& registry) {
    nodes = registry.news_since({}).nodes;
    const Registry::Counts& counts = registry.counts();
    page.family("weft_mgmtd_heartbeats_total", "Heartbeats accepted.").sample(counts.heartbeats);
    page.family("weft_mgmtd_late_heartbeats_total",
                "Heartbeats more than two intervals after the one before.")
        .sample(counts.late_heartbeats);
    page.family("weft_mgmtd_node_failures_total", "Times that a node's heartbeats have timed out.")
        .sample(counts.failures);
    page.family("weft_mgmtd_config_version", "The version of each type's configuration.");
    for (const auto& [type, config] : registry.configs()) page.sample(config.version, {{"type", type}});
  });
  if (ruling.is_done()) describe_nodes(page, nodes);
  page.family("weft_mgmtd_primary", "Whether this daemon is the primary.").sample(ruling.is_done() ? 1 : 0);
  return page.take();
}

}  // namespace weft::management
