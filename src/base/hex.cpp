#include "base/hex.hpp"

#include <sodium/utils.h>

namespace weft {

std::string to_hex(Bytes bytes) {
  if (bytes.empty()) return {};
  std::string digits(2 * bytes.size(), '\0');
  ::sodium_bin2hex(digits.data(), digits.size() + 1, reinterpret_cast<const unsigned char*>(bytes.data()),
                   bytes.size());
  return digits;
}

std::optional<Blob> from_hex(std::string_view digits) {
  Blob bytes(digits.size() / 2 + 1);
  std::size_t size = 0;
  if (::sodium_hex2bin(reinterpret_cast<unsigned char*>(bytes.data()), bytes.size(), digits.data(),
                       digits.size(), " \r\n", &size, nullptr) != 0) {
    return std::nullopt;
  }
  bytes.resize(size);
  return bytes;
}

}  // namespace weft
