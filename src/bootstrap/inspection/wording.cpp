#include "bootstrap/inspection/wording.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/bytes.hpp"

namespace weft::bootstrap {
namespace {

constexpr std::size_t most_whereabouts = 4;

// Programs mix up the two numberings, so a report gives both where they differ.
std::string peer_of(const Need& need) {
  const bool differs = need.peer >= 0 && need.peer_in_scope >= 0 && need.peer_in_scope != need.peer;
  return describe_peer(need.peer) + (differs ? fmt::format(" (there {})", need.peer_in_scope) : "");
}

std::string with_tag(std::int64_t tag) { return tag == no_tag ? "" : " with " + describe_tag(tag); }

std::string describe_collective(const WaitGraph& graph, const Edge& edge) {
  const Attendance& attendance = *edge.attendance;
  const std::string who = edge.awaited.empty() ? "the other ranks" : edge.awaited.text();
  const std::string scope = on_scope(graph, edge.need->scope);
  if (edge.need->kind == Need::Kind::nonblocking_collective) {
    return fmt::format("{} to {} a nonblocking collective{}", who,
                       attendance.absent.empty() ? "take part in" : "start", scope);
  }
  if (!attendance.absent.empty()) return fmt::format("{} to reach it{}", who, scope);
  if (attendance.unheard.empty() && !attendance.rivals.empty())
    return fmt::format("{}, which called {}{} instead", who, attendance.rivals.begin()->first, scope);
  return fmt::format("{} to take part{}", who, scope);
}

std::string describe_lock(const WaitGraph& graph, const Edge& edge) {
  std::string lock = fmt::format("{} lock on {} in {}",
                                 edge.need->kind == Need::Kind::shared_lock ? "a shared" : "an exclusive",
                                 peer_of(*edge.need), graph.name_of_scope(edge.need->scope));
  if (edge.awaited.empty()) return lock;
  return fmt::format("{}, which {} {} locked", lock, edge.awaited.text(),
                     inflect(edge.awaited, "has", "have"));
}

}  // namespace

std::string describe(Duration length) {
  const long seconds = std::chrono::duration_cast<std::chrono::seconds>(length).count();
  if (seconds >= 3600) return fmt::format("{} h {} min", seconds / 3600, seconds / 60 % 60);
  if (seconds >= 60) return fmt::format("{} min {} s", seconds / 60, seconds % 60);
  return fmt::format("{:.1f} s", std::chrono::duration<double>(length).count());
}

std::string describe_size(std::uint64_t bytes) {
  if (bytes != 0 && bytes % mib == 0) return fmt::format("{} MiB", bytes / mib);
  if (bytes != 0 && bytes % kib == 0) return fmt::format("{} KiB", bytes / kib);
  return fmt::format("{} byte{}", bytes, bytes == 1 ? "" : "s");
}

std::string describe(const CallSite& site) {
  if (!site.source.empty() || site.file.empty()) return site.source;
  return fmt::format("{}+{:#x}", site.file.substr(site.file.rfind('/') + 1), site.offset);
}

std::string describe_peer(int peer) {
  if (peer == any_rank) return "any rank";
  return peer == outsider ? "another job" : fmt::format("rank {}", peer);
}

std::string describe_tag(std::int64_t tag) {
  return tag == any_tag ? "any tag" : fmt::format("tag {}", static_cast<std::uint64_t>(tag));
}

std::string whereabouts(const Portrait& portrait) {
  const std::string& call = portrait.waits.empty() ? portrait.call : portrait.waits.front().call;
  const std::string in_call = call.empty() ? "" : " in " + call;
  switch (portrait.state) {
    case Portrait::State::silent:
      return "not answering" + in_call;
    case Portrait::State::stopped:
      return "stopped" + in_call;
    case Portrait::State::starting:
      return "starting" + in_call;
    case Portrait::State::running:
      return "running" + in_call;
    case Portrait::State::waiting:
      return "waiting" + in_call;
    case Portrait::State::finished:
      return "finished";
    case Portrait::State::dead:
      break;
  }
  return "dead";
}

std::string whereabouts(const Picture& picture, const Ranks& ranks) {
  std::vector<std::pair<std::string, Ranks>> groups;
  for (const int rank : ranks.list()) {
    const std::string where = whereabouts(picture.ranks[rank]);
    auto group = std::ranges::find(groups, where, [](const auto& one) { return one.first; });
    if (group == groups.end()) group = groups.insert(group, {where, {}});
    group->second.add(rank);
  }
  if (groups.size() == 1)
    return fmt::format("{} {}", inflect(ranks, "it is", "they are"), groups.front().first);
  std::string text;
  for (const auto& [where, group] : std::span(groups).first(std::min(groups.size(), most_whereabouts)))
    text +=
        fmt::format("{}{} {} {}", text.empty() ? "" : ", ", group.text(), inflect(group, "is", "are"), where);
  return groups.size() > most_whereabouts ? text + ", and so on" : text;
}

std::string on_scope(const WaitGraph& graph, std::uint64_t scope) {
  const std::string name = graph.name_of_scope(scope);
  return name.empty() ? "" : " on " + name;
}

std::string describe_message(const WaitGraph& graph, const Need& need) {
  return fmt::format("a message from {}{}{}", peer_of(need), with_tag(need.tag), on_scope(graph, need.scope));
}

std::string describe(const WaitGraph& graph, const Unmatched& unmatched) {
  const bool is_one = unmatched.count == 1;
  return fmt::format("{} from {}{}{} ({}{})",
                     is_one ? "a message" : fmt::format("{} messages", unmatched.count),
                     describe_peer(unmatched.from), with_tag(unmatched.tag), on_scope(graph, unmatched.scope),
                     is_one ? "" : "the first has ", describe_size(unmatched.size));
}

std::string describe(const WaitGraph& graph, const Edge& edge) {
  const Need& need = *edge.need;
  const std::string scope = on_scope(graph, need.scope);
  switch (need.kind) {
    case Need::Kind::message:
      return describe_message(graph, need);
    case Need::Kind::receiver:
      return fmt::format("{} to receive {}{}{}", peer_of(need), describe_size(need.size), with_tag(need.tag),
                         scope);
    case Need::Kind::collective:
    case Need::Kind::nonblocking_collective:
      return describe_collective(graph, edge);
    case Need::Kind::shared_lock:
    case Need::Kind::exclusive_lock:
      return describe_lock(graph, edge);
    case Need::Kind::post:
      return fmt::format("{} to call MPI_Win_post{}", peer_of(need), scope);
    case Need::Kind::completion:
      return fmt::format("{} to call MPI_Win_complete{}", peer_of(need), scope);
    case Need::Kind::other:
      break;
  }
  return "work that is under way";
}

}  // namespace weft::bootstrap
