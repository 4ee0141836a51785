#include <fmt/core.h>
#include <unistd.h>

#include "base/log.hpp"
#include "base/text.hpp"
#include "bootstrap/launched_job.hpp"
#include "bootstrap/messages.hpp"

namespace weft::bootstrap {
namespace {

class LoneJob final : public Job {
 public:
  [[nodiscard]] const Place& place() const noexcept override { return place_; }

  Result<std::vector<Blob>> exchange(Bytes ours) override {
    return std::vector<Blob>{Blob(ours.begin(), ours.end())};
  }

  std::atomic<std::uint32_t>& track_calls(std::string_view /*names*/) override {
    static std::atomic<std::uint32_t> unread;
    return unread;
  }

  void leave() noexcept override {}

  [[noreturn]] void end_job(const Abort& cause) noexcept override {
    flush_streams_for_exit();
    Log().error(fmt::format("rank 0 {}", cause.what));
    ::_exit(exit_status(cause.status));
  }

 private:
  Place place_{.key = make_random<Key>()};
};

/// A variable by which another launcher shows that it has started more than one process.
struct Trace {
  std::string_view variable;
  int when_alone;
  std::string_view launcher;
};

constexpr std::array traces{
    Trace{"OMPI_COMM_WORLD_SIZE", 1, "Open MPI's launcher"},
    Trace{"SLURM_STEP_NUM_TASKS", 1, "Slurm's srun"},
    Trace{"PMI_SIZE", 1, "a PMI launcher such as Hydra"},
    Trace{"PMI_RANK", 0, "a PMI launcher such as Hydra"},
    Trace{"PMIX_RANK", 0, "a PMIx launcher"},
};

Result<> check_no_other_launcher(const char* const* environment) {
  for (const Trace& trace : traces) {
    const std::string_view value = look_up(environment, trace.variable);
    if (to_number(value).value_or(0) <= trace.when_alone) continue;
    return fail(
        Errc::invalid,
        fmt::format("this process was started as one of several by {} ({}={}), whose jobs Weft cannot "
                    "join. Start it with `weft run`, or unset {} to run it alone",
                    trace.launcher, trace.variable, value, trace.variable));
  }
  return {};
}

}  // namespace

Result<std::unique_ptr<Job>> join(const char* const* environment) {
  const std::string_view name = look_up(environment, "WEFT_JOB");
  if (name.empty()) {
    if (auto alone = check_no_other_launcher(environment); !alone) return Failure(alone.error());
    return std::make_unique<LoneJob>();
  }

  const std::string_view rank_text = look_up(environment, "WEFT_RANK");
  const std::optional<int> rank = to_number(rank_text);
  if (!rank) {
    return fail(Errc::invalid, fmt::format("WEFT_JOB is set, but WEFT_RANK='{}' is not a rank", rank_text));
  }
  auto job = join_launcher(name, *rank);
  if (job && *job == nullptr) return std::make_unique<LoneJob>();
  return job;
}

}  // namespace weft::bootstrap
