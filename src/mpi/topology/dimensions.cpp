// MPI_Dims_create

#include <algorithm>
#include <climits>
#include <cmath>

#include "mpi/common/problem.hpp"
#include "mpi/topology/cartesian.hpp"

namespace weft::mpi {
namespace {

// Finds the factors of a number, largest first, with the least gap between the largest and the smallest.
// Of equally good ones, it takes those whose smallest factors are largest, as MPICH does.
class BalancedFactors {
 public:
  BalancedFactors(int number, std::size_t count) : trial_(count, 1) {
    for (int divisor = 1; divisor <= number / divisor; ++divisor) {
      if (number % divisor != 0) continue;
      if (divisor > 1) divisors_.push_back(divisor);
      if (number / divisor > divisor) divisors_.push_back(number / divisor);
    }
    std::ranges::sort(divisors_);
    search(0, number);
  }

  [[nodiscard]] const std::vector<int>& best() const noexcept { return best_; }

 private:
  // Each level divides `rest` by two or more, so it goes at most 31 deep.
  void search(std::size_t position, int rest) {  // NOLINT(misc-no-recursion)
    if (rest == 1) {
      const int gap = trial_.front() - trial_.back();
      if (gap < best_gap_ ||
          (gap == best_gap_ &&
           std::lexicographical_compare(best_.rbegin(), best_.rend(), trial_.rbegin(), trial_.rend()))) {
        best_gap_ = gap;
        best_ = trial_;
      }
      return;
    }
    if (position == trial_.size()) return;
    // The next factor is at least the mean of those left, and the last is at most that.
    constexpr double rounding = 1e-6;
    const double mean = std::pow(rest, 1.0 / static_cast<double>(trial_.size() - position));
    const int limit = position == 0 ? rest : trial_[position - 1];
    for (const int factor : divisors_) {
      const int largest = position == 0 ? factor : trial_.front();
      if (factor > limit || largest - static_cast<int>(mean + rounding) > best_gap_) break;
      if (factor < mean - rounding || rest % factor != 0) continue;
      trial_[position] = factor;
      search(position + 1, rest / factor);
    }
    trial_[position] = 1;
  }

  std::vector<int> divisors_;
  std::vector<int> trial_;
  std::vector<int> best_;
  int best_gap_ = INT_MAX;
};

}  // namespace

void choose_dimensions(int nodes, std::span<int> dims) {
  if (nodes <= 0) reject(ErrorClass::arg, "nnodes", nodes, "it must be positive");
  int rest = nodes;
  for (std::size_t index = 0; index < dims.size(); ++index) {
    const int given = dims[index];
    if (given < 0) reject(ErrorClass::dims, element_name("dims", index), given, "it must not be negative");
    if (given == 0) continue;
    if (rest % given != 0) reject(ErrorClass::dims, "nnodes", nodes, "the given dims do not divide it");
    rest /= given;
  }

  const auto open = static_cast<std::size_t>(std::ranges::count(dims, 0));
  if (open == 0) {
    if (rest != 1) reject(ErrorClass::dims, "nnodes", nodes, "the given dims multiply to less");
    return;
  }
  const BalancedFactors factors(rest, open);
  auto next = factors.best().begin();
  for (int& size : dims) {
    if (size == 0) size = *next++;
  }
}

}  // namespace weft::mpi
