#include "mpi/datatype/external32.hpp"

#include <algorithm>
#include <bit>

#include "mpi/datatype/definition.hpp"
#include "mpi/datatype/traits.hpp"

namespace weft::mpi {
namespace {

static_assert(std::endian::native == std::endian::little);

void encode(const TypeTraits& traits, const std::byte* native, std::byte* external) noexcept {
  if (traits.family == Family::long_double) {
    const auto wide = static_cast<Quad>(load<long double>(native));
    std::ranges::reverse_copy(bytes_of(wide), external);
  } else {
    std::reverse_copy(native, native + traits.external_width, external);
  }
}

void decode(const TypeTraits& traits, const std::byte* external, std::byte* native) noexcept {
  std::reverse_copy(external, external + traits.external_width, native);
  if (traits.family == Family::long_double) {
    const auto narrow = static_cast<long double>(load<Quad>(native));
    std::memset(native, 0, sizeof narrow);
    std::memcpy(native, &narrow, long_double_bytes);
  } else {
    const bool is_negative = traits.family == Family::signed_integer && *external >= std::byte{0x80};
    std::fill(native + traits.external_width, native + traits.width,
              is_negative ? std::byte{0xFF} : std::byte{});
  }
}

template <class Visit>
void for_each_scalar(TypeId id, std::byte* first, Count count, const Visit& visit) {
  const TypeTraits& traits = traits_of(id);
  if (traits.family != Family::pair) {
    for (Count index = 0; index < count * traits.scalars; ++index)
      visit(traits, first + index * traits.width);
    return;
  }
  const Datatype& pair = Datatype::predefined(id);
  const Aint index_offset = pair.definition()->parts.back().displacement;
  for (Count index = 0; index < count; ++index) {
    for_each_scalar(traits.value, first + index * pair.extent(), 1, visit);
    for_each_scalar(traits.index, first + index * pair.extent() + index_offset, 1, visit);
  }
}

template <class Visit>
void for_each_scalar(const Data& data, const Visit& visit) {
  for_each_array(*data.type, 0, data.count, [&](TypeId id, Aint offset, Count count) {
    for_each_scalar(id, Datatype::displace(data.base, offset), count, visit);
  });
}

}  // namespace

void to_external32(const Data& data, std::byte* to) {
  for_each_scalar(data, [&](const TypeTraits& traits, const std::byte* native) {
    encode(traits, native, to);
    to += traits.external_width;
  });
}

void from_external32(const std::byte* from, const Data& data) {
  for_each_scalar(data, [&](const TypeTraits& traits, std::byte* native) {
    decode(traits, from, native);
    from += traits.external_width;
  });
}

}  // namespace weft::mpi
