#include "bootstrap/inspection/report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <utility>

#include "base/log.hpp"
#include "base/text.hpp"
#include "bootstrap/inspection/findings.hpp"
#include "bootstrap/inspection/wording.hpp"

namespace weft::bootstrap {
namespace {

constexpr std::size_t line_width = 100;
constexpr std::size_t widest_label = 16;

/// How many of each thing are shown.
struct Limits {
  std::size_t findings_of_a_kind;
  std::size_t rows;
  std::size_t details;
};
constexpr Limits screenful{3, 10, 4};
constexpr Limits unlimited{SIZE_MAX, SIZE_MAX, SIZE_MAX};

using Lines = std::vector<std::string>;

/// Ranks of which the same is to be said, but for the time.
struct Row {
  Ranks ranks;
  Lines lines;
  Duration shortest_wait = forever;
};

void keep_first(Lines& lines, std::size_t most, std::uint64_t already_left_out, std::string_view lead) {
  const std::uint64_t left_out = already_left_out + (lines.size() - std::min(lines.size(), most));
  lines.resize(std::min(lines.size(), most));
  if (left_out != 0) lines.push_back(fmt::format("{} {} more", lead, left_out));
}

class Report {
 public:
  Report(const Picture& picture, Limits limits)
      : picture_(picture), graph_(picture), findings_(findings_in(graph_)), limits_(limits) {}

  std::string write() {
    write_findings();
    write_ranks();
    write_scopes();
    write_links();
    return std::move(text_);
  }

 private:
  void write_findings();
  void write_ranks();
  void write_row(const Row& row, std::size_t label_width);
  void write_scopes();
  void write_links();
  [[nodiscard]] std::vector<Row> rows() const;
  [[nodiscard]] Lines lines_for(const Portrait& portrait) const;
  [[nodiscard]] Lines needs_of(int rank, const Wait& wait) const;
  void write_wrapped(std::string_view lead, std::string_view sentences);

