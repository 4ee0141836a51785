#include "link/capabilities.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace weft::link {

void encode(const Capabilities& capabilities, WireWriter& out) {
  WireWriter record;
  record.put(capabilities.max_frame)
      .put(capabilities.max_body)
      .put(capabilities.eager_limit)
      .put(capabilities.eager_credit)
      .put<std::uint8_t>(capabilities.direct_copy ? 1 : 0)
      .put<std::uint8_t>(capabilities.shares_memory ? 1 : 0)
      .put<std::uint8_t>(capabilities.native_put ? 1 : 0)
      .put<std::uint8_t>(capabilities.native_get ? 1 : 0)
      .put<std::uint8_t>(capabilities.native_atomics ? 1 : 0)
      .put<std::uint8_t>(capabilities.loose_bodies ? 1 : 0);
  out.put_sized(record.bytes());
}

Result<Capabilities> decode_capabilities(WireReader& in) {
  WireReader record(in.get_sized());
  Capabilities result;
  result.max_frame = record.get_or(result.max_frame);
  result.max_body = record.get_or(result.max_body);
  result.eager_limit = record.get_or(result.eager_limit);
  result.eager_credit = record.get_or(result.eager_credit);
  result.direct_copy = record.get_or<std::uint8_t>(0) != 0;
  result.shares_memory = record.get_or<std::uint8_t>(0) != 0;
  result.native_put = record.get_or<std::uint8_t>(0) != 0;
  result.native_get = record.get_or<std::uint8_t>(0) != 0;
  result.native_atomics = record.get_or<std::uint8_t>(0) != 0;
  result.loose_bodies = record.get_or<std::uint8_t>(0) != 0;

  if (!in.ok() || !record.ok()) return fail(Errc::bad_frame, "the capability record is cut short");
  if (result.max_frame < smallest_max_frame) {
    return fail(Errc::bad_frame, fmt::format("frames of {} bytes are too small", result.max_frame));
  }
  return result;
}

Capabilities negotiate(const Capabilities& one, const Capabilities& other) noexcept {
  return {
      .max_frame = std::min(one.max_frame, other.max_frame),
      .max_body = std::min(one.max_body, other.max_body),
      .eager_limit = std::min(one.eager_limit, other.eager_limit),
      .eager_credit = std::min(one.eager_credit, other.eager_credit),
      .direct_copy = one.direct_copy && other.direct_copy,
      .shares_memory = one.shares_memory && other.shares_memory,
      .native_put = one.native_put && other.native_put,
      .native_get = one.native_get && other.native_get,
      .native_atomics = one.native_atomics && other.native_atomics,
      .loose_bodies = one.loose_bodies && other.loose_bodies,
  };
}

}  // namespace weft::link
