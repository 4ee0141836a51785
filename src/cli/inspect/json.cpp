#include <fmt/core.h>

#include <array>
#include <nlohmann/json.hpp>

#include "bootstrap/inspection/findings.hpp"
#include "bootstrap/inspection/wording.hpp"
#include "cli/inspect/formats.hpp"

namespace weft::cli {
namespace {

using namespace bootstrap;
using Json = nlohmann::ordered_json;

// Each in the order of its enumeration.
constexpr std::array deadlocks{"none", "probable", "certain"};
constexpr std::array states{"silent", "stopped", "starting", "running", "waiting", "finished", "dead"};
constexpr std::array need_kinds{"message",     "receiver",       "collective", "nonblocking_collective",
                                "shared_lock", "exclusive_lock", "post",       "complete",
                                "other"};
constexpr std::array finding_kinds{"near_miss", "collective", "hold_up", "circle", "no_sender", "threads"};

const char* name_in(const auto& names, auto value) { return names.at(static_cast<std::size_t>(value)); }
double seconds_of(Duration length) { return std::chrono::duration<double>(length).count(); }
Json or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }
Json peer_of(int peer) { return peer >= 0 ? Json(peer) : Json(peer == any_rank ? "any" : "outsider"); }

Json tag_of(std::int64_t tag) {
  if (tag == no_tag) return {};
  return tag == any_tag ? Json("any") : Json(static_cast<std::uint64_t>(tag));
}

std::string printed(const Json& json) {
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

Json summary_of(const Picture& picture) {
  return {{"job", picture.job},
          {"command", picture.command},
          {"size", picture.size},
          {"seconds", seconds_of(picture.age)},
          {"deadlock", name_in(deadlocks, picture.deadlock)}};
}

Json json_of(const WaitGraph& graph, const Edge& edge) {
  const Need& need = *edge.need;
  Json json{{"kind", name_in(need_kinds, need.kind)}, {"text", describe(graph, edge)}};
  if (need.kind == Need::Kind::other) return json;
  json["scope"] = or_null(graph.name_of_scope(need.scope));
  if (need.is_collective()) return json;
  json["peer"] = peer_of(need.peer);
  if (need.kind == Need::Kind::message || need.kind == Need::Kind::receiver) json["tag"] = tag_of(need.tag);
  if (need.kind == Need::Kind::receiver) json["bytes"] = need.size;
  if (need.is_lock()) json["holders"] = edge.awaited.list();
  return json;
}

Json json_of(const WaitGraph& graph, int rank, const Wait& wait) {
  Json needs = Json::array();
  for (const Edge& edge : graph.edges_of(rank)) {
    if (edge.wait == &wait) needs.push_back(json_of(graph, edge));
  }
  return {{"call", or_null(wait.call)},         {"site", or_null(describe(wait.site))},
          {"seconds", seconds_of(wait.length)}, {"needs", std::move(needs)},
          {"more_needs", wait.more_needs},      {"needs_just_one", wait.needs_just_one}};
}

Json json_of(const WaitGraph& graph, const Portrait& portrait) {
  Json json{{"rank", portrait.rank},
            {"state", name_in(states, portrait.state)},
            {"host", or_null(portrait.host)},
            {"process", portrait.process != 0 ? Json(portrait.process) : Json()},
            {"call", or_null(portrait.waits.empty() ? portrait.call : portrait.waits.front().call)},
            {"other_threads", portrait.other_threads},
            {"waits", Json::array()},
            {"unmatched", Json::array()},
            {"more_unmatched", portrait.more_unmatched},
            {"links", Json::array()}};
  for (const Wait& wait : portrait.waits) json["waits"].push_back(json_of(graph, portrait.rank, wait));
  for (const Unmatched& message : portrait.unmatched) {
    json["unmatched"].push_back({{"peer", peer_of(message.from)},
                                 {"tag", tag_of(message.tag)},
                                 {"scope", or_null(graph.name_of_scope(message.scope))},
                                 {"bytes", message.size},
                                 {"count", message.count}});
  }
  for (const auto& [link, reason, peers] : portrait.links)
    json["links"].push_back({{"link", or_null(link)}, {"reason", reason}, {"peers", peers.list()}});
  return json;
}

}  // namespace

std::string as_json(const Picture& picture) {
  const WaitGraph graph(picture);
  Json json = summary_of(picture);
  for (const char* list : {"findings", "collectives", "ranks"}) json[list] = Json::array();
  for (const auto& [kind, ranks, text] : findings_in(graph))
    json["findings"].push_back(
        {{"kind", name_in(finding_kinds, kind)}, {"ranks", ranks.list()}, {"text", text}});
  for (const Attendance* collective : graph.collectives()) {
    json["collectives"].push_back({{"call", or_null(collective->call)},
                                   {"scope", or_null(graph.name_of_scope(collective->need.scope))},
                                   {"present", collective->present.list()},
                                   {"absent", collective->absent.list()}});
  }
  for (const Portrait& portrait : picture.ranks) json["ranks"].push_back(json_of(graph, portrait));
  return printed(json);
}

std::string as_json(const std::vector<Picture>& jobs) {
  Json json = Json::array();
  for (const Picture& job : jobs) json.push_back(summary_of(job));
  return printed(json);
}

}  // namespace weft::cli
