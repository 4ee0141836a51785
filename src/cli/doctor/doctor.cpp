#include <fmt/format.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <deque>
#include <map>

#include "base/process.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/doctor/checks.hpp"
#include "cli/run_options.hpp"
#include "launch/hosts/layout.hpp"
#include "launch/io.hpp"
#include "launch/spawn.hpp"

// The checks run as jobs, so they start as the user's would, and see the limits that ranks see.
namespace weft::cli {
namespace {

using enum Finding::Grade;
using Words = std::vector<std::string>;

constexpr std::array<std::string_view, 3> grade_names{"ok", "warning", "problem"};
constexpr std::size_t most_jobs_at_once = 32;

constexpr std::string_view help =
    "Usage: weft doctor [--hosts HOST,... | --hostfile FILE] [--rsh COMMAND]\n\n"
    "Checks for what breaks jobs or slows them down, here or on these hosts, and says what to do about it.\n"
    "It exits with 1 if it finds a problem, and with 0 if it has at most warnings.\n\n";

/// A rank's side. Its lines are HOST, GRADE, TOPIC and TEXT, with tabs in between.
int examine(std::string_view what, const std::string& host) {
  const Result<Findings> findings = read_settings(environ).and_then([&](const Settings& settings) {
    return what == "--as-host" ? check_host(settings) : check_network(settings, host);
  });
  if (!findings) return report(findings.error());
  for (const auto& [grade, topic, text] : *findings)
    fmt::print("{}\t{}\t{}\t{}\n", host, static_cast<int>(grade), topic, text);
  return 0;
}

/// A job of ranks that examine(), one on each of its hosts.
struct Examination {
  Words hosts;
  launch::Child launcher;
  Fd output;
};

class Doctor {
 public:
  explicit Doctor(std::string rsh) : rsh_(std::move(rsh)) {}

  Result<> check(const Words& hosts);
  /// Returns the status to exit with.
  [[nodiscard]] int show(const Words& hosts);

 private:
  [[nodiscard]] Result<Examination> start(const std::string& what, const Words& hosts) const;
  /// Returns whether the job ran.
  bool conclude(const Examination& examination);

  std::string rsh_;
  std::map<std::string, Findings> findings_;  // By host.
};

Result<Examination> Doctor::start(const std::string& what, const Words& hosts) const {
  Words command{own_path(), "run", "--stdin", "none", "--wdir", "/", "--bind-to", "none", "--timeout", "60"};
  if (!rsh_.empty()) command.insert(command.end(), {"--rsh", rsh_});
  for (const std::string& host : hosts) {
    if (&host != hosts.data()) command.emplace_back(":");
    command.insert(command.end(), {"--hosts", "[" + host + "]", "-n", "1", own_path(), "doctor", what, host});
  }
  Result<launch::Pipe> pipe = launch::Pipe::open();
  if (!pipe) return Failure(pipe.error());
  const int to = pipe->write_end.get();
  return launch::spawn({.executable = command.front(),
                        .command = command,
                        .environment = launch::Environment(environ),
                        .streams = {STDIN_FILENO, to, to}})
      .map([&](launch::Child child) {
        return Examination{hosts, std::move(child), std::move(pipe->read_end)};
      });
}

bool Doctor::conclude(const Examination& examination) {
  const std::string output = launch::read_all(examination.output.get());
  int status = -1;
  ::waitpid(examination.launcher.pid, &status, 0);
  Words messages;
  for (const std::string_view line : split(output, '\n')) {
    const auto fields = split(line, '\t');
    const std::size_t grade = fields.size() == 4 ? to_number<std::size_t>(fields[1]).value_or(-1) : -1;
    if (grade < grade_names.size()) {
      findings_[std::string(fields[0])].push_back(
          {Finding::Grade(grade), std::string(fields[2]), std::string(fields[3])});
    } else if (constexpr std::string_view ours = "weft: "; line.starts_with(ours)) {
      messages.emplace_back(line.substr(ours.size()));
    }
  }
  if (status == 0) return true;

  std::string text = fmt::format("{}", fmt::join(messages, "; "));
  const bool is_of_version = text.find("Install the same version") != std::string::npos;
  if (!is_of_version && text.find("WEFT_") == std::string::npos) {
    text += fmt::format(". See that `{} {} {} --version` works, and asks nothing",
                        rsh_.empty() ? "ssh" : rsh_, examination.hosts.front(), own_path());
  }
  findings_[examination.hosts.front()].push_back({problem, is_of_version ? "version" : "launch", text});
  return false;
}

Result<> Doctor::check(const Words& hosts) {
  // Every launcher takes a port of the range, and so may a rank here.
  const bool has_few_ports = !look_up(environ, "WEFT_PORTS").empty();
  const std::size_t at_once = has_few_ports ? 1 : most_jobs_at_once;
  Words started;
  std::deque<Examination> running;
  for (auto next = hosts.begin(); next != hosts.end() || !running.empty();) {
    if (next != hosts.end() && running.size() < at_once) {
      Result<Examination> examination = start("--as-host", {*next++});
      if (!examination) return Failure(examination.error());
      running.push_back(std::move(*examination));
      continue;
    }
    if (conclude(running.front())) started.push_back(running.front().hosts.front());
    running.pop_front();
  }
  if (started.size() < 2) return {};
  return start("--as-peer", started).map([&](const Examination& examination) { conclude(examination); });
}

int Doctor::show(const Words& hosts) {
  std::array<int, grade_names.size()> counts{};
  for (const std::string& host : hosts) {
    fmt::print("{}\n", host);
    for (const auto& [grade, topic, text] : findings_[host]) {
      ++counts[static_cast<int>(grade)];
      fmt::print("  {:<8} {:<13} {}\n", grade_names[static_cast<int>(grade)], topic, text);
    }
  }
  const auto [good, warnings, problems] = counts;
  fmt::print("{} problem{}, {} warning{}\n", problems, problems == 1 ? "" : "s", warnings,
             warnings == 1 ? "" : "s");
  return problems == 0 ? 0 : 1;
}

}  // namespace

int doctor(Arguments arguments) {
  if (arguments.size() == 2 && (arguments[0] == "--as-host" || arguments[0] == "--as-peer"))
    return examine(arguments[0], arguments[1]);

  // Its options are some of those of `weft run`, and are read as for a job whose program is this word.
  const std::string stand_in = "doctor";
  Words words(arguments.begin(), arguments.end());
  words.push_back(stand_in);
  const Result<RunOptions> options = parse_run_options(words, launch::Environment(environ));
  if (!options) return report(options.error());
  if (options->action == RunOptions::Action::show_version) return show_version();
  if (options->action == RunOptions::Action::show_help) {
    fmt::print("{}", help);
    for (const char* name : {"--hosts", "--hostfile", "--rsh", "--help"})
      fmt::print("{}", help_on_run_option(name));
    return 0;
  }
  const launch::Request& request = options->request;
  if (request.programs.front().command != Words{stand_in})
    return report({Errc::invalid, "name the hosts with --hosts (see `weft doctor --help`)"});
  if (const auto settings = read_settings(environ); !settings) return report(settings.error());

  Words hosts;
  for (const launch::Host& host : request.hosts) hosts.push_back(host.name);
  if (hosts.empty()) hosts.push_back(own_host_name());
  Doctor doctor(request.rsh);
  const Result<> checked = doctor.check(hosts);
  return checked ? doctor.show(hosts) : report(checked.error());
}

}  // namespace weft::cli
