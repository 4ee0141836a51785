#include "cli/placement_options.hpp"

#include <fmt/core.h>

#include <array>
#include <cctype>
#include <span>

#include "base/text.hpp"

namespace weft::cli {
namespace {

using launch::Level;

constexpr std::array<std::pair<std::string_view, Level>, 12> levels{{
    {"hwthread", Level::hwthread},
    {"core", Level::core},
    {"l1cache", Level::core},
    {"l2cache", Level::l2cache},
    {"l3cache", Level::l3cache},
    {"numa", Level::numa},
    {"package", Level::package},
    {"socket", Level::package},
    {"none", Level::machine},
    {"node", Level::machine},
    {"slot", Level::machine},
    {"board", Level::machine},
}};

/// These allow or forbid what Weft always allows, or mean something only across hosts.
constexpr std::array<std::string_view, 6> idle_modifiers{
    "oversubscribe", "nooversubscribe", "overload-allowed", "overload", "if-supported", "span"};

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return lower;
}

Result<Level> parse_level(std::string_view word) {
  std::string choices;
  for (const auto& [name, level] : levels) {
    if (name == word) return level;
    choices += fmt::format("{}{}", choices.empty() ? "" : ", ", name);
  }
  return fail(Errc::invalid, fmt::format("'{}' is not one of: {}", word, choices));
}

/// Open MPI writes a rank's width as PE=2, and Hydra as a bare number.
Result<> parse_modifiers(std::span<const std::string_view> groups, launch::Policy& into) {
  for (const std::string_view group : groups) {
    for (const std::string_view word : split(group, ',')) {
      if (std::ranges::count(idle_modifiers, word) != 0) continue;
      const auto width = parse_count(word.starts_with("pe=") ? word.substr(3) : word);
      if (!width) {
        return fail(Errc::invalid,
                    fmt::format("'{}' is not one of: PE=CORES, OVERSUBSCRIBE, overload-allowed", word));
      }
      into.cores_per_rank = *width;
    }
  }
  return {};
}

}  // namespace

Result<int> parse_count(std::string_view value) {
  constexpr int most = 1'000'000;
  const int count = to_number(value).value_or(0);
  if (count < 1 || count > most)
    return fail(Errc::invalid, fmt::format("expected a whole number from 1 to {}", most));
  return count;
}

Result<> parse_bind_to(std::string_view value, launch::Policy& into) {
  const std::string text = lower_case(value);
  const auto words = split(text, ':');
  return parse_level(words.front()).and_then([&](Level level) {
    into.bind_to = level;
    return parse_modifiers(std::span(words).subspan(1), into);
  });
}

Result<Mapping> parse_map_by(std::string_view value, launch::Policy& into) {
  const std::string text = lower_case(value);
  const auto all_words = split(text, ':');
  std::span<const std::string_view> words = all_words;
  const bool per_part = words.front() == "ppr";
  if (per_part) {
    const auto count = parse_count(words.size() < 3 ? "" : words[1]);
    if (!count) return fail(Errc::invalid, "expected ppr:RANKS:PART, such as ppr:2:socket");
    into.ranks_per_part = *count;
    words = words.subspan(2);
  }
  // Open MPI allows modifiers alone, as in ":OVERSUBSCRIBE".
  const auto level = words.front().empty() && words.size() > 1 ? Level::machine : parse_level(words.front());
  if (!level) return Failure(level.error());
  into.map_by = *level;
  return parse_modifiers(words.subspan(1), into).map([&] {
    return Mapping{per_part, words.front() == "node"};
  });
}

}  // namespace weft::cli
