#pragma once

#include <unistd.h>

#include <deque>
#include <nlohmann/json.hpp>

#include "launch/jobs.hpp"

namespace weft::test {

class WithProxy : public testing::Test {
 protected:
  /// The key file lies in the scratch folder too.
  [[nodiscard]] Command command(Words words, Words environment = {}) const {
    environment.push_back("WEFT_KEY_FILE=" + scratch.path() + "/key");
    return {
        .words = std::move(words), .environment = std::move(environment), .limit = std::chrono::seconds(150)};
  }

  [[nodiscard]] Command proxy_at(const std::string& path, const Words& environment = {}) const {
    return command({staged("bin/weft"), "proxy", "--socket", path}, environment);
  }

  /// Returns once it listens.
  Process& start(const Command& proxy) {
    Process& process = proxies.emplace_back(proxy);
    EXPECT_TRUE(process.wait_for_output("listens")) << process.finish();
    return process;
  }

  /// In a network namespace with nothing in it, not even loopback.
  [[nodiscard]] static Words without_network(const Words& words) {
    Words all{"unshare", ::geteuid() == 0 ? "-n" : "-rn"};
    all.insert(all.end(), words.begin(), words.end());
    return all;
  }

  [[nodiscard]] Command client(const Words& words, Words environment = {}) const {
    environment.insert(environment.begin(), "WEFT_PROXY=" + socket);
    return command(without_network(words), environment);
  }

  static std::string first_line_of(Process& process) {
    return process.wait_for_output("\n") ? lines_of(process.output_so_far()).front() : "";
  }

  [[nodiscard]] nlohmann::json clients() const {
    const Outcome status =
        run(command({staged("bin/weft"), "proxy", "status", "--json"}, {"WEFT_PROXY=" + socket}));
    return nlohmann::json::parse(status.out)["clients"];
  }

  const std::string free_port = "tcp://127.0.0.1:0";
  Scratch scratch;
  const std::string socket = scratch.path() + "/proxy";
  std::deque<Process> proxies;
};

}  // namespace weft::test
