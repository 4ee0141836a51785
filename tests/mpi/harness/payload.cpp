#include "mpi/harness/payload.hpp"

namespace weft::test {
namespace {

std::uint8_t byte_at(std::size_t position, std::uint64_t seed) {
  return static_cast<std::uint8_t>((position + seed * 0x1'0001 + 1) * 0x9E37'79B9'7F4A'7C15 >> 56);
}

}  // namespace

Payload payload(std::size_t size, std::uint64_t seed) {
  Payload bytes(size);
  for (std::size_t position = 0; std::uint8_t& byte : bytes) byte = byte_at(position++, seed);
  return bytes;
}

std::size_t bytes_that_match(const Payload& bytes, std::uint64_t seed) {
  std::size_t position = 0;
  while (position < bytes.size() && bytes[position] == byte_at(position, seed)) ++position;
  return position;
}

}  // namespace weft::test
