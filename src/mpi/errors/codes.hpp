#pragma once

#include <string>
#include <string_view>

#include "mpi/common/problem.hpp"

// Error classes, codes and their texts, in the standard ABI's numbering. A code that Weft returns is just its
// class. The program's own follow ErrorClass::last_code. All of this works before MPI_Init too.
namespace weft::mpi {

[[nodiscard]] bool is_error_code(int code);
[[nodiscard]] int class_of_error(int code);
/// Such as "MPI_ERR_RANK", or "error code 16384" for one of the program's own.
[[nodiscard]] std::string error_name(int code);
/// For a predefined class: its name and meaning, and the detail of the latest such error.
[[nodiscard]] std::string error_string(int code);
/// Keeps the detail for error_string().
void remember_problem(const Problem& problem, std::string_view call);

[[nodiscard]] int add_error_class();
[[nodiscard]] int add_error_code(int error_class);
void add_error_string(int code, std::string_view text);
void remove_error_class(int error_class);
void remove_error_code(int code);
void remove_error_string(int code);
/// The largest class in use, which is at least ErrorClass::last_code.
[[nodiscard]] int last_used_error_class();

}  // namespace weft::mpi
