#pragma once

#include "mpi/datatype/data.hpp"

// The standard's portable representation: big-endian, with fixed sizes and no padding. The bytes are
// `count` times the type's external size. An integer that is too wide keeps its low bytes, as the standard
// advises.
namespace weft::mpi {

void to_external32(const Data& data, std::byte* to);
void from_external32(const std::byte* from, const Data& data);

}  // namespace weft::mpi
