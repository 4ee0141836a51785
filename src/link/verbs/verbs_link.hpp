#pragma once

#include <functional>

#include "base/log.hpp"
#include "base/rdma_settings.hpp"
#include "link/link.hpp"

namespace weft::link {
namespace verbs {

struct Calls;

/// What a link has asked of its device and of its processor.
struct Counters {
  std::uint64_t work_requests = 0;  ///< On send queues.
  std::uint64_t posts = 0;          ///< Calls that handed them over.
  std::uint64_t signalled = 0;
  std::uint64_t inlined = 0;
  std::uint64_t bytes_bounced = 0;  ///< Of bodies and native accesses. A frame is built and read in place.
  std::uint64_t registrations = 0;  ///< Of the application's buffers.
  std::uint64_t resumptions = 0;
};

/// They belong to one link: another on the same adapter may have others. A limit can only lower the device's.
struct Options {
  RdmaSettings settings;
  std::uint32_t most_inline = 256;
  std::uint32_t most_send_depth = 128;
  std::uint32_t most_receive_depth = 64;
  std::uint32_t most_read_depth = 16;
  /// Most adapters' atomics are atomic only among themselves. Set this if no processor updates exposed words.
  bool only_the_adapter_updates = false;
  /// How long to go on reconnecting to a peer that lives, but that no queue pair reaches.
  Duration patience = std::chrono::seconds(60);
  Log log;
  const Calls* calls = nullptr;  ///< The system's, unless given.
};

// `link` must come from make_verbs_link().
/// For people: the port that it has taken, and its limits.
[[nodiscard]] std::string details_of(const Link& link);
/// Its options, as fitted to the port that it has taken. The inline size is final after the first connection.
[[nodiscard]] Options options_in_effect(const Link& link);
[[nodiscard]] const Counters& counters_of(const Link& link) noexcept;

}  // namespace verbs

/// Reliable connections on one port of an InfiniBand, RoCE or iWARP adapter.
///
/// `make_side_link` makes a link for this one's private use. Over that, two ends prove their key, set up
/// queue pairs, replace those that fail, and learn of each other's end. It carries no data.
/// The code is `unreachable` if the host has no adapter with an active port.
[[nodiscard]] Result<std::unique_ptr<Link>> make_verbs_link(
    const Context& context, const verbs::Options& options,
    const std::function<Result<std::unique_ptr<Link>>(const Context&)>& make_side_link);

}  // namespace weft::link
