#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>

// Version 1 of the wire, in hexadecimal with a space between fields. A release may add to these records,
// and changes none. Each test has real code produce the bytes, and real code act on the same bytes.
namespace weft::recorded {

inline std::string digits_in(std::string_view record) {
  std::string digits(record);
  std::erase(digits, ' ');
  return digits;
}

inline std::string bytes_in(std::string_view record) {
  const std::string digits = digits_in(record);
  std::string bytes;
  for (std::size_t at = 0; at < digits.size(); at += 2)
    bytes += static_cast<char>(std::stoi(digits.substr(at, 2), nullptr, 16));
  return bytes;
}

template <class Sequence>
std::string digits_of(const Sequence& bytes) {
  std::string digits;
  for (const auto byte : bytes) digits += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  return digits;
}

}  // namespace weft::recorded
