#pragma once

#include <vector>

#include "link/verbs/calls.hpp"
#include "link/verbs/mapping_watch.hpp"
#include "link/verbs/verbs_link.hpp"

namespace weft::link::verbs {

/// What memory is locked for. Only what a connection cannot do without may use up `ulimit -l`.
enum class Need : std::uint8_t {
  vital,
  speed,   ///< Regions and leases. Granted while all that is not vital fits in half of the limit.
  credit,  ///< It is never given back, so it is granted only while that fits in a quarter.
};

struct Deregister {
  void operator()(ibv_mr* region) const noexcept;
  int (*call)(ibv_mr*);
  std::size_t optional_bytes;
};
using Registration = std::unique_ptr<ibv_mr, Deregister>;
/// Keeps a buffer of the application's registered, whatever the cache does.
using Lease = std::shared_ptr<const ibv_mr>;

/// Below this, a copy costs less than finding a registration.
inline constexpr std::size_t smallest_lease = 8 * kib + 1;

/// Registered memory of the link's own, which starts as zeros.
struct Slab {
  struct Unmap {
    void operator()(std::byte* start) const noexcept;
    std::size_t size;
  };

  [[nodiscard]] std::byte* data() const noexcept { return pages.get(); }

  std::unique_ptr<std::byte, Unmap> pages;
  Registration registration;
};

/// A protection domain, and a bounded cache of registrations in it.
class Memory : Pinned {
 public:
  static constexpr std::size_t most_cached = 256;
  static constexpr std::size_t most_cached_bytes = 4096 * mib;

  Memory(const Calls& calls, Owned<ibv_pd> domain, Log log, Counters& counters) noexcept
      : calls_(calls), domain_(std::move(domain)), log_(log), counters_(counters) {}

  [[nodiscard]] ibv_pd* domain() const noexcept { return domain_.get(); }

  [[nodiscard]] Result<Slab> allocate(std::size_t size, int access, Need need = Need::vital);
  /// These two give null if the memory cannot be registered, and its data must then be copied.
  [[nodiscard]] Registration pin(Bytes memory, int access);
  [[nodiscard]] Lease lease(Bytes memory, int access);

  /// See Context::lasting_memory.
  void count_on(Bytes memory) noexcept { lasting_ = MappingWatch::Range::of(memory); }
  /// Lets go of cached pages that the application has given up.
  void forget_stale();
  /// Makes room under `ulimit -l`. Returns whether there was anything to let go of.
  bool forget_all() noexcept;
  /// Tells the user, the first time.
  void note_shortage(const Error& cause);

 private:
  struct Cached {
    MappingWatch::Range range;
    int access;
    std::uint64_t last_use;
    Lease lease;
  };

  Result<Registration> enrol(Bytes memory, int access, Need need);
  void remember(Cached cached);

  const Calls& calls_;
  Owned<ibv_pd> domain_;
  Log log_;
  Counters& counters_;
  std::optional<MappingWatch*> watch_;  // Started by the first lease.
  MappingWatch::Range lasting_{};
  std::uint64_t changes_seen_ = 0;
  std::uint64_t uses_ = 0;
  std::vector<Cached> cache_;
  bool has_warned_ = false;
};

}  // namespace weft::link::verbs
