#pragma once

#include <cstdint>

// What an adapter says that it can do. Memory alone limits how many objects there are.
namespace weft::dat {

inline constexpr int most_objects = 1 << 20;
inline constexpr int longest_queue = 1 << 20;
inline constexpr int most_segments = 16;
inline constexpr int most_private_data = 256;
inline constexpr std::uint32_t largest_transfer = INT32_MAX;

}  // namespace weft::dat
