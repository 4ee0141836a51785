#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <tl/expected.hpp>

namespace weft {

/// Why something did not succeed. Code acts on this; the text beside it is for people.
enum class Errc : std::uint8_t {
  ok,
  truncated,    ///< The message was longer than the buffer, which holds its beginning.
  cancelled,    ///< Withdrawn by the caller before it had any effect.
  peer_failed,  ///< The peer died, or its connection broke.
  peer_closed,  ///< The peer left in good order.
  unreachable,  ///< No link leads to the peer.
  try_again,    ///< A passing condition.
  bad_frame,    ///< The peer broke the protocol.
  denied,       ///< Another user, or another key.
  invalid,      ///< A bad argument or setting.
  no_memory,
  system,        ///< A system call failed.
  stale_key,     ///< The peer has no such region, or no longer.
  out_of_range,  ///< The access does not lie inside the region.
  revoked,       ///< Its context was revoked before it had any effect.
};

struct Error {
  Errc code = Errc::ok;
  std::string message;
};

template <class T = void>
using Result = tl::expected<T, Error>;
using Failure = tl::unexpected<Error>;

[[nodiscard]] Failure fail(Errc code, std::string message);

/// "`what`: the text of errno". Call it before anything else can change errno.
[[nodiscard]] Failure fail_errno(std::string_view what);

}  // namespace weft
