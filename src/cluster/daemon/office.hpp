#pragma once

#include <condition_variable>
#include <list>
#include <mutex>
#include <thread>

#include "base/function_ref.hpp"
#include "cluster/daemon/registry.hpp"

namespace weft::management {

/// The primary's role, for as long as this daemon has it. Questions and heartbeats are answered from memory,
/// and a thread of its own stores the changes, so a slow store holds up only those. Any thread may use it.
class Office {
 public:
  struct Petition {
    std::string key;  ///< The only one that it may change, or depends on.
    std::function<Plan(const Registry&)> plan;
    /// Called once, with no lock held. If the ruling is `done`, the change is stored and applied.
    std::function<void(const Ruling&, std::uint64_t value)> conclude;
  };

  Office(Store& store, Log log);
  ~Office();

  void take(Term term, Instant until, Registry registry);
  void extend(Instant until);
  /// `primary` is where to send clients from now on, or empty.
  void vacate(std::string primary);
  /// None once it has been vacated, or the lease has run out, or a write has ended in doubt.
  [[nodiscard]] Term term();

  /// Runs `action` under the lock, if this daemon is the primary.
  Ruling consult(FunctionRef<void(Registry&)> action);
  /// Only inside that action: whether the registry is about to change under this key.
  [[nodiscard]] bool is_storing(std::string_view key) const noexcept;
  void submit(Petition petition);

 private:
  struct Case {
    Petition petition;
    Plan plan;
  };
  using Cases = std::list<Case>;

  bool is_held();
  void write_in_batches();
  Cases plan_batch();
  void settle(Cases& batch, Term term, const Result<>& written);

  Store& store_;
  Log log_;
  std::mutex mutex_;
  std::optional<Registry> registry_;
  Term term_ = Term::none;
  Instant until_;
  std::string primary_;

  Cases waiting_;  // Bounded by the server's queue, since each holds an unanswered call.
  std::span<const Change> being_stored_;
  std::condition_variable has_work_;
  bool is_closing_ = false;
  std::thread writer_;
};

}  // namespace weft::management
