#pragma once

#include <array>

#include "base/bytes.hpp"

namespace weft {

/// The secret that admits a process: its job's, or its user's.
using Key = std::array<std::byte, 32>;
using Proof = std::array<std::byte, 32>;

void fill_random(MutableBytes bytes) noexcept;

template <Plain T>
[[nodiscard]] T make_random() noexcept {
  T value;
  fill_random(std::as_writable_bytes(std::span(&value, 1)));
  return value;
}

[[nodiscard]] Proof prove(const Key& key, Bytes statement) noexcept;

/// Takes the same time whichever byte is wrong.
[[nodiscard]] bool verify(const Key& key, Bytes statement, const Proof& proof) noexcept;

}  // namespace weft
