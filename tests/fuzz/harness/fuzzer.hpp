#pragma once

#include <algorithm>
#include <array>
#include <tuple>
#include <vector>

#include "base/pinned.hpp"
#include "base/wire.hpp"

// An input is a list of records, so that a mutation changes one message and leaves the others whole.
namespace weft::fuzz {

struct Record {
  template <class Code>
  Record(Code what, Bytes content = {})
      : code(static_cast<std::uint8_t>(what)), bytes(content.begin(), content.end()) {}
  template <class Code>
  Record(Code what, std::string_view content) : Record(what, std::as_bytes(std::span(content))) {}

  /// The code as one of an enumeration that ends with `count`.
  template <class Code>
  [[nodiscard]] Code as() const noexcept {
    return static_cast<Code>(code % static_cast<unsigned>(Code::count));
  }
  [[nodiscard]] std::string_view text() const noexcept {
    return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
  }
  /// The bytes that it lacks are zeros.
  template <Plain T>
  [[nodiscard]] T value() const noexcept {
    std::array<std::byte, sizeof(T)> padded{};
    copy_bytes(padded.data(), bytes.data(), std::min(bytes.size(), sizeof(T)));
    return load<T>(padded.data());
  }

  std::uint8_t code;
  Blob bytes;
};

using Input = std::vector<Record>;

// Each fuzzer defines these two.
/// Valid traffic, made by the real encoders.
[[nodiscard]] std::vector<Input> seeds();
/// `input` is not empty.
void run(const Input& input);

/// Ends the run as a finding unless the rule is kept.
void require(bool is_kept, const char* rule) noexcept;
/// Reads every byte, so that AddressSanitizer judges the range.
void touch(Bytes bytes) noexcept;
/// From here on, nonces and keys repeat those since the start of the run.
void rewind_randomness() noexcept;

/// While one lives, the fuzzer calls a listener of its own. At all other times connect(2) is refused,
/// whatever address an input names, and no name is ever looked up.
struct OwnCall : Pinned {
  OwnCall() noexcept;
  ~OwnCall();
};

}  // namespace weft::fuzz
