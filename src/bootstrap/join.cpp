#include <fmt/core.h>
#include <unistd.h>

#include "base/log.hpp"
#include "base/text.hpp"
#include "bootstrap/foreign/foreign_job.hpp"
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

/// A launcher's null job is one in which this process has no place.
Result<std::unique_ptr<Job>> or_alone(Result<std::unique_ptr<Job>> job) {
  if (job && *job == nullptr) return std::make_unique<LoneJob>();
  return job;
}

}  // namespace

Result<std::unique_ptr<Job>> join(const char* const* environment) {
  const std::string_view name = look_up(environment, "WEFT_JOB");
  if (name.empty()) return or_alone(join_foreign_launcher(environment));

  const std::string_view rank_text = look_up(environment, "WEFT_RANK");
  const std::optional<int> rank = to_number(rank_text);
  if (!rank) {
    return fail(Errc::invalid, fmt::format("WEFT_JOB is set, but WEFT_RANK='{}' is not a rank", rank_text));
  }
  return or_alone(join_launcher(name, *rank, look_up(environment, "WEFT_PROXY")));
}

}  // namespace weft::bootstrap
