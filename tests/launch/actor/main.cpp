#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "actor.hpp"

namespace actor {
namespace {

void sleep_for_good(Argument /*unused*/) {
  for (;;) ::pause();
}

void fork_a_sleeper(Argument unused) {
  if (::fork() == 0) sleep_for_good(unused);
}

void fork_and_exit(Argument /*unused*/) {
  if (::fork() == 0) std::exit(0);
  ::wait(nullptr);
}

void await_signal(Argument number) {
  sigset_t set;
  ::sigemptyset(&set);
  ::sigaddset(&set, std::stoi(number));
  ::sigprocmask(SIG_BLOCK, &set, nullptr);
  std::puts("ready");
  std::printf("got %d\n", ::sigwaitinfo(&set, nullptr));
}

Steps process_steps() {
  return {
      {"exit", [](Argument status) { std::exit(std::stoi(status)); }},
      {"raise", [](Argument number) { std::raise(std::stoi(number)); }},
      {"ignore", [](Argument number) { std::signal(std::stoi(number), SIG_IGN); }},
      {"await", await_signal},
      {"print", [](Argument text) { std::puts(text.c_str()); }},
      {"pid", [](Argument) { std::printf("pid %d\n", ::getpid()); }},
      {"nap", [](Argument milliseconds) { ::usleep(std::stoi(milliseconds) * 1000); }},
      {"hang", sleep_for_good},
      {"system", [](Argument command) { std::printf("system gave %d\n", std::system(command.c_str())); }},
      {"fork", fork_a_sleeper},
      {"fork-and-exit", fork_and_exit},
      {"leave-group", [](Argument) { ::setsid(); }},
  };
}

}  // namespace
}  // namespace actor

int main(int argc, char** argv) {
  actor::Steps steps = actor::process_steps();
  steps.merge(actor::job_steps());
  std::string rank = "0";
  for (const char* name : {"PMIX_RANK", "PMI_RANK", "WEFT_RANK"}) {
    if (const char* value = std::getenv(name)) rank = value;
  }
  for (std::string step : std::vector<std::string>(argv + 1, argv + argc)) {
    if (std::isdigit(step.front()) != 0) {
      if (!step.starts_with(rank + ":")) continue;
      step.erase(0, rank.size() + 1);
    }
    const std::size_t equals = step.find('=');
    steps.at(step.substr(0, equals))(equals == std::string::npos ? "0" : step.substr(equals + 1));
  }
}
