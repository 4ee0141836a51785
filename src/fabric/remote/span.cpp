#include "fabric/remote/span.hpp"

namespace weft::fabric {

std::optional<Span::Hull> Span::strided_hull() const noexcept {
  const std::uint64_t step = stride < 0 ? -static_cast<std::uint64_t>(stride) : stride;
  std::uint64_t bytes = 0;
  std::uint64_t to_last = 0;
  std::uint64_t reach = 0;
  if (count == 0 || __builtin_mul_overflow(length, count, &bytes) ||
      __builtin_mul_overflow(step, count - 1, &to_last) || __builtin_add_overflow(to_last, length, &reach) ||
      (stride < 0 && to_last > offset)) {
    return std::nullopt;
  }
  return Hull{stride < 0 ? offset - to_last : offset, reach};
}

void Place::gather(std::uint64_t offset, MutableBytes to) const noexcept {
  for_each_block(offset, to.size(), [&](const std::byte* block, std::size_t done, std::size_t size) {
    copy_bytes(to.data() + done, block, size);
  });
}

void Place::scatter(std::uint64_t offset, Bytes from) const noexcept {
  for_each_block(offset, from.size(), [&](std::byte* block, std::size_t done, std::size_t size) {
    copy_bytes(block, from.data() + done, size);
  });
}

}  // namespace weft::fabric
