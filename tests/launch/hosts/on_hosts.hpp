#pragma once

#include <optional>

#include "launch/jobs.hpp"
#include "support/hosts.hpp"

namespace weft::test {

class OnHosts : public testing::Test {
 protected:
  void SetUp() override {
    if (const std::string why = Hosts::obstacle(); !why.empty()) GTEST_SKIP() << why;
  }

  /// A job with two ranks on each host, unless the options say otherwise.
  [[nodiscard]] Command across(const Words& spaced, const Words& last = {}) const {
    Words words{"--rsh", Hosts::rsh(), "--hosts", hosts->list(2)};
    words.insert(words.end(), spaced.begin(), spaced.end());
    return patient(job(words, last));
  }
  [[nodiscard]] Command shell_across(const std::string& options, const std::string& script) const {
    return across({options, "sh -c"}, {script});
  }
  [[nodiscard]] static Command patient(Command command) {
    command.limit = std::chrono::seconds(100);
    return command;
  }
  [[nodiscard]] static Command with(const std::string& variable, Command command) {
    command.environment.push_back(variable);
    return command;
  }

  std::optional<Hosts> hosts;
  const std::string actor = built("actor");
  const std::string mpi_actor = built("actor_standard");
};

}  // namespace weft::test
