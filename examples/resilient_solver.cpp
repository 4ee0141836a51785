// Solves -u'' = 2 on (0, 1), with u = 0 at both ends, by conjugate gradients. If ranks die, the others shrink
// the communicator, share the points out again, and go on from their last checkpoint.
//
//     mpicxx -std=c++20 resilient_solver.cpp -o resilient_solver
//     weft run -n 4 --survive ./resilient_solver [RANK_THAT_DIES...]

#include <mpi.h>

#include <mpi-ext.h>

#include <algorithm>
#include <cmath>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <vector>

namespace {

constexpr int points = 200;
constexpr double spacing = 1.0 / (points + 1);
constexpr int steps_between_checkpoints = 20;
constexpr double smallest_squared_residual = 1e-24;

using Vector = std::vector<double>;

struct RankLost {};

void check(int code) {
  int error_class = MPI_SUCCESS;
  MPI_Error_class(code, &error_class);
  if (error_class == MPIX_ERR_PROC_FAILED || error_class == MPIX_ERR_REVOKED) throw RankLost{};
  if (error_class != MPI_SUCCESS) MPI_Abort(MPI_COMM_WORLD, code);
}

/// Each rank works on its share of whole vectors, which have a zero at either end.
class Solver {
 public:
  Solver(MPI_Comm comm, const Vector& start) : comm_(comm), u_(start) {
    MPI_Comm_rank(comm, &rank_);
    MPI_Comm_size(comm, &size_);
    for (int rank = 0; rank < size_; ++rank) {
      starts_.push_back(1 + points * rank / size_);
      counts_.push_back(1 + points * (rank + 1) / size_ - starts_.back());
    }
    first_ = starts_[rank_];
    end_ = first_ + counts_[rank_];
    // One rank may have finished a checkpoint that another has not.
    check(MPI_Bcast(u_.data(), points + 2, MPI_DOUBLE, 0, comm));
    for (int i = first_; i < end_; ++i) direction_[i] = residual_[i] = 2 * spacing * spacing - bend(u_, i);
    squared_residual_ = dot(residual_, residual_);
  }

  [[nodiscard]] bool is_done() const { return squared_residual_ < smallest_squared_residual; }

  void step() {
    swap_edges(direction_);
    Vector bent(points + 2);
    for (int i = first_; i < end_; ++i) bent[i] = bend(direction_, i);
    const double length = squared_residual_ / dot(direction_, bent);
    for (int i = first_; i < end_; ++i) {
      u_[i] += length * direction_[i];
      residual_[i] -= length * bent[i];
    }
    const double before = squared_residual_;
    squared_residual_ = dot(residual_, residual_);
    for (int i = first_; i < end_; ++i)
      direction_[i] = residual_[i] + squared_residual_ / before * direction_[i];
  }

  [[nodiscard]] Vector gather() const {
    Vector whole(points + 2);
    check(MPI_Allgatherv(&u_[first_], counts_[rank_], MPI_DOUBLE, whole.data(), counts_.data(),
                         starts_.data(), MPI_DOUBLE, comm_));
    return whole;
  }

 private:
  static double bend(const Vector& v, int i) { return 2 * v[i] - v[i - 1] - v[i + 1]; }

  [[nodiscard]] double dot(const Vector& a, const Vector& b) const {
    double sum = 0;
    for (int i = first_; i < end_; ++i) sum += a[i] * b[i];
    check(MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, comm_));
    return sum;
  }

  void swap_edges(Vector& v) const {
    const int left = rank_ > 0 ? rank_ - 1 : MPI_PROC_NULL;
    const int right = rank_ + 1 < size_ ? rank_ + 1 : MPI_PROC_NULL;
    check(MPI_Sendrecv(&v[first_], 1, MPI_DOUBLE, left, 0, &v[end_], 1, MPI_DOUBLE, right, 0, comm_,
                       MPI_STATUS_IGNORE));
    check(MPI_Sendrecv(&v[end_ - 1], 1, MPI_DOUBLE, right, 0, &v[first_ - 1], 1, MPI_DOUBLE, left, 0, comm_,
                       MPI_STATUS_IGNORE));
  }

  MPI_Comm comm_;
  int rank_ = 0;
  int size_ = 0;
  int first_ = 0;
  int end_ = 0;
  std::vector<int> starts_;
  std::vector<int> counts_;
  Vector u_;
  Vector residual_ = Vector(points + 2);
  Vector direction_ = Vector(points + 2);
  double squared_residual_ = 0;
};

/// Whether every rank has finished. Either way, all that live say the same.
bool try_to_solve(MPI_Comm comm, Vector& checkpoint, int& steps_to_live) {
  int has_finished = 0;
  try {
    Solver solver(comm, checkpoint);
    for (int step = 1; !solver.is_done(); ++step) {
      if (--steps_to_live == 0) std::raise(SIGKILL);
      solver.step();
      if (step % steps_between_checkpoints == 0) checkpoint = solver.gather();
    }
    checkpoint = solver.gather();
    has_finished = 1;
  } catch (const RankLost&) {
    MPIX_Comm_revoke(comm);  // Others may be waiting for this rank, and not for the dead one.
  }
  return MPIX_Comm_agree(comm, &has_finished) == MPI_SUCCESS && has_finished != 0;
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  int steps_to_live = 0;
  for (int victim = 1; victim < argc; ++victim) {
    if (std::strtol(argv[victim], nullptr, 10) == rank) steps_to_live = 30 * victim;
  }

  MPI_Comm comm = MPI_COMM_WORLD;
  Vector u(points + 2);
  while (!try_to_solve(comm, u, steps_to_live)) {
    MPI_Comm smaller = MPI_COMM_NULL;
    MPIX_Comm_shrink(comm, &smaller);
    if (comm != MPI_COMM_WORLD) MPI_Comm_free(&comm);
    comm = smaller;
  }

  double error = 0;
  for (int i = 0; i < points + 2; ++i)
    error = std::max(error, std::abs(u[i] - i * spacing * (1 - i * spacing)));
  int size = 0;
  MPI_Comm_rank(comm, &rank);
  MPI_Comm_size(comm, &size);
  if (rank == 0) std::printf("%d ranks finished, %.1e from the exact solution\n", size, error);
  MPI_Finalize();
  return error < 1e-7 ? EXIT_SUCCESS : EXIT_FAILURE;
}
