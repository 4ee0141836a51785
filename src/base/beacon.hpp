#pragma once

#include "base/error.hpp"
#include "base/fd.hpp"

namespace weft {

/// A descriptor for a program's own event loop. It is readable while it is raised, and while a descriptor
/// that it follows is. Not thread-safe.
class Beacon {
 public:
  [[nodiscard]] static Result<Beacon> open();

  [[nodiscard]] bool follow(int fd) const noexcept;
  void stop_following(int fd) const noexcept;

  void raise() noexcept;
  void lower() noexcept;

  [[nodiscard]] int fd() const noexcept { return set_.get(); }

 private:
  Beacon() = default;

  Fd event_;
  Fd set_;
  bool is_raised_ = false;
};

}  // namespace weft
