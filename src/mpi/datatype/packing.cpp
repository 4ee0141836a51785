#include "mpi/datatype/packing.hpp"

#include <fmt/core.h>

#include "mpi/datatype/checked.hpp"
#include "mpi/datatype/external32.hpp"

namespace weft::mpi {
namespace {

/// The `size` bytes at `position`. `size_name` is the argument that gives the size of `packed`.
template <class Byte>
std::span<Byte> room_in(std::span<Byte> packed, std::string_view size_name, Count position, Count size) {
  checked::not_negative("position", position, ErrorClass::arg);
  if (!fits(position, size, packed.size())) {
    reject(ErrorClass::truncate, size_name, std::ssize(packed),
           fmt::format("the data takes {} bytes from position {} on", size, position));
  }
  return packed.subspan(position, size);
}

}  // namespace

Count pack(const Data& data, MutableBytes packed, Count position) {
  const Count size = pack_size(data.count, *data.type);
  data.buffer().read(0, room_in(packed, "outsize", position, size));
  return position + size;
}

Count unpack(Bytes packed, Count position, const Data& data) {
  const Count size = pack_size(data.count, *data.type);
  data.buffer().write(0, room_in(packed, "insize", position, size));
  return position + size;
}

Count pack_size(Count count, const Datatype& type) {
  return checked::multiply(checked::not_negative("incount", count), type.size());
}

Count pack_external(std::string_view representation, const Data& data, MutableBytes packed, Count position) {
  const Count size = pack_external_size(representation, data.count, *data.type);
  to_external32(data, room_in(packed, "outsize", position, size).data());
  return position + size;
}

Count unpack_external(std::string_view representation, Bytes packed, Count position, const Data& data) {
  const Count size = pack_external_size(representation, data.count, *data.type);
  from_external32(room_in(packed, "insize", position, size).data(), data);
  return position + size;
}

Count pack_external_size(std::string_view representation, Count count, const Datatype& type) {
  if (representation != "external32") {
    reject(ErrorClass::unsupported_datarep, "datarep", fmt::format("\"{}\"", representation),
           "it must be \"external32\"");
  }
  return checked::multiply(checked::not_negative("incount", count), type.measures().external_size);
}

}  // namespace weft::mpi
