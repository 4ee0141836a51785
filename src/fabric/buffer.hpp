#pragma once

#include "base/bytes.hpp"

namespace weft::fabric {

/// Maps a message's bytes to scattered memory. A call may start and stop at any byte, in any order,
/// and comes from any thread with the engine held, so a layout keeps no state and calls nothing back.
class Layout {
 public:
  virtual ~Layout() = default;
  /// Copies the message's bytes from `offset` on, out of the memory at `base`, until `to` is full.
  virtual void gather(const std::byte* base, std::size_t offset, MutableBytes to) const noexcept = 0;
  virtual void scatter(std::byte* base, std::size_t offset, Bytes from) const noexcept = 0;
};

/// The memory of one message. It owns nothing, and a send never writes to it.
struct Buffer {
  std::byte* base = nullptr;
  std::size_t size = 0;            ///< Of the message, not of the memory that it is spread over.
  const Layout* layout = nullptr;  ///< Null if contiguous.

  [[nodiscard]] static Buffer of(const void* data, std::size_t size) noexcept {
    return {static_cast<std::byte*>(const_cast<void*>(data)), size};
  }

  [[nodiscard]] bool is_contiguous() const noexcept { return layout == nullptr; }

  void read(std::size_t offset, MutableBytes to) const noexcept {
    if (is_contiguous()) [[likely]] {
      copy_bytes(to.data(), base + offset, to.size());
    } else if (!to.empty()) {
      layout->gather(base, offset, to);
    }
  }

  void write(std::size_t offset, Bytes from) const noexcept {
    if (is_contiguous()) [[likely]] {
      copy_bytes(base + offset, from.data(), from.size());
    } else if (!from.empty()) {
      layout->scatter(base, offset, from);
    }
  }
};

}  // namespace weft::fabric
