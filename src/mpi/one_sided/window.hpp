#pragma once

#include <mutex>

#include "mpi/info/info.hpp"
#include "mpi/one_sided/memory.hpp"
#include "mpi/one_sided/traffic.hpp"

namespace weft::mpi {

/// Numbered as in the standard ABI.
enum class Flavor : std::uint16_t { created = 311, allocated, dynamic, shared };

namespace one_sided {

/// The kind of access epoch that a rank is in. From `fence` on, it is open to every target.
enum class Epoch : std::uint8_t { none, changing, start, lock, fence, lock_all };

/// The tags of the empty messages between an origin and its target.
enum class Signal : std::uint8_t { posted, completed };

/// It changes with the engine held.
struct Epochs {
  std::atomic<Epoch> access{Epoch::none};
  int locks = 0;
  bool skips_locks = false;  ///< MPI_Win_lock_all had MPI_MODE_NOCHECK.
  std::vector<int> started;
  bool is_exposed = false;
  std::vector<int> awaited;  ///< The origins that have yet to call MPI_Win_complete.
};

}  // namespace one_sided

class Window final : public ErrorSubject {
 public:
  static constexpr Kind object_kind = Kind::window;

  /// This rank's part. A program gets the addresses of these as attributes.
  struct Part {
    void* base = nullptr;
    Aint size = 0;
    int unit = 1;
  };

  /// `comm` is the window's own. Nothing can be reached before open().
  Window(Comm& comm, Flavor flavor, one_sided::Memory memory = {});
  /// It closes. Only a call that fails to make a window or a file drops one open, and not with the engine
  /// held.
  ~Window() override;

  /// Exposes this rank's part and learns the others'. It is collective.
  void open(MutableBytes part, Aint unit);
  /// No peer touches this rank's part after this.
  void close();

  [[nodiscard]] Comm& comm() const noexcept { return *comm_; }
  [[nodiscard]] Flavor flavor() const noexcept { return flavor_; }
  [[nodiscard]] bool is_contiguous() const noexcept { return memory_.is_contiguous(); }
  [[nodiscard]] const Part& part() const noexcept { return part_; }
  [[nodiscard]] std::span<one_sided::Target> targets() noexcept { return targets_; }
  /// Null for MPI_PROC_NULL. `name` is the argument's.
  [[nodiscard]] one_sided::Target* target(int rank, const char* name) {
    if (static_cast<std::size_t>(rank) < targets_.size()) [[likely]]
      return &targets_[rank];
    if (rank != proc_null) reject_rank(rank, name);
    return nullptr;
  }
  [[nodiscard]] one_sided::Traffic& traffic() noexcept { return traffic_; }
  [[nodiscard]] one_sided::Epochs& epochs() noexcept { return epochs_; }

  /// Whether some rank needs our engine to reach this rank's part.
  [[nodiscard]] bool is_served_by_engine() const noexcept { return is_served_by_engine_; }
  /// Counts a call that needed no engine. True now and then, when the engine is due a turn.
  [[nodiscard]] bool count_poll() noexcept {
    if (try_count_poll()) return false;
    polls_.store(0, std::memory_order_relaxed);
    return true;
  }
  /// The same, but it counts nothing and returns false if a turn is due.
  [[nodiscard]] bool try_count_poll() noexcept {
    constexpr std::uint32_t polls_between_turns = 256;
    // A count that threads lose does no harm, and an atomic addition would cost more than the call.
    const std::uint32_t polls = polls_.load(std::memory_order_relaxed) + 1;
    if (polls >= polls_between_turns) return false;
    polls_.store(polls, std::memory_order_relaxed);
    return true;
  }

  void attach(void* base, Aint size);
  void detach(const void* base);

  [[nodiscard]] Attributes& attributes() noexcept { return attributes_; }
  [[nodiscard]] std::string name() const;
  void set_name(std::string_view name);
  /// MPI_Win_get_info: a new object, with the hints that Weft knows.
  [[nodiscard]] Ref<Info> hints() const { return hints_->duplicate(); }
  void set_hints(const Info& info);

 private:
  [[noreturn]] void reject_rank(int rank, const char* name) const;
  void require_dynamic() const;
  [[nodiscard]] one_sided::Target& own() noexcept { return targets_[comm_->rank()]; }

  std::vector<one_sided::Target> targets_;
  one_sided::Epochs epochs_;
  std::atomic<std::uint32_t> polls_{0};
  Flavor flavor_;
  bool is_open_ = false;
  bool is_served_by_engine_ = false;
  one_sided::Traffic traffic_;
  Ref<Comm> comm_;
  Part part_;
  one_sided::Memory memory_;
  one_sided::LockWords private_lock_words_;
  std::vector<const void*> empty_attachments_;  // Guarded by the engine, which knows only the others.
  Attributes attributes_;
  Ref<Info> hints_;
  mutable std::mutex name_mutex_;
  std::string name_;
};

}  // namespace weft::mpi
