#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "base/key.hpp"
#include "base/pinned.hpp"
#include "base/poller.hpp"
#include "base/wire.hpp"

namespace weft::bootstrap {

struct Portrait;
enum class Depth : std::uint8_t;

/// A process's place in its job.
struct Place {
  int rank = 0;
  int size = 1;
  int program = 0;       ///< Which of the launcher's `A : B` programs this is.
  bool crowded = false;  ///< The job's ranks on this host outnumber the cores that they may use.
  Key key{};
  bool survives = false;     ///< The job goes on after a rank's death.
  bool spans_hosts = false;  ///< Some ranks may be on other hosts, so loopback is not enough.
  int local_rank = 0;        ///< Among the job's ranks on this host.
  int local_size = 1;
};

/// Why a rank ends its whole job.
struct Abort {
  int status;
  /// What follows "rank N" in the job's one message, such as "called MPI_Abort with code 3".
  std::string_view what;
  /// The rank whose end brought this about, if any. The launcher then reports that one instead.
  int after_end_of = -1;
};

/// A rank's line to whatever started it.
class Job : Pinned {
 public:
  using Painter = std::function<Portrait(Depth depth)>;

  virtual ~Job() = default;

  [[nodiscard]] virtual const Place& place() const noexcept = 0;

  /// Every rank calls this once, and gets what each gave, by rank. It sleeps until the slowest has.
  [[nodiscard]] virtual Result<std::vector<Blob>> exchange(Bytes ours) = 0;

  /// Before watch_deaths(), whose poller then calls `painter` when `weft inspect` or the deadlock watch asks.
  virtual void answer_with(const Painter& /*painter*/) {}

  /// After exchange(): has `poller` call `on_death` for each rank that ends without leaving, also one that
  /// this process has no connection to. The job must outlive the poller's use.
  [[nodiscard]] virtual Result<> watch_deaths(Poller& /*poller*/,
                                              const std::function<void(int rank)>& /*on_death*/) {
    return {};
  }

  /// In a job that survives deaths: no link reaches `rank` any more. Unless either of the two is leaving, or
  /// another rank has given up on this one first, the launcher kills it and announces its death as usual.
  virtual void give_up_on(int /*rank*/) noexcept {}
  /// Call it before the links stop taking calls: to a peer, that looks just like being out of reach.
  virtual void begin_leaving() noexcept {}

  /// `names` is a run of null-ended names. The rank keeps the returned word at one more than the offset of
  /// the call that it is in, or at zero, and the launcher reads it after a crash. It outlives the job.
  [[nodiscard]] virtual std::atomic<std::uint32_t>& track_calls(std::string_view names) = 0;

  /// From here on, this process may exit without ending the job.
  virtual void leave() noexcept = 0;

  /// Flushes the C streams, has the message shown, ends the job and exits. For any thread, also after
  /// leave().
  [[noreturn]] virtual void end_job(const Abort& cause) noexcept = 0;
};

/// Joins the job that `environment` names. A process that no launcher started is a job of one.
[[nodiscard]] Result<std::unique_ptr<Job>> join(const char* const* environment);

}  // namespace weft::bootstrap
