#pragma once

#include <memory>

#include "fabric/buffer.hpp"
#include "ofi/abi.hpp"

namespace weft::ofi {

using fabric::Buffer;

/// The memory of an I/O vector.
class Scatter final : public fabric::Layout {
 public:
  /// These are false if there are too many parts.
  [[nodiscard]] bool take(const iovec* parts, std::size_t count) noexcept {
    if (count > parts_.size()) return false;
    for (const iovec& part : std::span(parts, count)) add(part.iov_base, part.iov_len);
    return true;
  }
  [[nodiscard]] bool take(const fi_ioc* parts, std::size_t count, std::size_t element_size) noexcept {
    if (count > parts_.size()) return false;
    for (const fi_ioc& part : std::span(parts, count)) add(part.addr, part.count * element_size);
    return true;
  }

  /// It refers to this object only if it has several parts.
  [[nodiscard]] Buffer buffer() const noexcept {
    return count_ > 1 ? Buffer{nullptr, size_, this} : Buffer{count_ == 1 ? parts_[0].base : nullptr, size_};
  }
  /// Makes such a buffer outlive the call that made it, for as long as the result lives.
  [[nodiscard]] static std::unique_ptr<Scatter> keep(Buffer& buffer) {
    if (buffer.is_contiguous()) return nullptr;
    auto kept = std::make_unique<Scatter>(static_cast<const Scatter&>(*buffer.layout));
    buffer.layout = kept.get();
    return kept;
  }

  void gather(const std::byte* /*base*/, std::size_t offset, MutableBytes to) const noexcept override {
    visit(offset, to.size(), [&](std::byte* piece, std::size_t done, std::size_t size) {
      copy_bytes(to.data() + done, piece, size);
    });
  }
  void scatter(std::byte* /*base*/, std::size_t offset, Bytes from) const noexcept override {
    visit(offset, from.size(), [&](std::byte* piece, std::size_t done, std::size_t size) {
      copy_bytes(piece, from.data() + done, size);
    });
  }

 private:
  struct Part {
    std::byte* base;
    std::size_t size;
  };

  void add(void* base, std::size_t size) noexcept {
    if (size != 0) parts_[count_++] = {static_cast<std::byte*>(base), size};
    size_ += size;
  }

  template <class Visitor>
  void visit(std::size_t offset, std::size_t size, const Visitor& visitor) const noexcept {
    for (std::size_t index = 0, done = 0; done < size; ++index) {
      const Part& part = parts_[index];
      const std::size_t skipped = std::min(offset, part.size);
      const std::size_t length = std::min(part.size - skipped, size - done);
      visitor(part.base + skipped, done, length);
      offset -= skipped;
      done += length;
    }
  }

  std::array<Part, limits::vector_parts> parts_;
  std::size_t count_ = 0;
  std::size_t size_ = 0;
};

}  // namespace weft::ofi
