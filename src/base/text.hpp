#pragma once

#include <algorithm>
#include <charconv>
#include <optional>
#include <string_view>
#include <vector>

namespace weft {

/// Keeps empty pieces, so there is always at least one.
[[nodiscard]] inline std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(text.find(separator, start), text.size());
    pieces.push_back(text.substr(start, end - start));
    start = end + 1;
  }
  return pieces;
}

/// The value of a decimal number that is the whole of `text`.
template <class Number = int>
[[nodiscard]] std::optional<Number> to_number(std::string_view text) {
  Number number{};
  const auto [rest, problem] = std::from_chars(text.begin(), text.end(), number);
  return problem == std::errc{} && rest == text.end() ? std::optional(number) : std::nullopt;
}

/// The value of `name` in a null-ended array of NAME=VALUE, like environ. Empty if it is not there.
[[nodiscard]] inline std::string_view look_up(const char* const* environment, std::string_view name) {
  for (; environment != nullptr && *environment != nullptr; ++environment) {
    const std::string_view entry = *environment;
    if (entry.starts_with(name) && entry.substr(name.size()).starts_with('=')) {
      return entry.substr(name.size() + 1);
    }
  }
  return {};
}

}  // namespace weft
