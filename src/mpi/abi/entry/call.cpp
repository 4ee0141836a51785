#include "mpi/abi/entry/call.hpp"

#include <mutex>

#include "mpi/abi/entry/numbering.hpp"
#include "mpi/abi/entry/plain_types.hpp"
#include "mpi/common/failure_of.hpp"
#include "mpi/errors/errhandler.hpp"
#include "mpi/io/file.hpp"
#include "mpi/tool/interface.hpp"

namespace weft::mpi::abi {
namespace {

// MPI_FILE_NULL has a handler, for the errors that have no valid file.
const Object* object_of(Subject subject) {
  const Object* object = find_object(subject.kind, subject.bits);
  return object == nullptr && subject.kind == Kind::file ? &File::null() : object;
}

int hand_to_handler(Problem problem, CallId call, Subject subject) {
  if (!subject.has_handler) return our_error(tool::code_for(problem.error_class));
  if (programs_lack_mpi_4_1 && problem.error_class == ErrorClass::errhandler)
    problem.error_class = ErrorClass::arg;
  const std::string_view name = &call_names[static_cast<std::size_t>(call) - 1];
  // Outside MPI_Init and MPI_Finalize no communicator exists, so none has a say.
  const bool asks_subject = !problem.subject && process.phase == Phase::running;
  return our_error(handle_problem(problem, name, asks_subject ? object_of(subject) : nullptr));
}

Problem current_problem() {
  return failure_of([] { throw; }).value_or(Problem{});
}

}  // namespace

void reject_phase() {
  raise(ErrorClass::other, process.phase == Phase::not_started ? "it was called before MPI_Init"
                                                               : "it was called after MPI_Finalize");
}

std::string_view prepare_calls() {
  static std::once_flag once;
  std::call_once(once, [] {
    quick_datatypes.fill();
    quick_ops.fill();
    plain_types.fill();
  });
  return call_names;
}

void start_mpi(ThreadLevel required) { initialize(required, prepare_calls()); }

int report_exception(CallId call, Subject subject) {
  return hand_to_handler(current_problem(), call, subject);
}

}  // namespace weft::mpi::abi
