#pragma once

#include "link/verbs/queue_pair.hpp"
#include "link/verbs/ring.hpp"

namespace weft::link::verbs {

/// One connection's reads, writes and atomics: the owner's native accesses, and the reads that land bodies.
/// They finish in order. Each goes straight from or to its own memory if that is large and can be registered,
/// and otherwise through a bounce buffer.
class Transfers : Pinned {
 public:
  struct Outcome {
    Errc code;
    bool is_body;
  };

  Transfers(Adapter& adapter, const Limits& agreed, const Directory::Place& their_directory)
      : adapter_(adapter), limits_(agreed), directory_(their_directory), steps_(adapter.sizes.send_depth) {}

  [[nodiscard]] Result<> allocate();

  /// False if too many are waiting.
  [[nodiscard]] bool start(const NativeAccess& access) noexcept;
  /// One at a time, for which there is always room.
  void start_landing(RemoteMemory body, MutableBytes place) noexcept;

  /// Adds what is waiting to the pair, as far as that has room.
  void pump(QueuePair& pair) noexcept;
  void on_completed(std::uint64_t serial) noexcept;
  /// The oldest transfer's, if that has finished.
  [[nodiscard]] std::optional<Outcome> take_outcome() noexcept;
  [[nodiscard]] std::uint64_t bytes_done() const noexcept { return bytes_done_; }

  /// The first failure of a pair, if it names a request.
  void on_failed(std::uint64_t serial, ibv_wc_status status) noexcept;
  /// The pair is gone. Reads and writes will be repeated from where they are known to have got.
  void rewind() noexcept;
  void note_removals(std::uint32_t count) noexcept {
    if (std::exchange(removals_seen_, count) != count) [[unlikely]]
      known_ = {};
  }

 private:
  using Verb = NativeAccess::Kind;

  struct Transfer {
    NativeAccess access;
    bool is_body;
    std::optional<RemoteMemory> remote;
    std::optional<Lease> lease;  ///< Null if we have tried in vain.
    std::uint64_t posted;
    std::uint64_t done;
    Errc outcome;
    int offences;
  };

  /// A request in flight.
  struct Step {
    std::uint64_t serial;
    Transfer* transfer;  ///< Null for a read of the directory.
    std::uint32_t size;
    std::byte* bounce;
    std::byte* destination;  ///< Where the bounce buffer's content goes afterwards, if anywhere.
    std::uint64_t bounce_end;
  };

  static constexpr std::uint32_t most_waiting = 64;

  bool locate(Transfer& transfer, QueuePair& pair) noexcept;
  bool read_directory(RemoteMemory entry, std::byte* destination, QueuePair& pair) noexcept;
  [[nodiscard]] bool may_post(Verb verb, const QueuePair& pair) const noexcept;
  bool post_piece(Transfer& transfer, QueuePair& pair) noexcept;
  void add(const Work& work, Step step, QueuePair& pair) noexcept;
  std::byte* take_bounce(std::uint32_t size, Verb verb) noexcept;
  void finish(const Step& step) noexcept;

  Adapter& adapter_;
  const Limits limits_;
  const Directory::Place directory_;

  Ring<Transfer> transfers_{most_waiting};
  std::uint32_t oldest_ = 0;
  std::uint32_t next_ = 0;  // The first that is not wholly posted.
  std::uint32_t started_ = 0;
  std::uint64_t bytes_done_ = 0;

  Ring<Step> steps_;
  std::uint32_t steps_done_ = 0;
  std::uint32_t steps_posted_ = 0;
  std::uint32_t reads_due_ = 0;  // Of all kinds, atomics too.
  std::uint32_t gets_due_ = 0;
  std::uint32_t atomics_due_ = 0;
  bool ends_with_write_ = false;
  std::uint64_t refused_from_ = UINT64_MAX;  // The peer has carried out no request from this one on.

  Slab bounce_;
  std::uint64_t bounce_taken_ = 0;
  std::uint64_t bounce_freed_ = 0;

  enum class Lookup : std::uint8_t { none, posted, answered };
  Lookup lookup_ = Lookup::none;  // For the transfer at next_.
  Directory::Entry answer_{};
  std::array<Directory::Entry, 32> known_{};
  std::uint32_t removals_seen_ = 0;
  std::uint32_t removals_at_lookup_ = 0;
};

}  // namespace weft::link::verbs
