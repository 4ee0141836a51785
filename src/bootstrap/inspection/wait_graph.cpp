#include "bootstrap/inspection/wait_graph.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace weft::bootstrap {
namespace {

using State = Portrait::State;

/// The ranks answer at different moments, so shorter waits may only seem to form a circle.
constexpr Duration shortest_wait_in_a_circle = std::chrono::seconds(1);

const Wait* wait_in(const Portrait& portrait, const Need& collective) {
  const auto is_same = [&](const Need& need) {
    return need.kind == collective.kind && need.scope == collective.scope && need.number == collective.number;
  };
  const auto found = std::ranges::find_if(
      portrait.waits, [&](const Wait& wait) { return std::ranges::any_of(wait.needs, is_same); });
  return found != portrait.waits.end() ? &*found : nullptr;
}

bool has_begun(const Portrait& portrait, const Need& collective) {
  const auto tally = std::ranges::find(portrait.tallies, collective.scope, &Tally::scope);
  if (collective.number == 0 || tally == portrait.tallies.end()) return false;
  return (collective.kind == Need::Kind::collective ? tally->blocking : tally->nonblocking) >=
         collective.number;
}

}  // namespace

bool Edge::is_binding() const noexcept {
  const bool has_alternatives = wait->needs_just_one && wait->needs.size() + wait->more_needs > 1;
  const bool takes_anybody = need->kind == Need::Kind::message && need->peer == any_rank;
  return !has_alternatives && !need->involves_outsiders && (!takes_anybody || awaited.is_single());
}

WaitGraph::WaitGraph(const Picture& picture) : picture_(picture), edges_(picture.ranks.size()) {
  for (const Portrait& portrait : picture.ranks) {
    for (const Scope& one : portrait.scopes) {
      const bool is_new = scopes_.emplace(one.id, &one).second;
      if (is_new && one.name.empty() && one.kind != Scope::Kind::finale) nameless_.push_back(&one);
    }
  }
  for (const Portrait& portrait : picture.ranks) {
    for (const Wait& wait : portrait.waits) {
      for (const Need& need : wait.needs)
        edges_[portrait.rank].push_back(edge_for(portrait.rank, wait, need));
    }
  }
  find_circle();
}

Edge WaitGraph::edge_for(int rank, const Wait& wait, const Need& need) {
  Edge edge{rank, &wait, &need};
  if (need.peer >= 0 && need.peer < picture_.size) edge.awaited = Ranks(need.peer);
  if (need.kind == Need::Kind::message && need.peer == any_rank) edge.awaited = members_of(need.scope, rank);
  if (need.is_lock()) edge.awaited = holders_against(rank, need);
  if (!need.is_collective()) return edge;

  const Attendance& attendance = *(edge.attendance = &attendance_at(wait, need));
  if (!attendance.absent.empty()) {
    edge.awaited = attendance.absent;
  } else if (!attendance.unheard.empty()) {
    edge.awaited = attendance.unheard;
  } else if (!attendance.rivals.empty()) {
    edge.awaited = attendance.rivals.begin()->second;
  }
  return edge;
}

const Attendance& WaitGraph::attendance_at(const Wait& wait, const Need& need) {
  const std::string call = need.kind == Need::Kind::collective ? wait.call : "";
  const auto [entry, is_new] =
      attendances_.try_emplace({need.scope, need.kind, need.number, call}, need, call);
  if (is_new) {
    for (const int member : members_of(need.scope, any_rank).list())
      place(picture_.ranks[member], entry->second);
  }
  return entry->second;
}

void WaitGraph::place(const Portrait& member, Attendance& attendance) const {
  const Need& need = attendance.need;
  if (const Wait* wait = wait_in(member, need)) {
    const bool is_rival = need.kind == Need::Kind::collective && wait->call != attendance.call;
    (is_rival ? attendance.rivals[wait->call] : attendance.present).add(member.rank);
  } else if (member.state == State::silent || member.state == State::stopped) {
    attendance.unheard.add(member.rank);
  } else if (has_begun(member, need)) {
    const bool is_busy_in_it =
        member.state == State::running && !member.call.empty() && member.call == attendance.call;
    (is_busy_in_it ? attendance.present : attendance.passed).add(member.rank);
  } else if (member.state != State::dead || need.number != 0) {  // The others go on without the dead.
    attendance.absent.add(member.rank);
  }
}

