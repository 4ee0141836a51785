#pragma once

#include <optional>

#include "base/error.hpp"
#include "base/fd.hpp"

namespace weft::launch {

/// Turns the signals that a launcher acts on into input. Open it before starting any thread.
class Signals {
 public:
  [[nodiscard]] static Result<Signals> open();

  [[nodiscard]] int fd() const noexcept { return fd_.get(); }
  [[nodiscard]] std::optional<int> next() const noexcept;

  /// Lets the signals that ask for an end have their usual effect on us again.
  static void release() noexcept;
  [[nodiscard]] static bool asks_for_end(int number) noexcept;

 private:
  Fd fd_;
};

}  // namespace weft::launch
