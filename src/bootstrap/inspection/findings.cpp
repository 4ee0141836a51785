#include "bootstrap/inspection/findings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "bootstrap/inspection/wording.hpp"

namespace weft::bootstrap {
namespace {

constexpr std::size_t longest_circle_shown = 8;

/// For the start of a sentence.
std::string capital(std::string text) {
  if (text.starts_with('r')) text.front() = 'R';
  return text;
}

class Finder {
 public:
  explicit Finder(const WaitGraph& graph)
      : graph_(graph), picture_(graph.picture()), is_deadlock_(picture_.deadlock != Deadlock::none) {
    for (const Portrait& portrait : picture_.ranks) {
      for (const Unmatched& message : portrait.unmatched)
        sent_by_.emplace(message.from, Stray{portrait.rank, &message});
    }
  }

  std::vector<Finding> find() {
    for (const Portrait& portrait : picture_.ranks) find_near_misses(portrait);
    for (const Attendance* attendance : graph_.collectives()) examine(*attendance);
    find_hold_ups();
    describe_circle();
    if (is_deadlock_) find_lack_of_senders();
    if (picture_.deadlock == Deadlock::probable) find_threads();
    return std::move(findings_);
  }

 private:
  struct Stray {
    int at;
    const Unmatched* message;
  };

  void add(Finding::Kind kind, Ranks ranks, std::string text) {
    if (said_.insert(text).second) findings_.push_back({kind, std::move(ranks), capital(std::move(text))});
  }

  void find_near_misses(const Portrait& portrait);
  /// Returns whether there is one.
  bool find_near_miss(const Portrait& portrait, const Need& receive);
  void find_stray(int rank, const Need& receive);
  void examine(const Attendance& attendance);
  void examine_stalemate(const Attendance& attendance, const std::string& collective);
  void find_hold_ups();
  void describe_circle();
  [[nodiscard]] std::string_view advice_on_circle() const;
  void find_lack_of_senders();
  void find_threads();

