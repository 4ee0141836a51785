#pragma once

#include <bit>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.hpp"

namespace weft {

static_assert(std::endian::native == std::endian::little, "the wire format is little-endian");

using Blob = std::vector<std::byte>;

class WireWriter {
 public:
  template <Plain T>
  WireWriter& put(const T& value) {
    return put_raw(bytes_of(value));
  }
  WireWriter& put_raw(Bytes bytes) {
    const std::size_t start = out_.size();
    out_.resize(start + bytes.size());
    copy_bytes(out_.data() + start, bytes.data(), bytes.size());
    return *this;
  }
  WireWriter& put_sized(Bytes bytes) { return put(static_cast<std::uint32_t>(bytes.size())).put_raw(bytes); }
  WireWriter& put_text(std::string_view text) { return put_sized(std::as_bytes(std::span(text))); }

  [[nodiscard]] Bytes bytes() const noexcept { return out_; }
  [[nodiscard]] Blob take() noexcept { return std::move(out_); }

 private:
  Blob out_;
};

/// Reads untrusted bytes. A read past the end gives zeros and sticks, so check ok() once, after the last.
class WireReader {
 public:
  explicit WireReader(Bytes input) noexcept : rest_(input) {}

  template <Plain T>
  [[nodiscard]] T get() noexcept {
    const Bytes bytes = get_raw(sizeof(T));
    return bytes.empty() ? T{} : load<T>(bytes.data());
  }
  /// For a field at the end of a record, which an older writer does not know.
  template <Plain T>
  [[nodiscard]] T get_or(T absent) noexcept {
    return rest_.empty() ? absent : get<T>();
  }
  [[nodiscard]] Bytes get_raw(std::size_t size) noexcept {
    if (size > rest_.size()) {
      ok_ = false;
      rest_ = {};
      return {};
    }
    const Bytes bytes = rest_.first(size);
    rest_ = rest_.subspan(size);
    return bytes;
  }
  [[nodiscard]] Bytes get_sized() noexcept { return get_raw(get<std::uint32_t>()); }
  [[nodiscard]] Blob get_blob() {
    const Bytes bytes = get_sized();
    return {bytes.begin(), bytes.end()};
  }
  [[nodiscard]] std::string get_text() {
    const Bytes bytes = get_sized();
    return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
  }

  [[nodiscard]] bool ok() const noexcept { return ok_; }
  [[nodiscard]] bool at_end() const noexcept { return rest_.empty(); }

 private:
  Bytes rest_;
  bool ok_ = true;
};

}  // namespace weft
