#include "launch/hosts/agent.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "base/log.hpp"
#include "base/text.hpp"
#include "bootstrap/lines/gate.hpp"
#include "bootstrap/lines/line.hpp"
#include "launch/hosts/errands.hpp"
#include "launch/hosts/tunnel.hpp"
#include "launch/loop.hpp"
#include "launch/resources.hpp"
#include "launch/site.hpp"

namespace weft::launch {
namespace {

/// Ranks get the launcher's environment, but for these, which describe a host.
void localize(Environment& environment) {
  for (const std::string_view name : {"HOSTNAME", "SLURMD_NODENAME", "SLURM_NODEID", "SLURM_CPUS_ON_NODE"}) {
    environment.unset(name);
    if (const std::string_view ours = look_up(environ, name); !ours.empty()) environment.set(name, ours);
  }
}

/// A remote shell need not close it.
std::string read_line(int fd) {
  std::string text;
  std::array<char, 4096> piece;
  for (ssize_t count = 0; !text.ends_with('\n') && (count = ::read(fd, piece.data(), piece.size())) > 0;)
    text.append(piece.data(), count);
  return text;
}

Result<int> own_number(const std::vector<Guest>& guests) {
  const std::string_view name = look_up(environ, "SLURMD_NODENAME");
  const auto guest = guests.size() == 1 ? guests.begin() : std::ranges::find(guests, name, &Guest::name);
  if (guest != guests.end()) return guest->host;
  return fail(Errc::invalid, fmt::format("the job has no host that Slurm calls '{}'", name));
}

class Agent final : Loop::Owner {
 public:
  Agent(Invitation invitation, std::string prefix)
      : invitation_(std::move(invitation)), prefix_(std::move(prefix)) {}

  Result<> run(int host);

 private:
  void on_signal(int number) override;
  void on_child(pid_t pid, int wait_status) override;
  void on_tick() override;

  void obey(const Message& order);
  Result<> take_on(Assignment assignment, const Errands& errands);
  Result<> open_streams(const Output::Style& style);
  Result<> start();

  // In this order, the ranks go first, and the output's thread finds its reader gone before it is joined.
  Invitation invitation_;
  std::string prefix_;
  Loop loop_{*this};
  std::optional<bootstrap::Line> line_;
  std::optional<bootstrap::Caller> caller_;
  std::optional<Shells> shells_;
  std::optional<Output> output_;
  std::optional<Tunnel> tunnel_;
  Fd input_;
  std::optional<Site> site_;
  bool has_got_through_ = false;
  bool is_over_ = false;
};

Result<> Agent::run(int host) {
  if (auto opened = loop_.open().and_then([&] { return loop_.start_ticking(); }); !opened) return opened;
  Poller& poller = loop_.poller();
  line_.emplace(
      poller, invitation_.patience, [this](const Message& order) { obey(order); },
      [this] { is_over_ = true; });
  tunnel_.emplace(poller, *line_);
  shells_.emplace(*line_);
  caller_.emplace(poller, invitation_.key, host, invitation_.launcher, invitation_.patience,
                  [this](Fd socket) {
                    has_got_through_ = true;
                    line_->attach(std::move(socket));
                  });
  caller_->try_again();
  loop_.run_until([&] { return is_over_; });
  if (has_got_through_) return {};
  return fail(
      Errc::unreachable,
      fmt::format("no way leads back to the launcher ({}). If a firewall is in between, set WEFT_PORTS to a "
                  "range that it lets through",
                  caller_->account()));
}

void Agent::on_tick() {
  caller_->tend(*line_);
  is_over_ |= caller_->has_lost(*line_);
}

// A hang-up is only the remote shell's end. Slurm sends its signals to the ranks too, which need their time.
void Agent::on_signal(int number) {
  is_over_ |= Signals::asks_for_end(number) && number != SIGHUP && look_up(environ, "SLURM_STEP_ID").empty();
}

void Agent::on_child(pid_t pid, int wait_status) {
  if (site_) site_->on_child(pid, wait_status);
  shells_->on_child(pid, wait_status);
}

void Agent::obey(const Message& order) {
  Result<> outcome;
  if (order.topic == Topic::assignment) {
    Assignment assignment;
    Errands errands;
    outcome = order.read(assignment, errands) ? take_on(std::move(assignment), errands)
                                              : fail(Errc::bad_frame, "the assignment is malformed");
  } else if (order.topic == Topic::dismissal) {
    is_over_ = true;
  } else if (tunnel_->hear(order) || !site_) {
    return;
  } else if (order.topic == Topic::start) {
    outcome = start();
  } else if (Duration linger{}; order.topic == Topic::wind_down && order.read(linger)) {
    output_->wind_down(linger);
  } else {
    site_->obey(order);
  }
  if (!outcome) line_->tell(Topic::trouble, Verdict::on(outcome.error()).status, outcome.error().message);
}

Result<> Agent::take_on(Assignment assignment, const Errands& errands) {
  return prepare_process(static_cast<int>(assignment.ranks.size()), static_cast<int>(errands.guests.size()))
      .and_then([&] { return open_streams(errands.style); })
      .map([&] {
        shells_->invite(errands.shell, invitation_, errands.guests);
        for (Program& program : assignment.request.programs) localize(program.environment);
        site_.emplace(std::move(assignment), prefix_, loop_.poller(), *line_).prepare();
      });
}

Result<> Agent::open_streams(const Output::Style& style) {
  std::array<Result<Pipe>, 3> pipes{Pipe::open(), Pipe::open(), Pipe::open()};
  for (const Result<Pipe>& pipe : pipes) {
    if (!pipe) return Failure(pipe.error());
  }
  auto& [input, output, error] = pipes;
  input_ = std::move(input->read_end);
  tunnel_->receive_into(Stream::input, std::move(input->write_end));
  tunnel_->send_from(Stream::output, std::move(output->read_end));
  tunnel_->send_from(Stream::error, std::move(error->read_end));
  output_.emplace(style, Output::Ends{std::move(output->write_end), std::move(error->write_end)});
  return {};
}

Result<> Agent::start() {
  site_->start(job_key_from(invitation_.key), input_.get(), *output_);
  input_.reset();
  return output_->start();
}

}  // namespace

int run_agent(const std::string& prefix) {
  const Result<> outcome =
      Invitation::parse(read_line(STDIN_FILENO)).and_then([&](const Invitation& invitation) {
        return own_number(invitation.guests).and_then([&](int host) {
          return Agent(invitation, prefix).run(host);
        });
      });
  if (!outcome) Log().error(outcome.error().message);
  return outcome ? 0 : 1;
}

}  // namespace weft::launch
