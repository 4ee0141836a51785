#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

namespace weft::launch {

/// The variables of a process that is yet to start.
class Environment {
 public:
  Environment() = default;
  /// `entries` is a null-ended array of NAME=VALUE, like environ.
  explicit Environment(const char* const* entries);

  [[nodiscard]] std::optional<std::string_view> get(std::string_view name) const;
  void set(std::string_view name, std::string_view value);
  void unset(std::string_view name);

  [[nodiscard]] const std::vector<std::string>& entries() const noexcept { return entries_; }

  static auto fields(auto& self) { return std::tie(self.entries_); }

 private:
  std::vector<std::string> entries_;
};

}  // namespace weft::launch
