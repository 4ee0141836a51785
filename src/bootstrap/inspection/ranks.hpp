#pragma once

#include <string>
#include <tuple>
#include <vector>

namespace weft::bootstrap {

/// A set of ranks, kept as runs, so that "all but one of 4,096" stays small.
class Ranks {
 public:
  Ranks() = default;
  explicit Ranks(int only) { add(only); }
  /// In any order.
  explicit Ranks(std::vector<int> ranks);

  /// It must not be below any that is here already.
  void add(int rank);

  [[nodiscard]] bool empty() const noexcept { return runs_.empty(); }
  [[nodiscard]] bool is_single() const noexcept {
    return runs_.size() == 1 && runs_[0].first == runs_[0].last;
  }
  [[nodiscard]] bool contains(int rank) const noexcept;
  /// Also that none is negative, and that the runs are in order, which only a faulty peer's are not.
  [[nodiscard]] bool are_below(int size) const noexcept;
  [[nodiscard]] int front() const noexcept { return runs_.front().first; }
  [[nodiscard]] std::vector<int> list() const;

  /// Such as "0-2,5".
  [[nodiscard]] std::string numbers() const;
  /// Such as "rank 3" or "ranks 0-2,5".
  [[nodiscard]] std::string text() const;

  static auto fields(auto& self) { return std::tie(self.runs_); }

 private:
  struct Run {
    int first;
    int last;
  };

  std::vector<Run> runs_;
};

}  // namespace weft::bootstrap
