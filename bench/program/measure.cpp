#include "measure.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <vector>

namespace bench {
namespace {

constexpr int fewest_batches = 3;
/// Seconds. Batches this long even out the noise by themselves.
constexpr double ample_time = 0.04;
/// Batches aim a little long, so that an ordinary fast one still counts.
constexpr double headroom = 1.1;
constexpr double fastest_growth = 16;

double largest_of_all_ranks(double mine, MPI_Comm team) {
  double largest = 0;
  MPI_Allreduce(&mine, &largest, 1, MPI_DOUBLE, MPI_MAX, team);
  return largest;
}

/// The host's, since MPI_Wtime would be each library's own clock.
double now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

/// From the first rank's start to the last one's end, since ranks that share a core may run one after
/// another. It is the same on every rank, so all take the same decisions.
double time_batch(Row& row, std::int64_t iterations, MPI_Comm team) {
  MPI_Barrier(team);
  const double start = now();
  row.run(iterations);
  const double end = now();
  MPI_Barrier(team);
  const double first_start = -largest_of_all_ranks(-start, team);
  return largest_of_all_ranks(end, team) - first_start;
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

double median_of_batches(Row& row, const Method& method, MPI_Comm team) {
  const double aim = method.batch_seconds * headroom;
  std::vector<double> samples;
  double spent = 0;
  const auto enough = [&] {
    const auto taken = std::ssize(samples);
    const bool steady = taken >= fewest_batches || spent >= ample_time;
    return taken == method.batches || (steady && spent >= aim * method.batches);
  };

  bool warm = false;  // The first full batch pays for connections, page faults and cold caches.
  for (double iterations = 1; !enough();) {
    const double seconds = time_batch(row, static_cast<std::int64_t>(iterations), team);
    if (seconds < method.batch_seconds) {
      iterations = std::ceil(iterations * std::min(aim / seconds, fastest_growth));
    } else if (warm) {
      samples.push_back(seconds / iterations / row.operations_per_iteration());
      spent += seconds;
    } else {
      warm = true;
    }
  }
  return median(samples);
}

}  // namespace

std::optional<double> measure(Row& row, const Method& method, MPI_Comm team) {
  constexpr double timed_seed = 1e6;
  row.fill(timed_seed);
  const double seconds = median_of_batches(row, method, team);
  row.verify(timed_seed);

  // Once more with other data: what an earlier message left in the buffer cannot pass for this one.
  constexpr double other_seed = 2e6;
  row.fill(other_seed);
  row.run(1);
  row.verify(other_seed);

  if (largest_of_all_ranks(row.saw_wrong_data() ? 1 : 0, team) != 0) return std::nullopt;
  return seconds;
}

}  // namespace bench
