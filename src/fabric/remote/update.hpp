#pragma once

#include "fabric/arithmetic/rules.hpp"
#include "fabric/remote/access.hpp"

// What an access does to memory, whether a peer's frame asked for it or this process has the memory mapped.
namespace weft::fabric {

class Update {
 public:
  /// Empty if the operator is not defined for the element, or the target is not made of whole elements.
  [[nodiscard]] static std::optional<Update> of(bool is_compare_swap, Operator op, Element element,
                                                const Span& target) noexcept;
  [[nodiscard]] static std::optional<Update> of(const Access& access) noexcept {
    return of(access.kind == Access::Kind::compare_swap, access.op, access.element, access.target);
  }

  [[nodiscard]] std::size_t element_size() const noexcept { return element_size_; }
  /// How many bytes of operand go with so many of the target.
  [[nodiscard]] std::size_t operand_size(std::size_t size) const noexcept { return size * operands_; }

  /// For memory that a link updates natively too, heeding neither engine nor guard.
  void go_word_by_word() noexcept { goes_word_by_word_ = element_size_ == sizeof(std::uint64_t); }

  /// Updates `size` of the place's bytes from `offset` on. `before` may be null.
  /// It fails with `peer_failed`, and does nothing, if a process has died holding the guard.
  [[nodiscard]] Errc apply(const Place& place, std::uint64_t offset, std::size_t size,
                           const std::byte* operand, std::byte* before, SharedLock* guard) const noexcept;

 private:
  void apply_plainly(std::byte* memory, std::size_t size, const std::byte* operand) const noexcept;
  template <class Word>
  bool try_atomically(std::byte* memory, const std::byte* operand, std::byte* before) const noexcept;

  Kernel kernel_ = nullptr;  // Both are null for compare and swap.
  Rule rule_ = nullptr;
  std::uint8_t element_size_ = 0;
  std::uint8_t operands_ = 1;
  bool is_padded_ = false;
  bool goes_word_by_word_ = false;
};

/// What is wrong with an access as far as its initiator can tell, or `ok`.
[[nodiscard]] Errc check(const Access& access) noexcept;

/// Does a put, get, update or compare and swap at once, with no engine, on a region whose first byte this
/// process has at `base`. An update needs the region's guard, or else the owner's engine held.
[[nodiscard]] Errc perform(const Access& access, std::byte* base, SharedLock* guard) noexcept;

}  // namespace weft::fabric
