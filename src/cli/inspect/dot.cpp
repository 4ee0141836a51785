#include <fmt/core.h>

#include <algorithm>

#include "bootstrap/inspection/wording.hpp"
#include "cli/inspect/formats.hpp"

namespace weft::cli {
namespace {

using namespace bootstrap;

constexpr std::string_view in_circle = ", color=red, fontcolor=red";

std::string dot_string(std::string_view label) {
  std::string text = "\"";
  for (const char letter : label) {
    if (letter == '"' || letter == '\\' || letter == '\n') text += '\\';
    text += letter == '\n' ? 'n' : letter;
  }
  return text + '"';
}

/// The arrow itself says who, so its label says only what.
std::string label_of(const WaitGraph& graph, const Edge& edge) {
  const Need& need = *edge.need;
  const std::string tag = need.tag == no_tag ? "" : ", " + describe_tag(need.tag);
  std::string what = need.kind == Need::Kind::post ? "MPI_Win_post" : "MPI_Win_complete";
  if (need.kind == Need::Kind::message) what = "message" + tag;
  if (need.kind == Need::Kind::receiver) what = fmt::format("receive of {}{}", describe_size(need.size), tag);
  if (need.is_lock()) what = "lock on " + describe_peer(need.peer);
  const std::string scope = graph.name_of_scope(need.scope);
  return scope.empty() ? what : what + '\n' + scope;
}

// A collective is a node of its own, which saves an arrow from each of its ranks to each that is missing.
class Drawing {
 public:
  explicit Drawing(const Picture& picture) : graph_(picture), collectives_(graph_.collectives()) {}

  std::string draw() {
    text_ = fmt::format("digraph \"job {}\" {{\n  node [shape=box, style=rounded];\n", graph_.picture().job);
    for (const Portrait& portrait : graph_.picture().ranks) draw(portrait);
    for (const Attendance* collective : collectives_) draw(*collective);
    for (const Portrait& portrait : graph_.picture().ranks) {
      for (const Edge& edge : graph_.edges_of(portrait.rank)) draw(edge);
    }
    return std::move(text_ += "}\n");
  }

 private:
  [[nodiscard]] std::string node_of(const Attendance& collective) const {
    return fmt::format("collective{}", std::ranges::find(collectives_, &collective) - collectives_.begin());
  }

  void draw(const Portrait& portrait) {
    std::string label = fmt::format("rank {}\n{}", portrait.rank, whereabouts(portrait));
    if (!portrait.waits.empty()) {
      label += " for " + describe(portrait.waits.front().length);
      if (const std::string site = describe(portrait.waits.front().site); !site.empty()) label += '\n' + site;
    }
    const bool is_in_circle = std::ranges::count(graph_.circle(), portrait.rank, &Edge::rank) != 0;
    text_ += fmt::format("  rank{} [label={}{}];\n", portrait.rank, dot_string(label),
                         is_in_circle ? in_circle : "");
  }

  void draw(const Attendance& collective) {
    const std::string name = collective.call.empty() ? "a nonblocking collective" : collective.call;
    text_ += fmt::format("  {} [label={}, shape=ellipse];\n", node_of(collective),
                         dot_string(name + on_scope(graph_, collective.need.scope)));
    const auto point_to = [&](const Ranks& ranks, const std::string& label) {
      for (const int rank : ranks.list())
        text_ += fmt::format("  {} -> rank{} [label={}];\n", node_of(collective), rank, dot_string(label));
    };
    point_to(collective.absent, "not reached");
    point_to(collective.unheard, "no answer");
    for (const auto& [call, ranks] : collective.rivals) point_to(ranks, "called " + call);
  }

  void draw(const Edge& edge) {
    const std::string_view colour = std::ranges::count(graph_.circle(), &edge) != 0 ? in_circle : "";
    if (edge.attendance != nullptr) {
      text_ += fmt::format("  rank{} -> {} [label=\"waits in\"{}];\n", edge.rank, node_of(*edge.attendance),
                           colour);
      return;
    }
    const std::string label = dot_string(label_of(graph_, edge));
    for (const int rank : edge.awaited.list()) {
      text_ += fmt::format("  rank{} -> rank{} [label={}{}{}];\n", edge.rank, rank, label, colour,
                           edge.is_binding() ? "" : ", style=dashed");
    }
  }

  WaitGraph graph_;
  std::vector<const Attendance*> collectives_;
  std::string text_;
};

}  // namespace

std::string as_dot(const Picture& picture) { return Drawing(picture).draw(); }

}  // namespace weft::cli
