#include "launch/launch.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "base/exec_array.hpp"
#include "base/settings.hpp"
#include "bootstrap/inspection/inspector.hpp"
#include "bootstrap/inspection/report.hpp"
#include "launch/director.hpp"
#include "launch/hosts/fleet.hpp"
#include "launch/loop.hpp"
#include "launch/placement/cpus.hpp"
#include "launch/resources.hpp"
#include "launch/site.hpp"
#include "launch/source_lines.hpp"
#include "launch/streams/input.hpp"

namespace weft::launch {
namespace {

using namespace std::chrono_literals;

/// How long a good job's output stays open for what its ranks left running, such as a `tee`.
constexpr Duration linger = 2s;
/// Between SIGTERM and SIGKILL.
constexpr Duration time_to_die = 300ms;
/// Even SIGKILL takes a while with much memory, and for ever inside a hung file system.
constexpr Duration time_to_be_killed = 10s;
/// For what another host does at once if it is well.
constexpr Duration time_to_answer = 2s;

/// Shows each warning once, and tells the ranks that they need not. Returns the first program's settings.
Result<Settings> check_settings(Request& request) {
  std::set<std::string> shown;
  std::optional<Settings> first;
  for (Program& program : request.programs) {
    const auto settings = read_settings(pointers_to(program.environment.entries()).data());
    if (!settings) return settings;
    if (!first) first = *settings;
    for (const std::string& warning : settings->warnings) {
      if (shown.insert(warning).second) Log{settings->log}.warning(warning);
    }
    if (settings->unknown_names.empty()) continue;
    program.environment.set("WEFT_REPORTED", fmt::format("{}", fmt::join(settings->unknown_names, ",")));
  }
  return first.value_or(Settings());
}

/// Such as ", with ranks 0-2 in MPI_Barrier, rank 3 in MPI_Recv".
std::string describe_calls(const Portraits& ranks) {
  std::map<std::string, bootstrap::Ranks> ranks_by_call;
  for (const Portrait& portrait : ranks) {
    if (!portrait.call.empty()) ranks_by_call[portrait.call].add(portrait.rank);
  }
  std::string text;
  for (const auto& [call, callers] : ranks_by_call)
    text += fmt::format(", {}{} in {}", text.empty() ? "with " : "", callers.text(), call);
  return text;
}

std::string command_of(const Request& request) {
  std::string text;
  for (const Program& program : request.programs)
    text += fmt::format("{}{}", text.empty() ? "" : " : ", fmt::join(program.command, " "));
  return text;
}

/// One job, from the first check to the last line of output. What is posted to it goes to every host.
class Launch final : Loop::Owner, Mailbox, bootstrap::Inspector::Subject {
 public:
  Launch(Request request, Layout layout, std::string prefix)
      : request_(std::move(request)),
        layout_(std::move(layout)),
        prefix_(std::move(prefix)),
        style_(Output::Style::ours(request_.tag_output)),
        output_(style_) {}

  Result<> open(const Settings& settings);
  Verdict run();

 private:
  class OwnReports final : public Mailbox {
   public:
    explicit OwnReports(Launch& launch) noexcept : launch_(launch) {}
    void post(const Message& report) override { launch_.director_.hear(*launch_.layout_.own_host, report); }

   private:
    Launch& launch_;
  };

  void post(const Message& order) override;
  void on_signal(int number) override;
  void on_child(pid_t pid, int wait_status) override;
  void on_tick() override { fleet_->on_tick(); }
  void ask(const Question& question) override;
  void on_deadlock(bootstrap::Picture picture) override;

  void open_inspector(const Settings& settings);
  void start();
  void time_out();
  void end_ranks();
  void finish_output(Duration patience);

