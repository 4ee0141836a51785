#pragma once

namespace weft {

/// Base of objects that others know by address, and that therefore neither copy nor move.
class Pinned {
 public:
  Pinned() = default;
  Pinned(const Pinned&) = delete;
  Pinned& operator=(const Pinned&) = delete;

 protected:
  ~Pinned() = default;
};

}  // namespace weft