// Locks are granted in order. So one that no holder stands against is behind a waiter that they do.
Ranks WaitGraph::holders_against(int rank, const Need& lock) const {
  const auto is_this_lock = [&](const HeldLock& held) {
    return held.scope == lock.scope && (held.owner == lock.peer || held.owner == any_rank);
  };
  Ranks holders;
  for (const Portrait& portrait : picture_.ranks) {
    if (portrait.rank != rank && std::ranges::any_of(portrait.locks, is_this_lock))
      holders.add(portrait.rank);
  }
  return holders;
}

Ranks WaitGraph::members_of(std::uint64_t scope_id, int except) const {
  const Scope* known = scope(scope_id);
  Ranks members;
  for (int rank = 0; rank < picture_.size; ++rank) {
    if (rank != except && (known == nullptr || known->members.contains(rank))) members.add(rank);
  }
  return members;
}

std::vector<const Attendance*> WaitGraph::collectives() const {
  std::vector<const Attendance*> all;
  all.reserve(attendances_.size());
  for (const auto& [occasion, attendance] : attendances_) all.push_back(&attendance);
  std::ranges::stable_sort(
      all, {}, [](const Attendance* one) { return one->present.empty() ? 0 : one->present.front(); });
  return all;
}

const Scope* WaitGraph::scope(std::uint64_t id) const {
  const auto found = scopes_.find(id);
  return found != scopes_.end() ? found->second : nullptr;
}

std::string WaitGraph::name_of_scope(std::uint64_t id) const {
  const Scope* known = scope(id);
  if (known == nullptr || known->kind == Scope::Kind::finale) return {};
  if (known->name.starts_with("MPI_")) return known->name;
  const char* kind = known->kind == Scope::Kind::window ? "window" : "communicator";
  if (!known->name.empty()) return fmt::format("{} '{}'", kind, known->name);
  return fmt::format("{} #{}", kind, std::ranges::find(nameless_, known) - nameless_.begin() + 1);
}

bool WaitGraph::is_finalizing(int rank) const {
  return std::ranges::any_of(edges_[rank], [&](const Edge& edge) {
    const Scope* known = scope(edge.need->scope);
    return known != nullptr && known->kind == Scope::Kind::finale;
  });
}

// One that finalizes waits for all the others, but calling that a circle would explain nothing.
bool WaitGraph::can_be_in_circle(int rank) const {
  const Portrait& portrait = picture_.ranks[rank];
  return portrait.waits.size() == 1 && portrait.waits.front().length >= shortest_wait_in_a_circle &&
         !portrait.has_traffic_under_way && !is_finalizing(rank);
}

// A depth-first search, with a stack of its own since a path may have every rank on it.
void WaitGraph::find_circle() {
  enum class Colour : std::uint8_t { unseen, on_path, done };
  struct Visit {
    int rank;
    std::size_t edges_tried = 0;
    std::vector<int> untried;  // Of the last of those edges.
  };
  std::vector<Colour> colours(picture_.size);
  std::vector<Visit> path;
  const auto enter = [&](int rank) {
    if (colours[rank] != Colour::unseen) return;
    colours[rank] = can_be_in_circle(rank) ? Colour::on_path : Colour::done;
    if (colours[rank] == Colour::on_path) path.push_back({rank});
  };
  for (int first = 0; first < picture_.size; ++first) {
    for (enter(first); !path.empty();) {
      Visit& visit = path.back();
      if (visit.untried.empty() && visit.edges_tried == edges_[visit.rank].size()) {
        colours[visit.rank] = Colour::done;
        path.pop_back();
      } else if (visit.untried.empty()) {
        if (const Edge& edge = edges_[visit.rank][visit.edges_tried++]; edge.is_binding())
          visit.untried = edge.awaited.list();
        std::ranges::reverse(visit.untried);
      } else if (const int next = visit.untried.back(); colours[next] != Colour::on_path) {
        visit.untried.pop_back();
        enter(next);
      } else {
        for (auto step = std::ranges::find(path, next, &Visit::rank); step != path.end(); ++step)
          circle_.push_back(&edges_[step->rank][step->edges_tried - 1]);
        return;
      }
    }
  }
}

}  // namespace weft::bootstrap
