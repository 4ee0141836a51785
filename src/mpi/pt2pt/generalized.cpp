#include "mpi/pt2pt/generalized.hpp"

#include "mpi/pt2pt/lookup.hpp"

namespace weft::mpi {
namespace {

using fabric::Entry;

class Generalized final : public Activity {
 public:
  explicit Generalized(RequestCallbacks callbacks) noexcept : callbacks_(std::move(callbacks)) {}

  [[nodiscard]] Status status() const noexcept override { return status_; }
  [[nodiscard]] Problem problem() const override { return problem_; }

  void cancel(Entry& entry) override {
    const bool is_complete = is_complete_;
    if (!call(entry, "cancel_fn", [&] { return callbacks_.cancel(is_complete); })) throw problem();
  }

  void let_go(Entry& entry) override {
    if (is_complete_ && !free(entry)) throw problem();
    is_let_go_ = true;
  }

  bool settle(Entry& entry, bool is_last) override {
    Status status;
    const bool was_queried = call(entry, "query_fn", [&] { return callbacks_.query(status); });
    status_ = status;
    return (!is_last || free(entry)) && was_queried;
  }

  void complete(Entry& entry) {
    if (std::exchange(is_complete_, true)) raise(ErrorClass::request, "request has been completed before");
    const bool has_failed = is_let_go_ && !free(entry);
    finish(Ending::unsettled);
    if (has_failed) throw problem();
  }

 private:
  bool free(Entry& entry) {
    return std::exchange(is_freed_, true) || call(entry, "free_fn", callbacks_.free);
  }

  bool call(Entry& entry, const std::string& name, const auto& callback) {
    int code = 0;
    entry.outside([&] { code = callback(); });
    if (code != 0) problem_ = {ErrorClass{code}, "the request's " + name + " has failed"};
    return code == 0;
  }

  RequestCallbacks callbacks_;
  Status status_;
  Problem problem_{};
  bool is_complete_ = false;
  bool is_let_go_ = false;
  bool is_freed_ = false;
};

}  // namespace

Handle start_generalized(RequestCallbacks callbacks) {
  auto activity = std::make_unique<Generalized>(std::move(callbacks));
  const Entry entry = engine().enter();
  return request_table.make_activity(std::move(activity)).handle;
}

void complete_generalized(const RequestList& request) {
  Entry entry = engine().enter();
  activity_of<Generalized>(request, "it must come from MPI_Grequest_start").complete(entry);
}

}  // namespace weft::mpi
