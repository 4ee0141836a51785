#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "mpi/common/error_class.hpp"
#include "mpi/common/object.hpp"

namespace weft::mpi {

/// What MPI's logic throws. The entry point catches it and calls the error handler, so it never reaches
/// the program, and a call that succeeds pays nothing for it.
struct Problem {
  ErrorClass error_class;
  /// A clause without the call's name, such as "dest is 7, but the communicator has 2 ranks".
  std::string message;
  /// Whose error handler is due, if the call's arguments do not say.
  Ref<Object> subject;
  /// The rank in this job whose end is the cause, if any.
  int ended_rank = -1;
};

[[noreturn, gnu::cold]] void raise(ErrorClass error_class, std::string message);

/// Raises "`name` is `value`, but `objection`". The name is the one that the standard gives the argument.
[[noreturn, gnu::cold]] void reject(ErrorClass error_class, std::string_view name, std::int64_t value,
                                    std::string_view objection);
[[noreturn, gnu::cold]] void reject(ErrorClass error_class, std::string_view name, std::string_view value,
                                    std::string_view objection);

/// "`array`[`index`]", for naming one element.
[[nodiscard]] std::string element_name(std::string_view array, std::size_t index);

}  // namespace weft::mpi
