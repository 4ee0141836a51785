// A rank that does what its arguments say, in order. "1:exit=3" is a step for rank 1 alone.

#include <fmt/format.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <functional>
#include <map>

#include "base/text.hpp"
#include "bootstrap/job.hpp"

namespace {

using namespace weft;

std::unique_ptr<bootstrap::Job> job;

template <class T>
T must(Result<T> result) {
  if (result) return std::move(*result);
  fmt::print(stderr, "{}\n", result.error().message);
  std::exit(70);
}

int number(const std::string& text) { return to_number(text).value(); }

/// Rank r gives `size` + r bytes of value r.
void exchange(const std::string& size) {
  const auto part_of = [&](int rank) { return Blob(number(size) + rank, static_cast<std::byte>(rank)); };
  const std::vector<Blob> parts = must(job->exchange(part_of(job->place().rank)));
  for (int rank = 0; rank < job->place().size; ++rank) {
    if (parts.at(rank) != part_of(rank)) std::exit(71);
  }
}

void show_place(const std::string& /*unused*/) {
  const bootstrap::Place& place = job->place();
  fmt::print("rank {} of {}, program {}{}\n", place.rank, place.size, place.program,
             place.crowded ? ", crowded" : "");
}

void sleep_for_good() {
  for (;;) ::pause();
}

using Argument = const std::string&;

const std::map<std::string, std::function<void(Argument)>> steps{
    {"join", [](Argument) { job = must(bootstrap::join(environ)); }},
    {"exchange", exchange},
    {"place", show_place},
    {"key", [](Argument) { fmt::print("{:02x}\n", fmt::join(job->place().key, "")); }},
    {"call", [](Argument name) { job->track_calls(std::string("MPI_Send") + '\0' + name + '\0') = 10; }},
    {"leave", [](Argument) { job->leave(); }},
    {"abort", [](Argument code) { job->end_job({number(code), "gave up"}); }},
    {"blame", [](Argument rank) { job->end_job({1, "lost a peer", number(rank)}); }},
    {"exit", [](Argument status) { std::exit(number(status)); }},
    {"raise", [](Argument signal) { std::raise(number(signal)); }},
    {"ignore", [](Argument signal) { std::signal(number(signal), SIG_IGN); }},
    {"print", [](Argument text) { fmt::print("{}\n", text); }},
    {"pid", [](Argument) { fmt::print("pid {}\n", ::getpid()); }},
    {"nap", [](Argument milliseconds) { ::usleep(number(milliseconds) * 1000); }},
    {"hang", [](Argument) { sleep_for_good(); }},
    {"system", [](Argument command) { fmt::print("system gave {}\n", std::system(command.c_str())); }},
    {"fork",
     [](Argument) {
       if (::fork() == 0) sleep_for_good();
     }},
};

}  // namespace

int main(int argc, char** argv) {
  const char* variable = std::getenv("WEFT_RANK");
  const std::string rank = variable != nullptr ? variable : "0";
  for (std::string step : std::vector<std::string>(argv + 1, argv + argc)) {
    if (std::isdigit(step.front()) != 0) {
      if (!step.starts_with(rank + ":")) continue;
      step.erase(0, rank.size() + 1);
    }
    const std::size_t equals = step.find('=');
    steps.at(step.substr(0, equals))(equals == std::string::npos ? "0" : step.substr(equals + 1));
  }
}
