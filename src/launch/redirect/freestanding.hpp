#pragma once

#include <array>
#include <climits>
#include <string_view>

// The little that the audit module needs of a C library.
namespace weft::launch {

/// Text of limited length, on its way to a system call.
class PathBuffer {
 public:
  PathBuffer& append(std::string_view text) noexcept;
  PathBuffer& append(std::size_t number) noexcept;

  /// It is neither empty nor cut short.
  [[nodiscard]] bool is_usable() const noexcept { return size_ != 0 && size_ < letters_.size(); }
  [[nodiscard]] char* c_str() noexcept { return letters_.data(); }

 private:
  std::array<char, PATH_MAX> letters_{};
  std::size_t size_ = 0;
};

/// What follows `start` in the first entry that begins with it.
[[nodiscard]] std::string_view value_in(char** environment, std::string_view start) noexcept;
/// Removes the first item from a list with colons.
std::string_view take_item(std::string_view& list) noexcept;
[[nodiscard]] std::string_view basename_of(std::string_view path) noexcept;

/// Returns a negated errno on failure, and always fails on a processor that it does not know.
long system_call(long number, long first, long second, long third, long fourth = 0) noexcept;

}  // namespace weft::launch
