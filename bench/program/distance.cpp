#include "distance.hpp"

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

constexpr int bursts = 16;
constexpr int round_trips = 32;
constexpr useconds_t nap_microseconds = 200;

int own_rank() {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  return rank;
}

/// The first rank that runs on another core than rank 0, or 0 if there is none.
int choose_partner() {
  int size = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  std::vector<int> cores(size);
  const int own = sched_getcpu();
  MPI_Allgather(&own, 1, MPI_INT, cores.data(), 1, MPI_INT, MPI_COMM_WORLD);
  const auto other = std::ranges::find_if(cores, [&](int core) { return core != cores[0]; });
  return static_cast<int>(other - cores.begin()) % size;
}

/// It yields now and then, since the scheduler may have put both players on one core.
void spin_until(auto condition) {
  constexpr int patience = 4096;
  for (int spins = 1; !condition(); ++spins) {
    if (spins % patience == 0) sched_yield();
  }
}

}  // namespace

DistanceGauge::DistanceGauge() {
  std::array name = std::to_array("distance-XXXXXX");
  int file = -1;
  if (own_rank() == 0) file = mkstemp(name.data());
  MPI_Bcast(name.data(), name.size(), MPI_CHAR, 0, MPI_COMM_WORLD);
  if (own_rank() != 0) file = open(name.data(), O_RDWR);
  void* page = ftruncate(file, sizeof(Court)) == 0
                   ? mmap(nullptr, sizeof(Court), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)
                   : MAP_FAILED;
  close(file);

  int all_have_it = page != MAP_FAILED ? 1 : 0;
  MPI_Allreduce(MPI_IN_PLACE, &all_have_it, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
  if (own_rank() == 0) unlink(name.data());
  if (all_have_it != 0) court_ = static_cast<Court*>(page);
}

DistanceGauge::~DistanceGauge() {
  if (court_ != nullptr) munmap(court_, sizeof(Court));
}

double DistanceGauge::read() {
  const int partner = choose_partner();
  if (court_ == nullptr || partner == 0) return 0;
  ++readings_;
  if (own_rank() == 0) return serve();
  if (own_rank() == partner) answer();
  while (!is_over()) usleep(nap_microseconds);  // Inside MPI, a bystander might spin.
  return 0;
}

double DistanceGauge::serve() {
  using Clock = std::chrono::steady_clock;
  double fastest = std::numeric_limits<double>::infinity();
  std::int64_t ball = court_->ball.load();
  for (int burst = 0; burst < bursts; ++burst) {
    const auto start = Clock::now();
    for (int trip = 0; trip < round_trips; ++trip) {
      court_->ball.store(ball + 1, std::memory_order_release);
      ball += 2;
      spin_until([&] { return court_->ball.load() == ball; });
    }
    fastest = std::min(fastest, std::chrono::duration<double, std::nano>(Clock::now() - start).count());
  }
  court_->readings.store(readings_);
  return fastest / (2 * round_trips);
}

void DistanceGauge::answer() {
  for (int trip = 0; trip < bursts * round_trips; ++trip) {
    std::int64_t ball = 0;
    spin_until([&] { return (ball = court_->ball.load()) % 2 == 1; });
    court_->ball.store(ball + 1, std::memory_order_release);
  }
  spin_until([&] { return is_over(); });
}

}  // namespace bench
