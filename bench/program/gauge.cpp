#include "gauge.hpp"

#include <fcntl.h>
#include <mpi.h>
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdlib>
#include <limits>
#include <vector>

namespace bench {
namespace {

constexpr int bursts = 8;
constexpr int round_trips = 32;
/// Beside busy processes, every trip can take a time slice.
constexpr std::chrono::milliseconds longest_rally{50};

int own_rank() {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  return rank;
}

/// The first rank that runs on another core than rank 0, or 0 if there is none.
int choose_partner(MPI_Comm team) {
  int size = 0;
  MPI_Comm_size(team, &size);
  std::vector<int> cores(size);
  const int own = sched_getcpu();
  MPI_Allgather(&own, 1, MPI_INT, cores.data(), 1, MPI_INT, team);
  const auto other = std::ranges::find_if(cores, [&](int core) { return core != cores[0]; });
  return static_cast<int>(other - cores.begin()) % size;
}

/// It yields now and then, since the scheduler may have put both players on one core.
bool spin_until(auto condition, auto gives_up) {
  constexpr int patience = 4096;
  for (int spins = 1; !condition(); ++spins) {
    if (spins % patience != 0) continue;
    if (gives_up()) return false;
    sched_yield();
  }
  return true;
}

double fastest_of_bursts(auto burst) {
  double fastest = std::numeric_limits<double>::infinity();
  for (int i = 0; i < bursts; ++i) {
    const auto start = std::chrono::steady_clock::now();
    burst();
    const std::chrono::duration<double, std::nano> taken = std::chrono::steady_clock::now() - start;
    fastest = std::min(fastest, taken.count());
  }
  return fastest;
}

/// Independent additions fill all of a core's units, so they slow down if its other thread is in use.
[[gnu::noinline, gnu::aligned(64)]] void keep_the_core_busy() {
  std::array<std::uint64_t, 8> sums{};
  for (std::uint64_t step = 0; step < 4096; ++step) {
#pragma GCC unroll 8
    for (std::uint64_t& sum : sums) {
      sum += step;
      asm volatile("" : "+r"(sum));
    }
  }
}

}  // namespace

Gauge::Gauge(MPI_Comm team) : team_(team) {
  std::array name = std::to_array("gauge-XXXXXX");
  int file = -1;
  if (own_rank() == 0) file = mkstemp(name.data());
  MPI_Bcast(name.data(), name.size(), MPI_CHAR, 0, team);
  if (own_rank() != 0) file = open(name.data(), O_RDWR);
  void* page = ftruncate(file, sizeof(Court)) == 0
                   ? mmap(nullptr, sizeof(Court), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)
                   : MAP_FAILED;
  close(file);

  int all_have_it = page != MAP_FAILED ? 1 : 0;
  MPI_Allreduce(MPI_IN_PLACE, &all_have_it, 1, MPI_INT, MPI_MIN, team);
  if (own_rank() == 0) unlink(name.data());
  if (all_have_it != 0) court_ = static_cast<Court*>(page);
}

Gauge::~Gauge() {
  if (court_ != nullptr) munmap(court_, sizeof(Court));
}

Reading Gauge::read() {
  const int partner = choose_partner(team_);
  if (court_ == nullptr || partner == 0) return {};
  ++readings_;
  if (own_rank() == 0) return serve();
  if (own_rank() == partner) answer();
  while (!is_over()) sched_yield();  // Inside MPI, a bystander might keep a core from the players.
  return {};
}

Reading Gauge::serve() {
  const double pace = fastest_of_bursts(keep_the_core_busy);
  std::int64_t ball = court_->ball.load();
  const auto deadline = std::chrono::steady_clock::now() + longest_rally;
  bool is_in_time = true;
  const double rally = fastest_of_bursts([&] {
    for (int trip = 0; trip < round_trips && is_in_time; ++trip) {
      court_->ball.store(ball + 1, std::memory_order_release);
      ball += 2;
      is_in_time = spin_until([&] { return court_->ball.load() == ball; },
                              [&] { return std::chrono::steady_clock::now() > deadline; });
    }
  });
  const Reading reading{rally / (2 * round_trips), std::max(pace, court_->partners_pace.load())};
  court_->ball.store(ball);  // Even if it has not come back.
  court_->readings.store(readings_);
  return is_in_time ? reading : Reading{};
}

void Gauge::answer() {
  court_->partners_pace.store(fastest_of_bursts(keep_the_core_busy));
  for (int trip = 0; trip < bursts * round_trips; ++trip) {
    std::int64_t ball = 0;
    if (!spin_until([&] { return (ball = court_->ball.load()) % 2 == 1; }, [this] { return is_over(); }))
      return;
    court_->ball.store(ball + 1, std::memory_order_release);
  }
}

}  // namespace bench
