#include "mpi/one_sided/request.hpp"

#include "mpi/pt2pt/request.hpp"

namespace weft::mpi {
namespace {

// A flush that follows a call's accesses, however many those are. After a fetch it sends nothing.
class Marker final : public Activity, public fabric::Access {
 public:
  Marker(Window& window, one_sided::Target& marked, std::uint64_t after) noexcept
      : window_(window), marked_(marked), after_(after), last_(window.traffic().issued()) {
    kind = Kind::flush;
    peer = marked.peer;
    region = marked.lock_region;  // So that the refusals of other puts are left for the program's flush.
    on_done = [](fabric::Operation& flush) { static_cast<Marker&>(flush).conclude(); };
  }

  [[nodiscard]] Problem problem() const override { return problem_; }

 private:
  void conclude() {
    const fabric::Entry entry = engine().enter();
    std::optional<Problem> failure = window_->traffic().take_failure(marked_, after_, last_);
    if (!failure && outcome != Errc::ok) failure = problem_with(marked_, outcome);
    if (failure) {
      problem_ = std::move(*failure);
      problem_.subject = window_;
    }
    finish(failure ? Ending::failure : Ending::success);
  }

  Ref<Window> window_;
  one_sided::Target& marked_;
  std::uint64_t after_;
  std::uint64_t last_;
  Problem problem_{};
};

}  // namespace

Handle as_request(int rank, Window& window, FunctionRef<void()> access) {
  one_sided::Target* target = window.target(rank, "target_rank");
  if (target == nullptr || target->is_direct) {
    access();
    return RequestTable::sent;
  }
  const std::uint64_t before = [&] {
    const fabric::Entry entry = engine().enter();
    return window.traffic().issued();
  }();
  access();

  const fabric::Entry entry = engine().enter();
  if (target->pending.empty() && !window.traffic().has_failures()) return RequestTable::sent;
  auto marker = std::make_unique<Marker>(window, *target, before);
  fabric::Access& flush = *marker;
  const Handle request = request_table.make_activity(std::move(marker)).handle;
  engine().post(flush);
  return request;
}

}  // namespace weft::mpi
