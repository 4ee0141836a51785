#include "bootstrap/messages.hpp"

namespace weft::bootstrap {
namespace {

Failure malformed(const std::string& what) { return fail(Errc::bad_frame, "it sent a malformed " + what); }

}  // namespace

Blob encode_hello(int rank) { return WireWriter().put<std::int32_t>(rank).take(); }

Result<int> decode_hello(Bytes body) {
  WireReader in(body);
  const int rank = in.get<std::int32_t>();
  if (!in.ok()) return malformed("greeting");
  return rank;
}

Blob encode_place(const Place& place) {
  WireWriter out;
  out.put<std::int32_t>(place.rank).put<std::int32_t>(place.size).put<std::int32_t>(place.program);
  out.put<std::uint8_t>(place.crowded ? 1 : 0).put(place.key);
  out.put<std::uint8_t>(place.survives ? 1 : 0).put<std::uint8_t>(place.spans_hosts ? 1 : 0);
  return out.put<std::int32_t>(place.local_rank).put<std::int32_t>(place.local_size).take();
}

Result<Place> decode_place(Bytes body) {
  WireReader in(body);
  const Place place{.rank = in.get<std::int32_t>(),
                    .size = in.get<std::int32_t>(),
                    .program = in.get<std::int32_t>(),
                    .crowded = in.get<std::uint8_t>() != 0,
                    .key = in.get<Key>(),
                    .survives = in.get<std::uint8_t>() != 0,
                    .spans_hosts = in.get<std::uint8_t>() != 0,
                    .local_rank = in.get<std::int32_t>(),
                    .local_size = in.get<std::int32_t>()};
  if (!in.ok() || place.rank < 0 || place.rank >= place.size || place.program < 0)
    return malformed("welcome");
  return place;
}

Blob encode_table(std::span<const Blob> parts) {
  WireWriter out;
  for (const Blob& part : parts) out.put_sized(part);
  return out.take();
}

Result<std::vector<Blob>> decode_table(Bytes body, int ranks) {
  WireReader in(body);
  std::vector<Blob> parts;
  for (int rank = 0; rank < ranks && in.ok(); ++rank) parts.push_back(in.get_blob());
  if (!in.ok()) return malformed("table of addresses");
  return parts;
}

Blob encode_abort(const Abort& cause) {
  WireWriter out;
  return out.put<std::int32_t>(cause.status)
      .put<std::int32_t>(cause.after_end_of)
      .put_text(cause.what)
      .take();
}

Result<Abort> decode_abort(Bytes body) {
  WireReader in(body);
  const int status = in.get<std::int32_t>();
  const int after_end_of = in.get<std::int32_t>();
  const Bytes what = in.get_sized();
  if (!in.ok()) return malformed("abort");
  return Abort{status, {reinterpret_cast<const char*>(what.data()), what.size()}, after_end_of};
}

}  // namespace weft::bootstrap
