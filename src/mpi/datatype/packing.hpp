#pragma once

#include <string_view>

#include "mpi/datatype/data.hpp"

// Packed data has no header. These check the position and the room, and change nothing when they raise.
// Those that take a position return the next one.
namespace weft::mpi {

[[nodiscard]] Count pack(const Data& data, MutableBytes packed, Count position);
[[nodiscard]] Count unpack(Bytes packed, Count position, const Data& data);
[[nodiscard]] Count pack_size(Count count, const Datatype& type);

[[nodiscard]] Count pack_external(std::string_view representation, const Data& data, MutableBytes packed,
                                  Count position);
[[nodiscard]] Count unpack_external(std::string_view representation, Bytes packed, Count position,
                                    const Data& data);
[[nodiscard]] Count pack_external_size(std::string_view representation, Count count, const Datatype& type);

}  // namespace weft::mpi