  Request request_;
  Layout layout_;
  std::string prefix_;
  Key key_ = make_random<Key>();
  Loop loop_{*this};
  Director director_{layout_, request_.survives, *this, real_clock()};
  std::optional<bootstrap::Inspector> inspector_;
  bool aborts_on_deadlock_ = false;
  OwnReports own_reports_{*this};
  Output::Style style_;
  Output output_;
  std::optional<Input> input_;
  std::optional<Fleet> fleet_;  // The other hosts, if any.
  std::optional<Site> site_;    // This one, if it has ranks.
};

Result<> Launch::open(const Settings& settings) {
  if (auto opened = loop_.open(); !opened) return opened;
  const bool is_read_afar =
      request_.input_rank != no_rank && layout_.host_of[request_.input_rank] != layout_.own_host;
  auto input = Input::open(is_read_afar);
  if (!input) return Failure(input.error());
  input_ = std::move(*input);
  open_inspector(settings);

  if (layout_.own_host) {
    const Assignment assignment{request_, layout_.shares[*layout_.own_host].ranks, layout_.spans_hosts()};
    site_.emplace(assignment, prefix_, loop_.poller(), own_reports_).prepare();
  }
  if (!layout_.spans_hosts() || director_.judge().deadline()) return {};

  fleet_.emplace(Fleet::Plan{request_, layout_, settings, style_, key_, prefix_}, loop_.poller(), director_);
  return loop_.start_ticking().and_then(
      [&] { return fleet_->open(output_, is_read_afar ? input_->take_reading_end() : Fd()); });
}

void Launch::open_inspector(const Settings& settings) {
  aborts_on_deadlock_ = settings.aborts_on_deadlock;
  Subject& subject = *this;
  const Result<> opened =
      inspector_.emplace(loop_.poller(), subject, command_of(request_), layout_.size()).open();
  if (!opened) Log{settings.log}.warning("the job cannot be inspected: " + opened.error().message);
  director_.pass_answers_to(
      [this](std::uint32_t serial, Portraits answers) { inspector_->hear(serial, std::move(answers)); });
}

Verdict Launch::run() {
  Judge& judge = director_.judge();
  const Instant time_up = request_.timeout ? real_clock().now() + *request_.timeout : Instant::max();
  const auto deadline = [&] { return std::min(time_up, judge.deadline().value_or(time_up)); };

  const bool ready = loop_.run_until([&] { return director_.hosts_not_ready().empty(); }, deadline);
  if (ready && !judge.deadline()) start();
  if (!ready || !loop_.run_until([&] { return !director_.has_ranks_running(); }, deadline)) {
    if (real_clock().now() >= time_up) time_out();
    judge.close();
    end_ranks();
  }
  Verdict verdict = judge.verdict();

  Signals::release();
  finish_output(verdict.message.empty() ? linger : Duration::zero());
  // Ranks that lose their output die of SIGPIPE, which is not the cause.
  if (const auto& lost = output_.failure()) verdict = {std::max(verdict.status, 1), lost->message};
  if (!verdict.message.empty()) output_.make_room_for_message();
  return verdict;
}

void Launch::start() {
  director_.note_start();
  if (fleet_) fleet_->tell(Topic::start);
  if (site_) site_->start(job_key_from(key_), input_->for_reader(), output_);
  if (const Result<> started = output_.start(); !started) {
    director_.judge().condemn(Verdict::on(started.error()));
  } else if (request_.input_rank != no_rank && !director_.judge().deadline()) {
    input_->start();
  }
}

void Launch::time_out() {
  std::string detail;
  if (director_.has_started()) {
    std::optional<Portraits> ranks;
    inspector_->gather(bootstrap::any_rank, bootstrap::Depth::glimpse,
                       [&](Portraits all) { ranks = std::move(all); });
    loop_.run_until([&] { return ranks.has_value(); });
    detail = describe_calls(ranks.value_or(Portraits()));
  } else {
    detail = fmt::format(", before it could start on {}", fmt::join(director_.hosts_not_ready(), ", "));
  }
  const double seconds = std::chrono::duration<double>(*request_.timeout).count();
  director_.judge().condemn(
      {Judge::timed_out_status, fmt::format("the job timed out after {:g} s{}", seconds, detail)});
}

void Launch::end_ranks() {
  const auto signal_and_wait = [&](int number, Duration patience) {
    tell(Topic::signal, number);
    return loop_.run_until([&] { return !director_.has_ranks_running(); }, patience);
  };
  if (!signal_and_wait(SIGTERM, time_to_die)) signal_and_wait(SIGKILL, time_to_be_killed);
}

void Launch::finish_output(Duration patience) {
  const Instant stop = real_clock().now() + patience;
  if (fleet_) {
    fleet_->wind_down(patience);
    loop_.run_until([&] { return fleet_->has_all_output(); });
    fleet_->dismiss();
    loop_.run_until([&] { return fleet_->has_gone(); }, time_to_answer);
  }
  output_.finish(std::max(stop - real_clock().now(), Duration::zero()));
}

void Launch::post(const Message& order) {
  if (fleet_) fleet_->post(order);
  if (site_) site_->obey(order);
}

void Launch::ask(const Question& question) {
  const Message order = Message::of(Topic::question, question);
  for (int host = 0; host < std::ssize(layout_.shares); ++host) {
    if (question.rank != bootstrap::any_rank && host != layout_.host_of[question.rank]) continue;
    if (!director_.has_ranks_running(host)) {
      director_.answer_for(host, question);
    } else {
      host == layout_.own_host ? site_->obey(order) : fleet_->post_to(host, order);
    }
  }
}

void Launch::on_deadlock(bootstrap::Picture picture) {
  if (director_.judge().deadline()) return;
  const bool aborts = aborts_on_deadlock_ && picture.deadlock == bootstrap::Deadlock::certain;
  look_up_source_lines(picture);
  bootstrap::report_deadlock(picture, aborts);
  if (aborts) director_.judge().condemn({1, "the job was ended because of the deadlock"});
}

void Launch::on_signal(int number) {
  if (Signals::asks_for_end(number) && director_.has_started()) {
    director_.judge().interrupted(number);
  } else if (Signals::asks_for_end(number)) {
    director_.judge().condemn({128 + number, "the job was ended by " + describe_signal(number)});
  }
  tell(Topic::signal, number);
  if (number == SIGTSTP) ::raise(SIGSTOP);
}

void Launch::on_child(pid_t pid, int wait_status) {
  if (site_) site_->on_child(pid, wait_status);
  if (fleet_) fleet_->on_child(pid, wait_status);
}

Result<Verdict> prepare_and_run(Request request, const std::string& prefix) {
  Layout layout = lay_out(request);
  const int own_ranks = layout.own_host ? static_cast<int>(layout.shares[*layout.own_host].ranks.size()) : 0;
  const int other_hosts = static_cast<int>(layout.shares.size()) - (layout.own_host ? 1 : 0);
  if (auto prepared = prepare_process(own_ranks, other_hosts); !prepared) return Failure(prepared.error());
  const Result<Settings> settings = check_settings(request);
  if (!settings) return Failure(settings.error());
  Launch launch(std::move(request), std::move(layout), prefix);
  return launch.open(*settings).map([&] { return launch.run(); });
}

}  // namespace

int run_job(Request request, const std::string& prefix) {
  const Result<Verdict> outcome = prepare_and_run(std::move(request), prefix);
  const Verdict verdict = outcome ? *outcome : Verdict::on(outcome.error());
  if (!verdict.message.empty()) Log().error(verdict.message);
  return verdict.status;
}

}  // namespace weft::launch
