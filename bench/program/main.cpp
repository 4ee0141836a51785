// The benchmark: plain MPI, and the same source for every library.
//
//   mpi_bench                           starts, meets in a barrier and ends
//   mpi_bench BATCH_MS BATCHES ROW...   also times the rows
//
// Rank 0 prints "library VERSION", and then for each row "row NAME unsupported|wrong", or
// "row NAME MICROSECONDS DISTANCE PACE DISTANCE PACE", with the gauge's readings before and after.

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>
#include <vector>

#include "gauge.hpp"
#include "measure.hpp"

namespace bench {
namespace {

constexpr int kib = 1024;
constexpr int mib = 1024 * kib;

struct Definition {
  std::string_view name;
  MaybeRow (*make)();
  bool any_rank_count = false;
  bool threaded = false;
};

constexpr std::array definitions{
    Definition{"lat-8", [] { return ping_pong(8); }},
    Definition{"lat-1k", [] { return ping_pong(kib); }},
    Definition{"fresh-64k", [] { return fresh_ping_pong(64 * kib); }},
    Definition{"fresh-1m", [] { return fresh_ping_pong(mib); }},
    Definition{"rate-8", [] { return stream(64, 8); }},
    Definition{"stream-1m", [] { return stream(8, mib); }},
    Definition{"deep-4096", [] { return reverse_matching(4096); }},
    Definition{"vector-32k", [] { return strided_ping_pong(4096, 8); }},
    Definition{"put-8", [] { return put(Memory::allocated, 1); }},
    Definition{"fadd", [] { return fetch_and_add(Memory::allocated); }},
    Definition{"put-8-created", [] { return put(Memory::created, 1); }},
    Definition{"putrate-8-created", [] { return put(Memory::created, 64); }},
    Definition{"fadd-created", [] { return fetch_and_add(Memory::created); }},
    Definition{.name = "threads-8", .make = [] { return stream_from_two_threads(64, 8); }, .threaded = true},
    Definition{.name = "allreduce-8", .make = [] { return allreduce(8); }, .any_rank_count = true},
    Definition{.name = "allreduce-1m", .make = [] { return allreduce(mib); }, .any_rank_count = true},
    Definition{.name = "alltoall-1k", .make = [] { return alltoall(kib); }, .any_rank_count = true},
    Definition{.name = "halo-4k", .make = [] { return halo(4 * kib); }, .any_rank_count = true},
};

struct Plan {
  Method method{};
  std::vector<Definition> rows;
};

std::optional<Plan> parse(int argc, char** argv) {
  Plan plan;
  if (argc == 1) return plan;
  if (argc < 4) return std::nullopt;
  plan.method = {.batch_seconds = std::strtod(argv[1], nullptr) / 1000,
                 .batches = static_cast<int>(std::strtol(argv[2], nullptr, 10))};
  for (int i = 3; i < argc; ++i) {
    const auto* found = std::ranges::find(definitions, std::string_view(argv[i]), &Definition::name);
    if (found == definitions.end()) return std::nullopt;
    plan.rows.push_back(*found);
  }
  if (plan.method.batch_seconds > 0 && plan.method.batches > 0) return plan;
  return std::nullopt;
}

void print_usage() {
  std::string names;
  for (const Definition& definition : definitions) (names += ' ') += definition.name;
  std::fprintf(stderr, "usage: mpi_bench [BATCH_MS BATCHES ROW...]\nrows:%s\n", names.c_str());
}

void report(const std::string& line) {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank != 0) return;
  std::puts(line.c_str());
  std::fflush(stdout);
}

std::string library_version() {
  std::string text(MPI_MAX_LIBRARY_VERSION_STRING, '\0');
  int length = 0;
  MPI_Get_library_version(text.data(), &length);
  return text.substr(0, std::min(text.find('\0'), text.find_first_of(",\n")));
}

std::string outcome_of(const Definition& definition, const Method& method, Gauge& gauge) {
  int size = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  const MaybeRow row = size == 2 || definition.any_rank_count ? definition.make() : nullptr;
  if (row == nullptr) return "unsupported";
  const Reading before = gauge.read();
  const std::optional<double> seconds = measure(*row, method);
  const Reading after = gauge.read();
  if (!seconds) return "wrong";
  std::string outcome = std::to_string(*seconds * 1e6);
  for (const double figure : {before.distance, before.pace, after.distance, after.pace})
    (outcome += ' ') += std::to_string(figure);
  return outcome;
}

void time_rows(const Plan& plan) {
  Gauge gauge;
  for (const Definition& row : plan.rows) {
    report("row " + std::string(row.name) + ' ' + outcome_of(row, plan.method, gauge));
  }
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  using namespace bench;
  const std::optional<Plan> plan = parse(argc, argv);
  if (!plan) {
    print_usage();
    return 2;
  }

  // Thread safety slows most libraries, so only a row that needs it asks for it.
  if (std::ranges::any_of(plan->rows, &Definition::threaded)) {
    int provided = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
  } else {
    MPI_Init(&argc, &argv);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  report("library " + library_version());
  if (!plan->rows.empty()) time_rows(*plan);
  MPI_Finalize();
}
