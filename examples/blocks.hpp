// What block_server.cpp and block_client.cpp agree on.
#pragma once

#include <weft/rpc.hpp>

namespace blocks {

using Id = std::uint64_t;

inline constexpr std::size_t largest = 4 << 20;

/// Stores the call's source.
inline constexpr weft::rpc::Method<Id, weft::rpc::Nothing> write{"blocks.write"};
/// Fills the call's sink, and returns the block's size.
inline constexpr weft::rpc::Method<Id, std::uint64_t> read{"blocks.read"};

}  // namespace blocks
