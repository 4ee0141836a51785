#pragma once

#include <cstdint>
#include <vector>

namespace weft::test {

using Payload = std::vector<std::uint8_t>;

/// Bytes that differ by seed and by position.
[[nodiscard]] Payload payload(std::size_t size, std::uint64_t seed);
/// How many at the start are those of that seed's payload.
[[nodiscard]] std::size_t bytes_that_match(const Payload& bytes, std::uint64_t seed);

}  // namespace weft::test
