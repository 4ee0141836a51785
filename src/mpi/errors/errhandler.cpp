#include "mpi/errors/errhandler.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <array>

#include "base/settings.hpp"
#include "mpi/communicator/comm.hpp"
#include "mpi/environment/process.hpp"
#include "mpi/errors/codes.hpp"
#include "mpi/tool/events.hpp"

namespace weft::mpi {
namespace {

[[noreturn]] void end_job_for(const Problem& problem, std::string_view call) {
  const int code = static_cast<int>(problem.error_class);
  // The exit status is the class, if it is one that a shell would not misread.
  const int status = code > 0 && code <= static_cast<int>(ErrorClass::abi) ? code : 1;
  end_job(status, fmt::format("failed in {}: {} ({})", call, problem.message, error_name(code)),
          problem.ended_rank);
}

const ErrorSubject* as_subject(const Object* object) noexcept {
  return dynamic_cast<const ErrorSubject*>(object);
}

// MPI 4 moved these errors from MPI_COMM_WORLD to MPI_COMM_SELF, but older programs only set a handler on the
// former.
const Comm& subject_of_stray_errors() {
  return Comm::self().was_errhandler_set() ? Comm::self() : Comm::world();
}

}  // namespace

const Errhandler& Errhandler::predefined(Predefined which) noexcept {
  using Handler = Immortal<Errhandler>;
  static const std::array handlers{Handler(Predefined::are_fatal), Handler(Predefined::abort),
                                   Handler(Predefined::return_code)};
  return handlers[static_cast<std::size_t>(which)].value;
}

const Errhandler& Errhandler::initial() {
  // The names are in the order of Predefined. A wrong setting is left to MPI_Init, which reports it.
  static const auto which =
      static_cast<Predefined>(read_settings(environ).value_or(Settings{}).initial_errhandler);
  return predefined(which);
}

int Errhandler::invoke(const Object& subject, const Problem& problem, std::string_view call) const {
  int code = static_cast<int>(problem.error_class);
  if (!is_predefined()) {
    function_(subject, code);
  } else if (this != &predefined(Predefined::return_code)) {
    end_job_for(problem, call);
  }
  return code;
}

int handle_problem(const Problem& problem, std::string_view call, const Object* subject) {
  remember_problem(problem, call);
  tool::publish(tool::Event::error_raised,
                std::array{static_cast<int>(problem.error_class), problem.ended_rank});
  Ref<const ErrorSubject> due(as_subject(subject));
  if (!due) due = Ref(as_subject(problem.subject.get()));
  if (!due) {
    if (process.phase.load(std::memory_order_relaxed) != Phase::running)
      return Errhandler::initial().invoke(Comm::self(), problem, call);
    due = subject_of_stray_errors();
  }
  return due->errhandler()->invoke(*due, problem, call);
}

void call_errhandler(const ErrorSubject& subject, int code, std::string_view call) {
  const std::string text = is_error_code(code) ? error_string(code) : "";
  const Problem problem{ErrorClass{code},
                        fmt::format("the program raised an error{}{}", text.empty() ? "" : ": ", text)};
  subject.errhandler()->invoke(subject, problem, call);
}

}  // namespace weft::mpi
