#include <poll.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <set>

#include "actor.hpp"
#include "bootstrap/job.hpp"

namespace actor {
namespace {

using namespace weft;

std::unique_ptr<bootstrap::Job> job;

template <class T>
T must(Result<T> result) {
  if (result) return std::move(*result);
  std::fprintf(stderr, "%s\n", result.error().message.c_str());
  std::exit(70);
}

/// Rank r gives `size` + r bytes of value r.
void exchange(Argument size) {
  const auto part_of = [&](int rank) { return Blob(std::stoi(size) + rank, static_cast<std::byte>(rank)); };
  const std::vector<Blob> parts = must(job->exchange(part_of(job->place().rank)));
  for (int rank = 0; rank < job->place().size; ++rank) {
    if (parts.at(rank) != part_of(rank)) std::exit(71);
  }
}

/// Waits for the news of so many deaths.
void mourn(Argument count) {
  static Poller poller = must(Poller::open());
  static std::set<int> dead;
  if (!job->watch_deaths(poller, [](int rank) { dead.insert(rank); })) std::exit(72);
  for (pollfd news{.fd = poller.fd(), .events = POLLIN}; dead.size() < std::stoul(count); poller.dispatch())
    ::poll(&news, 1, -1);
  std::string line = "dead:";
  for (const int rank : dead) line += " " + std::to_string(rank);
  std::puts(line.c_str());
  std::fflush(stdout);
}

void show_place(Argument /*unused*/) {
  const bootstrap::Place& place = job->place();
  std::printf("rank %d of %d, program %d\n", place.rank, place.size, place.program);
}

void show_key(Argument /*unused*/) {
  for (const std::byte byte : job->place().key) std::printf("%02x", static_cast<int>(byte));
  std::puts("");
}

}  // namespace

Steps job_steps() {
  return {
      {"join", [](Argument) { job = must(bootstrap::join(environ)); }},
      {"exchange", exchange},
      {"place", show_place},
      {"mourn", mourn},
      {"give-up-on", [](Argument rank) { job->give_up_on(std::stoi(rank)); }},
      {"begin-leaving", [](Argument) { job->begin_leaving(); }},
      {"key", show_key},
      {"crowded", [](Argument) { std::puts(job->place().crowded ? "crowded" : "roomy"); }},
      {"call", [](Argument name) { job->track_calls(name + '\0') = 1; }},
      {"leave", [](Argument) { job->leave(); }},
      {"abort", [](Argument code) { job->end_job({std::stoi(code), "gave up"}); }},
      {"blame", [](Argument rank) { job->end_job({1, "lost a peer", std::stoi(rank)}); }},
  };
}

}  // namespace actor
