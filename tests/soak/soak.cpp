// soak SECONDS [leak]: mixed, checked traffic among three ranks, of which the last is on another pretend
// host. It fails if a rank's use of anything grows after the warm-up. With `leak` it does so on purpose.

#include <mpi.h>
#include <sys/eventfd.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstdio>

#include "soak/gauges.hpp"
#include "soak/traffic.hpp"

namespace weft::soak {
namespace {

using Seconds = std::chrono::duration<double>;

// However slow the machine is.
constexpr double fewest_rounds = 100;
// Of a longer round, the rest was spent stopped.
constexpr Seconds longest_round{0.5};

void leak() {
  constexpr std::size_t size = 256 * 1024;
  [[maybe_unused]] static std::byte* volatile lost;
  lost = new std::byte[size]{};
  std::ignore = ::eventfd(0, 0);
  std::ignore = ::mmap(nullptr, 1, PROT_READ, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
}

void print_sum(Tally tally, std::uint32_t rounds, Seconds time, int rank) {
  MPI_Allreduce(MPI_IN_PLACE, &tally, sizeof tally / sizeof tally.bytes, MPI_UINT64_T, MPI_SUM,
                MPI_COMM_WORLD);
  if (rank != 0) return;
  std::printf(
      "%u rounds in %.0f s. Summed over the ranks: %lu messages, %lu collectives, %lu one-sided accesses, "
      "%lu communicators, windows and datatypes, %lu calls from %lu clients, and %lu MB checked\n",
      rounds, time.count(), tally.messages, tally.collectives, tally.accesses, tally.objects, tally.calls,
      tally.clients, tally.bytes / 1'000'000);
}

bool stays_flat(Seconds length, bool leaks) {
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  Calls calls(rank);
  Gauges gauges;
  Tally tally;
  Seconds time{};
  std::uint32_t rounds = 0;
  for (unsigned quarter = 0; quarter < Gauges::quarters;) {
    const auto start = std::chrono::steady_clock::now();
    Round round{++rounds, rank, ranks, tally};
    send_messages(round);
    run_collectives(round);
    use_a_window(round);
    calls.make(round);
    if (leaks) leak();
    MPI_Barrier(MPI_COMM_WORLD);
    gauges.read(quarter);
    time += std::min<Seconds>(std::chrono::steady_clock::now() - start, longest_round);
    quarter =
        std::min<unsigned>(quarter + 1, Gauges::quarters * std::min(time / length, rounds / fewest_rounds));
    MPI_Bcast(&quarter, 1, MPI_UNSIGNED, 0, MPI_COMM_WORLD);
  }
  print_sum(tally, rounds, time, rank);
  std::fputs(gauges.report("rank " + std::to_string(rank)).c_str(), stdout);
  return gauges.are_flat();
}

}  // namespace
}  // namespace weft::soak

int main(int argc, char** argv) {
  if (argc < 2) return 2;
  MPI_Init(&argc, &argv);
  const bool is_flat = weft::soak::stays_flat(weft::soak::Seconds(std::stod(argv[1])), argc > 2);
  MPI_Finalize();
  return is_flat ? 0 : 1;
}
