#include "bootstrap/foreign/lookout.hpp"

#include "bootstrap/inspection/own_process.hpp"
#include "bootstrap/inspection/report.hpp"

namespace weft::bootstrap {

Lookout::Lookout(Job& job, Grapevine& grapevine, Job::Painter painter, bool aborts_on_deadlock)
    : job_(job),
      grapevine_(grapevine),
      painter_(std::move(painter)),
      aborts_on_deadlock_(aborts_on_deadlock) {
  take_over_if_root();
}

// A job runs just as well if it cannot be inspected.
void Lookout::take_over_if_root() {
  if (inspector_ || !grapevine_.is_root()) return;
  Subject& subject = *this;
  std::ignore = inspector_.emplace(grapevine_.poller(), subject, own_command(), job_.place().size).open();
}

void Lookout::hear(const Message& message) {
  Question question;
  Portraits answers;
  if (message.topic == Topic::question && message.read(question)) ask(question);
  if (message.topic == Topic::answer && message.read(question.serial, answers))
    pass_up(question.serial, std::move(answers));
}

void Lookout::ask(const Question& question) {
  grapevine_.pass_down(Message::of(Topic::question, question), question.rank);
  Portraits answers;
  if (question.is_for(job_.place().rank)) answers.push_back(painter_(question.depth));
  if (inspector_) {
    for (const auto& [rank, has_died] : grapevine_.gone()) {
      if (question.is_for(rank))
        answers.push_back({rank, has_died ? Portrait::State::dead : Portrait::State::finished});
    }
  }
  if (!answers.empty()) pass_up(question.serial, std::move(answers));
}

void Lookout::pass_up(std::uint32_t serial, Portraits answers) {
  if (inspector_) return inspector_->hear(serial, std::move(answers));
  grapevine_.pass_up(Message::of(Topic::answer, serial, answers));
}

void Lookout::on_deadlock(Picture picture) {
  const bool aborts = aborts_on_deadlock_ && picture.deadlock == Deadlock::certain;
  report_deadlock(picture, aborts);
  if (aborts) job_.end_job({1, "ends the job because of the deadlock"});
}

}  // namespace weft::bootstrap
