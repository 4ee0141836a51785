// run_job RANKS LINKS PROGRAM [ARGUMENT...]
// Runs a job on shm, verbs or tcp, or on shm and tcp (mixed), and fails unless just those links carried its
// data. With proxy the ranks have no network but a proxy's, and with proxied_verbs only its verbs link.

#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <iostream>
#include <optional>
#include <set>

#include "support/command.hpp"
#include "support/slowdown.hpp"

namespace {

using Links = std::set<std::string>;

// Prints standard error, except for the lines that name a connection's link.
Links links_named_in(const std::string& log) {
  Links links;
  for (const std::string& line : weft::test::lines_of(log)) {
    if (line.find("connected to peer ") == std::string::npos) {
      std::cerr << line << '\n';
    } else {
      links.insert(line.substr(line.rfind(' ') + 1));
    }
  }
  links.erase("self");
  return links;
}

class Proxy {
 public:
  explicit Proxy(std::chrono::milliseconds limit)
      : process_({.words = {weft::test::staged("bin/weft"), "proxy", "--socket", socket}, .limit = limit}) {
    std::ignore = process_.wait_for_output("listens");  // Otherwise the ranks say what is missing.
  }
  ~Proxy() {
    ::kill(process_.pid(), SIGTERM);
    std::cerr << process_.finish().err;
  }

  const std::string socket =
      std::filesystem::temp_directory_path() / ("weft-proxy-" + std::to_string(::getpid()));

 private:
  weft::test::Process process_;
};

}  // namespace

int main(int argc, char** argv) {
  if (argc < 4) {
    std::cerr << "usage: run_job RANKS shm|verbs|tcp|mixed|proxy|proxied_verbs PROGRAM [ARGUMENT...]\n";
    return 2;
  }
  const int ranks = std::stoi(argv[1]);
  const std::string layout = argv[2];

  weft::test::Command command{.words = {weft::test::staged("bin/weft"), "run", "-n", argv[1]},
                              .environment = {"WEFT_LOG=info"},
                              .limit = std::chrono::seconds(150) * weft::test::slowdown()};
  Links expected{layout};
  std::optional<Proxy> proxy;
  if (layout.starts_with("prox")) {
    command.environment.push_back("WEFT_PROXY=" + proxy.emplace(command.limit).socket);
    command.environment.emplace_back(layout == "proxy" ? "WEFT_LINKS=proxy" : "WEFT_LINKS=proxy,verbs");
    command.words.insert(command.words.end(), {"unshare", ::geteuid() == 0 ? "-n" : "-rn"});
    expected = {"proxy"};
  } else if (layout == "mixed") {
    command.words.insert(command.words.end(),
                         {"--links", "shm,tcp", "--pretend-hosts", ranks > 3 ? "3" : "2"});
    expected = {"shm", "tcp"};
  } else if (layout != "shm") {
    command.words.insert(command.words.end(), {"--links", layout});
  }
  if (ranks == 1) expected.clear();
  command.words.insert(command.words.end(), argv + 3, argv + argc);

  const weft::test::Outcome outcome = weft::test::run(command);
  std::cout << outcome.out << std::flush;
  const Links used = links_named_in(outcome.err);
  if (outcome.timed_out) std::cerr << "The job ran out of time.\n";
  if (outcome.status != 0) return 1;
  if (used == expected) return 0;
  std::cerr << "The job was meant for " << layout << ", but its links were:";
  for (const std::string& link : used) std::cerr << ' ' << link;
  std::cerr << '\n';
  return 1;
}
