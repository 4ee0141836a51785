#pragma once

#include <mpi.h>

#include <optional>
#include <span>
#include <utility>

#include "mpi/abi/entry/given.hpp"
#include "mpi/common/constants.hpp"
#include "mpi/common/numbers.hpp"
#include "mpi/communicator/group.hpp"

// Arguments that mean the same in every ABI: numbers, arrays and text.
namespace weft::mpi::abi {

/// A count that the program receives in a type that may be too narrow for it.
template <class T>
class CountResult {
 public:
  enum class IfTooLarge : bool { raise, give_undefined };

  CountResult(Given<T*> result, IfTooLarge policy)
      : to_(not_null(result)), name_(result.name), policy_(policy) {}

  operator Count() const noexcept { return *to_; }
  CountResult& operator=(Count count) {
    const bool fits = std::in_range<T>(count);
    if (!fits && policy_ == IfTooLarge::raise) {
      reject_number(ErrorClass::value_too_large, name_, count, "only the call's _c form can give that much");
    }
    *to_ = fits ? static_cast<T>(count) : MPI_UNDEFINED;
    return *this;
  }

 private:
  T* to_;
  const char* name_;
  IfTooLarge policy_;
};

class StringResult {
 public:
  explicit StringResult(std::span<char> room) noexcept : room_(room) {}
  /// Writes as much as fits, and a null. Returns the length written.
  int write(std::string_view text) noexcept;

 private:
  std::span<char> room_;
};

[[nodiscard]] inline Numbers numbers_in(std::span<const int> ints) noexcept {
  return {ints.data(), ints.size()};
}
[[nodiscard]] inline Count last_of(std::span<const int> ints) noexcept {
  return ints.empty() ? 0 : ints.back();
}
[[nodiscard]] Count sum_of(std::span<const int> ints) noexcept;
/// As many as there are, or as fit.
void write_some(std::span<const int> from, std::span<int> to) noexcept;
void require_counts(Numbers counts, const char* name);

namespace from {

[[nodiscard]] inline bool flag(Given<int> flag) noexcept { return flag.value != 0; }
[[nodiscard]] inline int length(Given<int> length) { return not_negative(length, ErrorClass::arg); }
[[nodiscard]] inline int dimensions(Given<int> ndims) { return not_negative(ndims, ErrorClass::dims); }

template <class T>
[[nodiscard]] T count(Given<T> count) {
  return not_negative(count, ErrorClass::count);
}

template <class T>
[[nodiscard]] T& result(Given<T*> result) {
  return *not_null(result);
}

template <class T>
[[nodiscard]] CountResult<T> count_result(Given<T*> result) {
  return {result, CountResult<T>::IfTooLarge::raise};
}

template <class T>
[[nodiscard]] CountResult<T> count_or_undefined_result(Given<T*> result) {
  return {result, CountResult<T>::IfTooLarge::give_undefined};
}

/// The argument is really the address of the program's pointer.
[[nodiscard]] inline void*& pointer_result(Given<void*> result) {
  return *static_cast<void**>(not_null(result));
}

/// A length below one, which MPI's logic may still object to, leaves the pointer unchecked.
template <class T>
[[nodiscard]] std::span<T> array(Given<T*> first, Count length) {
  if (length <= 0) return {};
  return {not_null(first), static_cast<std::size_t>(length)};
}

template <class T>
[[nodiscard]] Numbers numbers(Given<T*> first, Count length) {
  const std::span<const T> all = array(first, length);
  return {all.data(), all.size()};
}

template <class T>
[[nodiscard]] Numbers counts(Given<T*> first, Count length) {
  const Numbers all = numbers(first, length);
  require_counts(all, first.name);
  return all;
}

// NOLINTNEXTLINE(modernize-avoid-c-arrays): it is the standard's signature.
[[nodiscard]] inline std::span<const RankRange> ranges(Given<int (*)[3]> first, Count length) {
  return array(Given{reinterpret_cast<const RankRange*>(first.value), first.name}, length);
}

/// Nothing for MPI_UNWEIGHTED.
[[nodiscard]] std::optional<const int*> weights(Given<const int*> first, Count length);
/// Empty for MPI_UNWEIGHTED and MPI_WEIGHTS_EMPTY.
[[nodiscard]] std::span<int> weights_result(Given<int*> first, Count length);

[[nodiscard]] inline std::string_view string(Given<const char*> text) { return not_null(text); }
[[nodiscard]] inline StringResult string_result(Given<char*> text, Count room) {
  return StringResult(array(text, room));
}

}  // namespace from
}  // namespace weft::mpi::abi
