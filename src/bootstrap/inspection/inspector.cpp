#include "bootstrap/inspection/inspector.hpp"

#include <unistd.h>

#include "base/log.hpp"

namespace weft::bootstrap {

Inspector::Inspector(Poller& poller, Subject& subject, std::string command, int size)
    : subject_(subject),
      command_(std::move(command)),
      size_(size),
      alarm_(poller, [this] { on_time(); }),
      desk_(poller, [this](std::uint64_t visit, bool wants_ranks) { serve(visit, wants_ranks); }) {}

Result<> Inspector::open() {
  return alarm_.open().and_then([&] {
    plan_next_step();
    return desk_.open();
  });
}

void Inspector::gather(int rank, Depth depth, std::function<void(Portraits)> on_done) {
  const Question question{++last_serial_, rank, depth};
  Portraits portraits(rank == any_rank ? size_ : 1);
  const std::size_t count = portraits.size();
  for (int next = std::max(rank, 0); Portrait & portrait : portraits) portrait.rank = next++;
  const Instant deadline = real_clock().now() + patience;
  censuses_.emplace(question.serial, Census{question, deadline, std::move(portraits),
                                            std::vector<bool>(count), count, std::move(on_done)});
  subject_.ask(question);
  if (censuses_.contains(question.serial)) alarm_.ring_by(deadline);
}

void Inspector::hear(std::uint32_t serial, Portraits answers) {
  const auto found = censuses_.find(serial);
  if (found == censuses_.end()) return;
  Census& census = found->second;
  for (Portrait& answer : answers) {
    const std::size_t index = answer.rank - census.portraits.front().rank;
    if (index >= census.portraits.size() || census.has_answered[index]) continue;
    if (answer.state != Portrait::State::silent || census.question.depth == Depth::glimpse) {
      census.has_answered[index] = true;
      --census.missing;
    }
    census.portraits[index] = std::move(answer);
  }
  if (census.missing == 0) conclude(serial);
}

void Inspector::conclude(std::uint32_t serial) {
  Census census = std::move(censuses_.extract(serial).mapped());
  census.on_done(std::move(census.portraits));
}

void Inspector::on_time() {
  const Instant now = real_clock().now();
  while (!censuses_.empty() && censuses_.begin()->second.deadline <= now) conclude(censuses_.begin()->first);
  if (now >= next_step_) {
    next_step_ = Instant::max();
    const DeadlockWatch::Step step = watch_.next_step();
    gather(step.rank, step.depth, [this](Portraits answers) { judge(std::move(answers)); });
  }
  alarm_.ring_by(next_step_);
  if (!censuses_.empty()) alarm_.ring_by(censuses_.begin()->second.deadline);
}

void Inspector::plan_next_step() {
  next_step_ = real_clock().now() + watch_.next_step().after;
  alarm_.ring_by(next_step_);
}

void Inspector::judge(Portraits answers) {
  const DeadlockWatch::News news = watch_.hear(answers);
  if (news == DeadlockWatch::News::deadlock) subject_.on_deadlock(picture_of(std::move(answers)));
  if (news == DeadlockWatch::News::recovery) Log().error("the job has moved on, so that was no deadlock");
  plan_next_step();
}

void Inspector::serve(std::uint64_t visit, bool wants_ranks) {
  if (!wants_ranks) return desk_.answer(visit, picture_of({}));
  gather(any_rank, Depth::full,
         [this, visit](Portraits ranks) { desk_.answer(visit, picture_of(std::move(ranks))); });
}

Picture Inspector::picture_of(Portraits ranks) const {
  return {::getpid(), command_, size_, real_clock().now() - start_, watch_.verdict(), std::move(ranks)};
}

}  // namespace weft::bootstrap
