#include "mpi/abi/entry/values.hpp"

#include <algorithm>
#include <numeric>

#include "mpi/common/problem.hpp"

namespace weft::mpi::abi {

void reject_null(const char* name, ErrorClass error_class) {
  reject(error_class, name, "NULL", "it must point to memory");
}

void reject_number(ErrorClass error_class, const char* name, std::int64_t value, const char* objection) {
  reject(error_class, name, value, objection);
}

int StringResult::write(std::string_view text) noexcept {
  if (room_.empty()) return 0;
  const std::size_t length = text.copy(room_.data(), room_.size() - 1);
  room_[length] = '\0';
  return static_cast<int>(length);
}

Count sum_of(std::span<const int> ints) noexcept {
  return std::accumulate(ints.begin(), ints.end(), Count{0});
}

void write_some(std::span<const int> from, std::span<int> to) noexcept {
  std::copy_n(from.begin(), std::min(from.size(), to.size()), to.begin());
}

void require_counts(Numbers counts, const char* name) {
  for (std::size_t i = 0; i < counts.size(); ++i) {
    if (counts[i] < 0) reject(ErrorClass::count, element_name(name, i), counts[i], "it must not be negative");
  }
}

std::optional<const int*> from::weights(Given<const int*> first, Count length) {
  if (first.value == MPI_UNWEIGHTED) return std::nullopt;
  if (first.value == MPI_WEIGHTS_EMPTY && length > 0) {
    reject(ErrorClass::arg, first.name, "MPI_WEIGHTS_EMPTY", "there are edges to weigh");
  }
  return array(first, length).data();
}

std::span<int> from::weights_result(Given<int*> first, Count length) {
  return array(first, first.value == MPI_UNWEIGHTED || first.value == MPI_WEIGHTS_EMPTY ? 0 : length);
}

}  // namespace weft::mpi::abi
