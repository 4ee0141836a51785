#pragma once

#include <array>
#include <atomic>
#include <string>
#include <string_view>

#include "base/bytes.hpp"

namespace weft::bootstrap {

/// Memory that a rank shares with its launcher, which can so tell what a dead rank was doing.
struct CallPage {
  /// One more than an offset into `names`, or zero outside any call.
  std::atomic<std::uint32_t> current;
  std::array<char, (64 * kib) - sizeof current> names;

  /// Keeps as many of the null-ended names as fit.
  void set_names(std::string_view run) noexcept;
  /// Empty outside any call, or if the rank has scribbled over the page.
  [[nodiscard]] std::string current_call() const;
};

}  // namespace weft::bootstrap
