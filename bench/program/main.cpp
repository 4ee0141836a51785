// The benchmark: plain MPI, and the same source for every library.
//
//   mpi_bench                           starts, meets in a barrier and ends
//   mpi_bench BATCH_MS BATCHES ROW...   also times the rows
//   mpi_bench --pair BATCH_MS ...       on ranks 0 and 1, while the others are connected to both and wait
//
// Rank 0 prints "library VERSION", and then for each row "row NAME unsupported|wrong", or
// "row NAME MICROSECONDS DISTANCE PACE DISTANCE PACE", with the gauge's readings before and after.

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>
#include <vector>

#include "catalog.hpp"
#include "gauge.hpp"
#include "measure.hpp"

namespace bench {
namespace {

struct Plan {
  bool pair_only = false;
  Method method{};
  std::vector<Definition> rows;
};

std::optional<Plan> parse(int argc, char** argv) {
  Plan plan;
  if (argc == 1) return plan;
  plan.pair_only = std::string_view(argv[1]) == "--pair";
  if (plan.pair_only) {
    --argc;
    ++argv;
  }
  if (argc < 4) return std::nullopt;
  plan.method = {.batch_seconds = std::strtod(argv[1], nullptr) / 1000,
                 .batches = static_cast<int>(std::strtol(argv[2], nullptr, 10))};
  for (int i = 3; i < argc; ++i) {
    const std::optional<Definition> found = find_row(argv[i]);
    if (!found || (plan.pair_only && found->ranks != Ranks::even)) return std::nullopt;
    plan.rows.push_back(*found);
  }
  if (plan.method.batch_seconds > 0 && plan.method.batches > 0) return plan;
  return std::nullopt;
}

void print_usage() {
  std::fprintf(stderr, "usage: mpi_bench [[--pair] BATCH_MS BATCHES ROW...]\nrows:%s\n", row_names().c_str());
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

std::string outcome_of(const Definition& definition, const Method& method, Gauge& gauge, MPI_Comm team) {
  int size = 0;
  MPI_Comm_size(team, &size);
  const bool fits =
      size == 2 || definition.ranks == Ranks::any || (definition.ranks == Ranks::even && size % 2 == 0);
  const MaybeRow row = fits ? definition.make() : nullptr;
  if (row == nullptr) return "unsupported";
  const Reading before = gauge.read();
  const std::optional<double> seconds = measure(*row, method, team);
  const Reading after = gauge.read();
  if (!seconds) return "wrong";
  std::string outcome = std::to_string(*seconds * 1e6);
  for (const double figure : {before.distance, before.pace, after.distance, after.pace})
    (outcome += ' ') += std::to_string(figure);
  return outcome;
}

void time_rows(const Plan& plan, MPI_Comm team) {
  Gauge gauge(team);
  for (const Definition& row : plan.rows) {
    report("row " + row.name + ' ' + outcome_of(row, plan.method, gauge, team));
  }
}

void exchange_with(int other) {
  MPI_Sendrecv(nullptr, 0, MPI_BYTE, other, 0, nullptr, 0, MPI_BYTE, other, 0, MPI_COMM_WORLD,
               MPI_STATUS_IGNORE);
}

void time_pair_among_idlers(const Plan& plan) {
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  MPI_Comm pair = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, rank < 2 ? 0 : MPI_UNDEFINED, rank, &pair);
  if (rank >= 2) {
    for (const int player : {0, 1}) exchange_with(player);
    MPI_Recv(nullptr, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return;
  }
  for (int idler = 2; idler < size; ++idler) exchange_with(idler);
  time_rows(plan, pair);
  MPI_Comm_free(&pair);
  for (int idler = 2; rank == 0 && idler < size; ++idler)
    MPI_Send(nullptr, 0, MPI_BYTE, idler, 0, MPI_COMM_WORLD);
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
  if (plan->pair_only) {
    time_pair_among_idlers(*plan);
  } else if (!plan->rows.empty()) {
    time_rows(*plan, MPI_COMM_WORLD);
  }
  MPI_Finalize();
}
