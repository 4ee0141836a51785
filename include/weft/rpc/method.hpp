// What servers and clients have in common.
#pragma once

#include <weft/rpc/abi.h>
#include <weft/rpc/encoding.hpp>

#include <chrono>

namespace weft::inline v1::rpc {

/// Declare each once, for both sides: `constexpr Method<BlockId, Checksum> verify{"blocks.verify"};`
template <class Request, class Reply>
struct Method {
  std::string_view name;  ///< 1 to 255 bytes.
};

struct Options {
  /// The user's key. If empty, that of WEFT_KEY_FILE.
  std::string key_file;
  /// A peer that has been silent for a fifth of this is probed, and one that stays silent this long is given
  /// up. Probes are answered while handlers run, so a slow call is not silence.
  std::chrono::nanoseconds liveness = std::chrono::seconds(10);
  /// A server holds this many unanswered calls, a quarter of them from one client, whose others wait their
  /// turn at home. A client lets this many wait for one server. One more ends with `busy`.
  std::uint32_t queue_limit = 1024;
  /// A thread that waits polls for up to 3 ms before it sleeps. Without that, a call takes a few milliseconds
  /// and next to no processor time.
  bool spins = true;

  // For a server only.
  std::uint32_t threads = 1;              ///< That run handlers.
  std::size_t largest_message = 1 << 20;  ///< Of a request or reply, up to 1 GiB. Bulk data does not count.
};

namespace detail {

inline weft_rpc_options for_abi(const Options& options) noexcept {
  return {sizeof(weft_rpc_options), options.threads,         options.queue_limit,
          options.spins ? 1U : 0U,  options.largest_message, options.liveness.count(),
          options.key_file.c_str()};
}

}  // namespace detail
}  // namespace weft::inline v1::rpc
