#include "mpi/common/problem.hpp"

#include <fmt/core.h>

#include <new>
#include <stdexcept>

#include "mpi/common/failure_of.hpp"

namespace weft::mpi {

void raise(ErrorClass error_class, std::string message) { throw Problem{error_class, std::move(message)}; }

void reject(ErrorClass error_class, std::string_view name, std::int64_t value, std::string_view objection) {
  reject(error_class, name, std::to_string(value), objection);
}

void reject(ErrorClass error_class, std::string_view name, std::string_view value,
            std::string_view objection) {
  raise(error_class, fmt::format("{} is {}, but {}", name, value, objection));
}

std::string element_name(std::string_view array, std::size_t index) {
  return fmt::format("{}[{}]", array, index);
}

std::optional<Problem> failure_of(FunctionRef<void()> action) {
  try {
    action();
    return std::nullopt;
  } catch (Problem& problem) {
    return std::move(problem);
  } catch (const std::bad_alloc&) {
    return Problem{ErrorClass::no_mem, "out of memory"};
  } catch (const std::length_error&) {
    return Problem{ErrorClass::no_mem, "out of memory"};
  }
}

}  // namespace weft::mpi
