#include "link/verbs/limits.hpp"

#include <algorithm>

namespace weft::link::verbs {

void encode(const Limits& limits, WireWriter& out) { out.put_sized(bytes_of(limits)); }

Result<Limits> decode_limits(WireReader& in) {
  WireReader record(in.get_sized());
  Limits limits;
  for (std::uint32_t* field :
       {&limits.mtu, &limits.largest_message, &limits.largest_transfer, &limits.read_depth})
    *field = record.get_or(*field);
  constexpr std::uint32_t least = 256;
  if (!in.ok() || !record.ok() || !std::has_single_bit(limits.mtu) ||
      std::min({limits.mtu, limits.largest_message, limits.largest_transfer}) < least) {
    return fail(Errc::bad_frame, "the peer's RDMA limits make no sense");
  }
  return limits;
}

Limits negotiate(const Limits& one, const Limits& other) noexcept {
  return {.mtu = std::min(one.mtu, other.mtu),
          .largest_message = std::min(one.largest_message, other.largest_message),
          .largest_transfer = std::min(one.largest_transfer, other.largest_transfer),
          .read_depth = std::min(one.read_depth, other.read_depth)};
}

}  // namespace weft::link::verbs
