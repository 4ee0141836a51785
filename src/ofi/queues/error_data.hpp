#pragma once

#include <string>

#include "base/wire.hpp"
#include "ofi/abi.hpp"

// An error entry's `err_data`. If its `prov_errno` is not zero, that is a sentence which says the cause.
namespace weft::ofi {

struct ErrorData {
  [[nodiscard]] static ErrorData of(const Error& cause) {
    const Bytes text = bytes_at(cause.message.c_str(), cause.message.size() + 1);
    return {errno_of(cause.code), {text.begin(), text.end()}};
  }

  int number = 0;
  Blob bytes;
};

/// Gives an entry its data: in the caller's buffer, or else in one that is good until the next call.
class ErrorShelf {
 public:
  template <class ErrorEntry>
  void fill(ErrorEntry& entry, const ErrorData& data, std::uint32_t api_version) {
    const bool has_size = api_version >= FI_VERSION(1, 5);
    // Programs pass a used entry in again, so our buffer never moves, and is not taken for theirs.
    shelf_.resize(limits::private_data);
    const bool has_buffer =
        has_size && entry.err_data_size != 0 && entry.err_data != nullptr && entry.err_data != shelf_.data();
    auto* buffer = has_buffer ? static_cast<std::byte*>(entry.err_data) : shelf_.data();
    const std::size_t size = std::min(has_buffer ? entry.err_data_size : shelf_.size(), data.bytes.size());
    copy_bytes(buffer, data.bytes.data(), size);
    if (data.number != 0) buffer[size - 1] = std::byte{};
    entry.prov_errno = data.number;
    entry.err_data = has_buffer || size != 0 ? buffer : nullptr;
    if (has_size) entry.err_data_size = size;
  }

 private:
  Blob shelf_;
};

/// fi_cq_strerror() and fi_eq_strerror().
template <class Queue>
const char* explain(Queue* /*queue*/, int number, const void* data, char* buffer, std::size_t size) noexcept {
  const char* text = number != 0 && data != nullptr ? static_cast<const char*>(data) : "no more is known";
  if (buffer == nullptr || size == 0) return text;
  const std::size_t length = std::min(std::strlen(text), size - 1);
  std::memmove(buffer, text, length);
  buffer[length] = '\0';
  return buffer;
}

}  // namespace weft::ofi
