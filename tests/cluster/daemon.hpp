#pragma once

#include <thread>

#include "api/user.hpp"
#include "cluster/follower.hpp"
#include "support/command.hpp"

namespace weft::test {

using namespace std::chrono_literals;
using Words = std::vector<std::string>;

[[nodiscard]] std::string contents_of(const std::string& path);
void write_file(const std::string& path, const std::string& text);
[[nodiscard]] Command weft_command(const Words& arguments, const Words& environment = {});
[[nodiscard]] testing::AssertionResult failed_with(const Outcome& outcome, int status,
                                                   const std::string& saying);
[[nodiscard]] management::Follower follower_of(const Words& servers);
[[nodiscard]] Instant in_good_time();

/// False if it does not come to hold in good time.
template <class Condition>
[[nodiscard]] bool eventually(const Condition& holds) {
  for (const Instant deadline = in_good_time(); management::now() < deadline;
       std::this_thread::sleep_for(20ms)) {
    if (holds()) return true;
  }
  return false;
}

/// A `weft mgmtd` that is listening. Its log goes to a file, so that it never waits for the test.
class Daemon {
 public:
  /// In the user's home, with the store "store.db" unless `settings` name another.
  [[nodiscard]] static Command command(const User& user, const std::string& settings = "",
                                       const Words& environment = {});

  explicit Daemon(Command command);

  /// With the daemon's environment.
  [[nodiscard]] Command client(const std::string& name, const Words& arguments) const;
  [[nodiscard]] Outcome admin(const Words& arguments) const { return run(client("admin", arguments)); }
  /// The output of an admin command that must succeed.
  std::string ask(const Words& arguments) const;

  [[nodiscard]] const std::string& metrics_url() const { return metrics_url_; }
  [[nodiscard]] std::string metrics() const;
  /// -1 if there is no such sample.
  [[nodiscard]] long metric(const std::string& sample) const;
  [[nodiscard]] std::string log() const { return contents_of(log_); }
  [[nodiscard]] pid_t pid() const { return process_.pid(); }
  /// Returns its status.
  int end_with(int signal);

  std::string address;

 private:
  Words environment_;
  std::string log_;
  Process process_;
  std::string metrics_url_;
};

}  // namespace weft::test
