#pragma once

#include <unordered_set>

#include "base/pinned.hpp"
#include "fabric/envelope.hpp"

namespace weft::fabric {

/// Stands where a peer is named as the cause, if the cause is a revoked context.
inline constexpr PeerId revoker{0xFFFF'FFFD};

/// A face that goes on after failures. Its calls come in the middle of the engine's work, so they may ask the
/// engine questions and complete an operation of their own, but must post nothing.
class Referee : Pinned {
 public:
  explicit Referee(std::uint64_t context) noexcept : own_context(context) {}
  virtual ~Referee() = default;

  /// Whose failure ends the receives in this context that depend on every peer, or no_peer.
  [[nodiscard]] virtual PeerId failure_in(std::uint64_t context) noexcept = 0;
  /// Before any receive fails for it.
  virtual void on_end(PeerId peer, bool is_failure) = 0;
  /// A message in `own_context` can be claimed. A standing receive would slow every other match.
  virtual void on_message() noexcept = 0;

  const std::uint64_t own_context;
};

/// Which contexts are revoked. There is mostly none, and then the question costs one load.
class Revocations {
 public:
  [[nodiscard]] bool any() const noexcept { return any_; }
  [[nodiscard]] bool has(std::uint64_t context) const noexcept { return any_ && look_up(context); }
  void add(std::uint64_t context);

 private:
  [[nodiscard, gnu::cold]] bool look_up(std::uint64_t context) const noexcept;

  bool any_ = false;
  std::unordered_set<std::uint64_t> contexts_;
};

}  // namespace weft::fabric