  const Picture& picture_;
  WaitGraph graph_;
  std::vector<Finding> findings_;
  Limits limits_;
  std::string text_;
};

void Report::write_wrapped(std::string_view lead, std::string_view sentences) {
  std::string line(lead);
  for (const std::string_view word : split(sentences, ' ')) {
    if (line.size() > lead.size() && line.size() + 1 + word.size() > line_width)
      text_ += std::exchange(line, std::string(lead.size(), ' ')) + '\n';
    (line += ' ') += word;
  }
  text_ += line + '\n';
}

void Report::write_findings() {
  if (!findings_.empty()) text_ += "\nWhy\n";
  for (auto next = findings_.begin(); next != findings_.end();) {
    Lines alike;
    for (const Finding::Kind kind = next->kind; next != findings_.end() && next->kind == kind; ++next)
      alike.push_back(next->text);
    keep_first(alike, limits_.findings_of_a_kind, 0, "Of this kind there are");
    for (const std::string& finding : alike) write_wrapped("  *", finding);
  }
}

Lines Report::needs_of(int rank, const Wait& wait) const {
  const char* conjunction = wait.needs_just_one ? "   or for" : "  and for";
  Lines lines;
  for (const Edge& edge : graph_.edges_of(rank)) {
    if (edge.wait == &wait)
      lines.push_back(
          fmt::format("{} {}", lines.empty() ? "waits for" : conjunction, describe(graph_, edge)));
  }
  keep_first(lines, limits_.details, wait.more_needs, conjunction);
  return lines;
}

Lines Report::lines_for(const Portrait& portrait) const {
  Lines lines;
  if (portrait.waits.empty()) lines.push_back(whereabouts(portrait));
  for (const Wait& wait : portrait.waits) {
    const std::string site = describe(wait.site);
    lines.push_back(fmt::format("{}{}{}{}", lines.empty() ? "" : "another thread: ",
                                wait.call.empty() ? "a wait" : wait.call, site.empty() ? "" : " at ", site));
    std::ranges::move(needs_of(portrait.rank, wait), std::back_inserter(lines));
  }
  Lines unmatched;
  for (const Unmatched& message : portrait.unmatched)
    unmatched.push_back("has not received " + describe(graph_, message));
  keep_first(unmatched, limits_.details, portrait.more_unmatched, "has not received");
  std::ranges::move(unmatched, std::back_inserter(lines));
  return lines;
}

std::vector<Row> Report::rows() const {
  std::vector<Row> rows;
  std::map<Lines, std::size_t> places;
  for (const Portrait& portrait : picture_.ranks) {
    const auto [place, is_new] = places.try_emplace(lines_for(portrait), rows.size());
    if (is_new) rows.push_back({.lines = place->first});
    Row& row = rows[place->second];
    row.ranks.add(portrait.rank);
    if (!portrait.waits.empty())
      row.shortest_wait = std::min(row.shortest_wait, portrait.waits.front().length);
  }
  return rows;
}

void Report::write_ranks() {
  std::vector<Row> shown = rows();
  std::vector<int> left_out;
  if (shown.size() > limits_.rows) {
    // Those that the first findings point at are worth the most.
    const auto relevance = [&](const Row& row) {
      return std::ranges::find_if(findings_,
                                  [&](const Finding& one) { return one.ranks.contains(row.ranks.front()); });
    };
    std::ranges::stable_sort(shown, {}, relevance);
    for (; shown.size() > limits_.rows; shown.pop_back())
      std::ranges::copy(shown.back().ranks.list(), std::back_inserter(left_out));
    std::ranges::sort(shown, {}, [](const Row& row) { return row.ranks.front(); });
  }
  std::size_t label_width = 0;
  for (const Row& row : shown)
    label_width = std::max(label_width, std::min(row.ranks.numbers().size(), widest_label));
  text_ += "\nRanks\n";
  for (const Row& row : shown) write_row(row, label_width);
  if (!left_out.empty()) text_ += fmt::format("  and {} more\n", left_out.size());
}

void Report::write_row(const Row& row, std::size_t label_width) {
  std::string label = row.ranks.numbers();
  if (label.size() > label_width) text_ += fmt::format("  {}\n", std::exchange(label, ""));
  std::string head = row.lines.front();
  if (row.shortest_wait != forever) head += ", for " + describe(row.shortest_wait);
  if (const Portrait& only = picture_.ranks[row.ranks.front()];
      row.ranks.is_single() && only.process != 0 && !only.is_gone())
    head += fmt::format(" (process {} on {})", only.process, only.host);
  text_ += fmt::format("  {:<{}}  {}\n", label, label_width, head);
  for (const std::string& line : std::span(row.lines).subspan(1))
    text_ += fmt::format("  {:<{}}    {}\n", "", label_width, line);
}

void Report::write_scopes() {
  Lines lines;
  for (const Scope* scope : graph_.nameless_scopes())
    lines.push_back(fmt::format("{} has {}", graph_.name_of_scope(scope->id), scope->members.text()));
  keep_first(lines, limits_.rows, 0, "and");
  if (!lines.empty()) text_ += "\nUnnamed\n";
  for (const std::string& line : lines) write_wrapped(" ", line);
}

void Report::write_links() {
  std::map<std::pair<std::string, std::string>, Lines> uses;
  for (const Portrait& portrait : picture_.ranks) {
    for (const auto& [link, reason, peers] : portrait.links)
      uses[{link, reason}].push_back(fmt::format("{} to {}", portrait.rank, peers.numbers()));
  }
  if (!uses.empty()) text_ += "\nLinks\n";
  for (std::size_t shown = 0; auto& [kind, pairs] : uses) {
    if (shown++ == limits_.rows)
      return write_wrapped(" ", fmt::format("and {} more", uses.size() - limits_.rows));
    write_wrapped(fmt::format("  {:<6}", kind.first.empty() ? "none" : kind.first), kind.second);
    keep_first(pairs, limits_.rows, 0, "and");
    std::string list;
    for (const std::string& pair : pairs) list += (list.empty() ? "" : "; ") + pair;
    write_wrapped("        ", list);
  }
}

std::string headline(const Picture& picture) {
  const auto waiting = std::ranges::count(picture.ranks, Portrait::State::waiting, &Portrait::state);
  std::string who = waiting == 1   ? "the only rank is"
                    : waiting == 2 ? "both ranks are"
                                   : fmt::format("all {} ranks are", waiting);
  if (waiting != picture.size) who = "every rank that is left is";
  return fmt::format("{}deadlock: {} waiting, and nothing is on its way",
                     picture.deadlock == Deadlock::probable ? "probable " : "", who);
}

}  // namespace

std::string full_report(const Picture& picture) {
  std::string text = fmt::format("Job {}: {}\n{} rank{}, started {} ago\n", picture.job, picture.command,
                                 picture.size, picture.size == 1 ? "" : "s", describe(picture.age));
  if (picture.deadlock != Deadlock::none) text += fmt::format("\n{}\n", headline(picture));
  return text + Report(picture, unlimited).write();
}

void report_deadlock(const Picture& picture, bool will_abort) {
  std::string text = fmt::format("{}\n{}", headline(picture), Report(picture, screenful).write());
  if (!will_abort)
    text += fmt::format("\nThe job is left running. `weft inspect {}` shows it in full.\n", picture.job);
  Log().error(text);
}

}  // namespace weft::bootstrap
