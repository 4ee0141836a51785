#include "bootstrap/inspection/ranks.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace weft::bootstrap {

Ranks::Ranks(std::vector<int> ranks) {
  std::ranges::sort(ranks);
  for (const int rank : ranks) add(rank);
}

void Ranks::add(int rank) {
  if (runs_.empty() || rank > runs_.back().last + 1) runs_.push_back({rank, rank});
  runs_.back().last = rank;
}

bool Ranks::contains(int rank) const noexcept {
  const auto run = std::ranges::lower_bound(runs_, rank, {}, &Run::last);
  return run != runs_.end() && run->first <= rank;
}

bool Ranks::are_below(int size) const noexcept {
  int highest = -1;
  for (const auto [first, last] : runs_) {
    if (first <= highest || last < first) return false;
    highest = last;
  }
  return highest < size;
}

std::vector<int> Ranks::list() const {
  std::vector<int> ranks;
  for (const auto [first, last] : runs_) {
    for (int rank = first; rank <= last; ++rank) ranks.push_back(rank);
  }
  return ranks;
}

std::string Ranks::numbers() const {
  std::string text;
  for (const auto [first, last] : runs_) {
    text += fmt::format("{}{}", text.empty() ? "" : ",", first);
    if (last > first) text += fmt::format("-{}", last);
  }
  return text;
}

std::string Ranks::text() const { return (is_single() ? "rank " : "ranks ") + numbers(); }

}  // namespace weft::bootstrap
