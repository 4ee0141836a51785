#pragma once

#include <cstdint>
#include <optional>

#include "fabric/buffer.hpp"

namespace weft::fabric {

/// Bytes of a region: `count` blocks of `length`, which start `stride` apart from `offset` on.
struct Span {
  /// From the lowest byte to just after the highest.
  struct Hull {
    std::uint64_t start;
    std::uint64_t length;
  };

  [[nodiscard]] std::uint64_t size() const noexcept { return length * count; }
  /// Empty if the span has no block, reaches below zero, or overflows.
  [[nodiscard]] std::optional<Hull> hull() const noexcept {
    if (count == 1) [[likely]]
      return Hull{offset, length};
    return strided_hull();
  }

  std::uint64_t offset = 0;
  std::uint64_t length = 0;
  std::int64_t stride = 0;
  std::uint64_t count = 1;

 private:
  [[nodiscard]] std::optional<Hull> strided_hull() const noexcept;
};

/// A span that has been checked, in this process's memory.
struct Place {
  /// These take the span's bytes in order, from number `offset` on.
  void read(std::uint64_t offset, MutableBytes to) const noexcept {
    span.count == 1 ? copy_bytes(to.data(), first + offset, to.size()) : gather(offset, to);
  }
  void write(std::uint64_t offset, Bytes from) const noexcept {
    span.count == 1 ? copy_bytes(first + offset, from.data(), from.size()) : scatter(offset, from);
  }

  /// Calls `visit(memory, bytes before it, size)` for each block's part of that range.
  template <class Visitor>
  void for_each_block(std::uint64_t offset, std::size_t size, const Visitor& visit) const noexcept {
    if (size == 0) return;
    auto block = static_cast<std::int64_t>(offset < span.length ? 0 : offset / span.length);
    for (std::size_t done = 0, within = offset - block * span.length; done < size; ++block, within = 0) {
      const std::size_t part = span.length - within < size - done ? span.length - within : size - done;
      visit(first + block * span.stride + within, done, part);
      done += part;
    }
  }

  std::byte* first;  ///< Of the first block.
  Span span;

 private:
  void gather(std::uint64_t offset, MutableBytes to) const noexcept;
  void scatter(std::uint64_t offset, Bytes from) const noexcept;
};

}  // namespace weft::fabric