  const WaitGraph& graph_;
  const Picture& picture_;
  bool is_deadlock_;
  std::multimap<int, Stray> sent_by_;
  std::set<std::string> said_;
  std::vector<Finding> findings_;
};

void Finder::find_near_misses(const Portrait& portrait) {
  for (const Edge& edge : graph_.edges_of(portrait.rank)) {
    if (edge.need->kind != Need::Kind::message || find_near_miss(portrait, *edge.need)) continue;
    if (is_deadlock_) find_stray(portrait.rank, *edge.need);
  }
  for (const Need& receive : portrait.receives) find_near_miss(portrait, receive);
}

bool Finder::find_near_miss(const Portrait& portrait, const Need& receive) {
  if (receive.tag == no_tag) return false;
  bool has_found = false;
  for (const Unmatched& message : portrait.unmatched) {
    const bool by_tag = receive.tag != any_tag && receive.tag != message.tag;
    const bool by_source = receive.peer != any_rank && receive.peer != message.from;
    const bool by_scope = receive.scope != message.scope;
    if (static_cast<int>(by_tag) + static_cast<int>(by_source) + static_cast<int>(by_scope) != 1) continue;
    has_found = true;
    const char* difference = by_tag ? "tag" : by_source ? "source" : "communicator";
    add(Finding::Kind::near_miss, Ranks(portrait.rank),
        fmt::format("rank {} expects {}, and has {}. Only the {} differs.", portrait.rank,
                    describe_message(graph_, receive), describe(graph_, message), difference));
  }
  return has_found;
}

void Finder::find_stray(int rank, const Need& receive) {
  for (auto [entry, end] = sent_by_.equal_range(receive.peer); entry != end; ++entry) {
    const auto [at, message] = entry->second;
    if (at == rank || message->scope != receive.scope || message->tag != receive.tag) continue;
    return add(
        Finding::Kind::near_miss, Ranks(receive.peer),
        fmt::format("rank {} expects {}. Such a message has gone to rank {}, which has not received it.",
                    rank, describe_message(graph_, receive), at));
  }
}

void Finder::examine(const Attendance& attendance) {
  const Scope* scope = graph_.scope(attendance.need.scope);
  if (attendance.present.empty()) return;
  // In a deadlock, whatever keeps the others from MPI_Finalize is the news.
  if (is_deadlock_ && scope != nullptr && scope->kind == Scope::Kind::finale) return;
  const std::string on = on_scope(graph_, attendance.need.scope);
  const std::string collective =
      (attendance.call.empty() ? "a nonblocking collective" : attendance.call) + on;
  const std::string waiters =
      fmt::format("{} {}", attendance.present.text(), inflect(attendance.present, "waits", "wait"));

  if (!attendance.rivals.empty() && !attendance.call.empty()) {
    std::map<std::string, Ranks> calls = attendance.rivals;
    calls[attendance.call] = attendance.present;
    std::string list;
    for (const auto& [call, ranks] : calls)
      list += fmt::format("{}{} called {}", list.empty() ? "" : ", ", ranks.text(), call);
    add(Finding::Kind::collective, attendance.present,
        fmt::format("The ranks disagree on which collective comes next{}: {}.", on, list));
  }
  if (const Ranks& absent = attendance.absent; !absent.empty()) {
    add(Finding::Kind::collective, absent,
        fmt::format("{} {} not reached {}, where {}: {}.", absent.text(), inflect(absent, "has", "have"),
                    collective, waiters, whereabouts(picture_, absent)));
  }
  if (const Ranks& unheard = attendance.unheard; !unheard.empty()) {
    add(Finding::Kind::collective, unheard,
        fmt::format("{} in {}, which also needs {}: {}.", waiters, collective, unheard.text(),
                    whereabouts(picture_, unheard)));
  }
  if (is_deadlock_ && attendance.absent.empty() && attendance.rivals.empty())
    examine_stalemate(attendance, collective);
}

void Finder::examine_stalemate(const Attendance& attendance, const std::string& collective) {
  const Ranks& passed = attendance.passed;
  if (passed.empty()) {
    add(Finding::Kind::collective, attendance.present,
        fmt::format(
            "Every rank has reached {}, yet they wait for each other. So their arguments disagree, such as "
            "the root or a count.",
            collective));
  } else if (!attendance.call.empty()) {
    add(Finding::Kind::collective, passed,
        fmt::format(
            "{} {} gone past {}, where {} still {}. So {} called another collective at that point, or gave "
            "another root or count.",
            passed.text(), inflect(passed, "has", "have"), collective, attendance.present.text(),
            inflect(attendance.present, "waits", "wait"), inflect(passed, "it", "they")));
  }
}

// Where chains of waits end.
void Finder::find_hold_ups() {
  std::map<int, Ranks> held_up_by;
  for (const Portrait& portrait : picture_.ranks) {
    for (const Edge& edge : graph_.edges_of(portrait.rank)) {
      if (edge.attendance != nullptr || (edge.need->peer < 0 && !edge.awaited.is_single())) continue;
      for (const int awaited : edge.awaited.list()) {
        if (picture_.ranks[awaited].state != Portrait::State::waiting || graph_.is_finalizing(awaited))
          held_up_by[awaited].add(portrait.rank);
      }
    }
  }
  for (const auto& [rank, waiters] : held_up_by) {
    const std::string why = graph_.is_finalizing(rank) ? "has called MPI_Finalize and will do nothing more"
                                                       : "is " + whereabouts(picture_.ranks[rank]);
    add(Finding::Kind::hold_up, Ranks(rank),
        fmt::format("{} {} for rank {}, which {}.", waiters.text(), inflect(waiters, "waits", "wait"), rank,
                    why));
  }
}

void Finder::describe_circle() {
  const std::vector<const Edge*>& circle = graph_.circle();
  if (circle.empty()) return;
  const int first = circle.front()->rank;
  if (circle.size() == 1)
    return add(Finding::Kind::circle, Ranks(first), fmt::format("rank {} waits for itself.", first));
  std::vector<int> ranks;
  std::string path;
  for (const Edge* edge : circle) {
    ranks.push_back(edge->rank);
    const bool is_shown = ranks.size() < longest_circle_shown || edge == circle.back();
    if (is_shown) path += fmt::format("{} -> ", edge->rank);
    if (!is_shown && ranks.size() == longest_circle_shown) path += "... -> ";
  }
  add(Finding::Kind::circle, Ranks(ranks),
      fmt::format("{} ranks wait for each other in a circle: {}{}.{}", circle.size(), path, first,
                  advice_on_circle()));
}

std::string_view Finder::advice_on_circle() const {
  const std::vector<const Edge*>& circle = graph_.circle();
  const auto all_need = [&](Need::Kind kind) {
    return std::ranges::all_of(circle, [&](const Edge* edge) { return edge->need->kind == kind; });
  };
  if (std::ranges::count(findings_, Finding::Kind::near_miss, &Finding::kind) != 0) return "";
  if (all_need(Need::Kind::receiver)) {
    return " Each of them sends before it receives, but a send may have to wait for its receive. Post the "
           "receives "
           "first, or use MPI_Sendrecv.";
  }
  if (all_need(Need::Kind::message)) return " Each of them receives before it sends.";
  if (std::ranges::all_of(circle, [](const Edge* edge) { return edge->need->is_lock(); }))
    return " Each holds a lock that the one before it wants. Take locks in the same order on every rank.";
  if (all_need(Need::Kind::post)) return " Call MPI_Win_post before MPI_Win_start.";
  const auto is_missed = [](const Edge* edge) {
    return edge->attendance != nullptr && !edge->attendance->absent.empty();
  };
  return std::ranges::all_of(circle, is_missed) ? " They call collectives in different orders." : "";
}

void Finder::find_lack_of_senders() {
  Ranks hopeful;
  for (const Portrait& portrait : picture_.ranks) {
    const auto takes_anybody = [](const Edge& edge) {
      return edge.need->kind == Need::Kind::message && !edge.is_binding();
    };
    if (std::ranges::any_of(graph_.edges_of(portrait.rank), takes_anybody)) hopeful.add(portrait.rank);
  }
  if (hopeful.empty()) return;
  add(Finding::Kind::no_sender, hopeful,
      fmt::format(
          "{} could go on with one of several messages, but every rank that could send one is waiting too, "
          "or has ended.",
          hopeful.text()));
}

void Finder::find_threads() {
  Ranks threaded;
  for (const Portrait& portrait : picture_.ranks) {
    if (portrait.other_threads > 0) threaded.add(portrait.rank);
  }
  if (threaded.empty()) return;
  add(Finding::Kind::threads, threaded,
      fmt::format("{} {} other threads. If one of them is yet to call MPI, this is no deadlock.",
                  threaded.text(), inflect(threaded, "has", "have")));
}

}  // namespace

std::vector<Finding> findings_in(const WaitGraph& graph) { return Finder(graph).find(); }

}  // namespace weft::bootstrap
