#pragma once

#include "link/verbs/directory.hpp"
#include "link/verbs/limits.hpp"
#include "link/verbs/port.hpp"

namespace weft::link::verbs {

/// What one link has chosen for itself, from its device's limits, its options and the memory that it may
/// lock.
struct Sizes {
  std::uint32_t slot;  ///< A buffer for one message.
  std::uint32_t send_depth;
  /// How many messages a peer may have on their way here. It grows for a peer that runs out.
  std::uint32_t first_window;
  std::uint32_t largest_window;
  std::uint32_t inline_size;  ///< No query tells, so it falls until a queue pair accepts it.
};

/// One link's hold on its port. Links share nothing, not even on the same port.
class Adapter : Pinned {
 public:
  [[nodiscard]] static Result<std::unique_ptr<Adapter>> open(const Options& options);

  [[nodiscard]] const Calls& calls() const noexcept { return *port.calls; }
  [[nodiscard]] bool is_iwarp() const noexcept { return port.transport == Transport::iwarp; }
  /// What memory needs that is received or read into. To iWARP, a read's answer is a write by the peer.
  [[nodiscard]] int landing_access() const noexcept {
    return IBV_ACCESS_LOCAL_WRITE | (is_iwarp() ? IBV_ACCESS_REMOTE_WRITE : 0);
  }
  [[nodiscard]] bool has_atomics() const noexcept;
  [[nodiscard]] Capabilities capabilities(std::uint32_t eager_credit) const noexcept;
  [[nodiscard]] std::string describe() const;

  /// A subnet manager that restarts may assign another LID and reorder the partitions, and GIDs move too.
  [[nodiscard]] Result<> refresh_address();

  const Options options;
  const Port port;
  Counters counters;
  Memory memory;
  Sizes sizes{};
  Limits limits;
  ibv_gid_entry gid{};
  std::uint16_t lid = 0;
  std::uint16_t partition_index = 0;
  std::optional<Directory> directory;

 private:
  Adapter(const Options& given, Port chosen, Owned<ibv_pd> domain);
  Result<> fit();
};

}  // namespace weft::link::verbs
