#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "mpi/common/problem.hpp"
#include "mpi/errors/error_subject.hpp"

// Error codes are in the standard ABI's numbering.
namespace weft::mpi {

class Errhandler final : public Object {
 public:
  static constexpr Kind object_kind = Kind::errhandler;

  /// Also their predefined_number().
  enum class Predefined : std::uint8_t { are_fatal, abort, return_code };
  [[nodiscard]] static const Errhandler& predefined(Predefined which) noexcept;
  /// That of the predefined communicators until the program sets one, and of errors outside MPI's lifetime.
  [[nodiscard]] static const Errhandler& initial();

  /// It runs with no lock held. What it leaves in `code` is what the call returns.
  using Function = std::function<void(const Object& subject, int& code)>;

  /// The program's own, for one kind of object.
  Errhandler(Kind subject_kind, Function function) noexcept
      : Object(object_kind), subject_kind_(subject_kind), function_(std::move(function)) {}
  explicit Errhandler(Predefined which) noexcept : Object(object_kind, static_cast<int>(which)) {}

  [[nodiscard]] bool suits(Kind kind) const noexcept { return is_predefined() || kind == subject_kind_; }
  /// Calls the program's function, or ends the job, or does nothing. Returns the call's code.
  int invoke(const Object& subject, const Problem& problem, std::string_view call) const;

 private:
  Kind subject_kind_{};
  Function function_;
};

/// What an entry point does with a Problem: calls the error handler that is due and, if that returns, gives
/// the code to return. `subject` is the call's communicator, window, file or session, or null if it has no
/// valid one. Then it is the problem's own, or else MPI_COMM_SELF, or MPI_COMM_WORLD if the program never set
/// a handler on that. Outside MPI_Init and MPI_Finalize, an error with no subject goes to initial().
[[nodiscard, gnu::cold]] int handle_problem(const Problem& problem, std::string_view call,
                                            const Object* subject);

/// MPI_Comm_call_errhandler and its kin.
void call_errhandler(const ErrorSubject& subject, int code, std::string_view call);

}  // namespace weft::mpi
