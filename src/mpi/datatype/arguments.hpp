#pragma once

#include "mpi/datatype/contents.hpp"

namespace weft::mpi {

/// Files a constructor's arguments, in the order of its signature, where MPI_Type_get_contents has them.
class Arguments {
 public:
  Arguments(Combiner combiner, Form form) noexcept
      : contents_{combiner}, is_large_(form == Form::large_count) {}

  /// Each takes any mix of single values and Numbers.
  template <class... Values>
  Arguments& integers(const Values&... values) {
    (append(contents_.integers, values), ...);
    return *this;
  }
  template <class... Values>
  Arguments& counts(const Values&... values) {
    if (!is_large_) return integers(values...);
    (append(contents_.large_counts, values), ...);
    return *this;
  }
  template <class... Values>
  Arguments& addresses(const Values&... values) {
    (append(is_large_ ? contents_.large_counts : contents_.addresses, values), ...);
    return *this;
  }

  /// The types come last, and this gives the result.
  [[nodiscard]] Contents types(std::span<const Datatype* const> types) {
    contents_.types.reserve(types.size());
    for (const Datatype* type : types) contents_.types.emplace_back(type);
    return std::move(contents_);
  }
  [[nodiscard]] Contents type(const Datatype& type) {
    contents_.types.emplace_back(type);
    return std::move(contents_);
  }

 private:
  template <class T>
  static void append(std::vector<T>& list, Count value) {
    list.push_back(static_cast<T>(value));
  }
  template <class T>
  static void append(std::vector<T>& list, Numbers values) {
    list.reserve(list.size() + values.size());
    for (std::size_t index = 0; index < values.size(); ++index) append(list, values[index]);
  }

  Contents contents_;
  bool is_large_;
};

}  // namespace weft::mpi
