#include "cluster/daemon.hpp"

#include <csignal>
#include <fstream>

#include "support/slowdown.hpp"

namespace weft::test {
namespace {

std::string new_name(const std::string& folder, const char* suffix) {
  static int count = 0;
  return folder + "/mgmtd" + std::to_string(++count) + suffix;
}

Command logging_to(const std::string& log, Command command) {
  command.words.insert(command.words.begin(), {"sh", "-c", R"(exec "$@" 2>"$0")", log});
  return command;
}

std::string rest_of_line(const std::string& text, const std::string& start) {
  for (const std::string& line : lines_of(text)) {
    if (line.starts_with(start)) return line.substr(start.size());
  }
  return "";
}

}  // namespace

std::string contents_of(const std::string& path) {
  return (std::ostringstream() << std::ifstream(path).rdbuf()).str();
}

void write_file(const std::string& path, const std::string& text) { std::ofstream(path) << text; }

Command weft_command(const Words& arguments, const Words& environment) {
  Command command{.words = {staged("bin/weft")}, .environment = environment, .limit = 170s * slowdown()};
  command.words.insert(command.words.end(), arguments.begin(), arguments.end());
  return command;
}

testing::AssertionResult failed_with(const Outcome& outcome, int status, const std::string& saying) {
  return testing::AssertionResult(outcome.status == status && outcome.err.find(saying) != std::string::npos)
         << outcome;
}

management::Follower follower_of(const Words& servers) {
  const auto pause = [](Instant time) { return std::this_thread::sleep_until(time), true; };
  return management::Follower::open(servers, "", pause).value();
}

Instant in_good_time() { return management::now() + 60s * slowdown(); }

Command Daemon::command(const User& user, const std::string& settings, const Words& environment) {
  std::string text = settings + "\n";
  for (const auto& [name, usual] : std::map<std::string, std::string>{
           {"listen", free_port}, {"metrics", "127.0.0.1:0"}, {"store", "store.db"}}) {
    if (rest_of_line(settings, name + " =").empty()) text += name + " = '" + usual + "'\n";
  }
  const std::string file = new_name(user.home, ".toml");
  write_file(file, text);
  Command command = weft_command({"mgmtd", "--config", file}, environment);
  command.directory = user.home;
  return command;
}

Daemon::Daemon(Command command)
    : environment_(command.environment),
      log_(new_name(command.directory, ".log")),
      process_(logging_to(log_, std::move(command))) {
  if (!process_.wait_for_output("listening on "))
    throw std::runtime_error("the daemon does not start: " + log());
  address = rest_of_line(process_.output_so_far(), "listening on ");
  metrics_url_ = rest_of_line(process_.output_so_far(), "metrics on ");
}

Command Daemon::client(const std::string& name, const Words& arguments) const {
  Words words{name, "--server", address};
  if (name == "admin") words.insert(words.end(), {"--timeout", std::to_string(60 * slowdown())});
  words.insert(words.end(), arguments.begin(), arguments.end());
  return weft_command(words, environment_);
}

std::string Daemon::ask(const Words& arguments) const {
  const Outcome outcome = admin(arguments);
  EXPECT_TRUE(outcome.status == 0 && outcome.err.empty()) << outcome << log();
  return outcome.out;
}

std::string Daemon::metrics() const {
  return run({.words = {"curl", "--silent", "--noproxy", "*", metrics_url_}, .limit = 30s * slowdown()}).out;
}

long Daemon::metric(const std::string& sample) const {
  return to_number<long>(rest_of_line(metrics(), sample + " ")).value_or(-1);
}

int Daemon::end_with(int signal) {
  ::kill(pid(), signal);
  return process_.finish().status;
}

}  // namespace weft::test
