// The root starts a launcher of its own, whose ranks connect back through a port as they initialise.

#include <fmt/core.h>
#include <unistd.h>

#include <cstdlib>
#include <mutex>

#include "base/text.hpp"
#include "mpi/dynamic/dynamic.hpp"
#include "mpi/dynamic/launch_line.hpp"
#include "mpi/dynamic/launchers.hpp"
#include "mpi/dynamic/lifecycle.hpp"
#include "mpi/dynamic/meeting.hpp"

namespace weft::mpi {
namespace {

// The environment, unlike the command line, keeps the port's secret from other users.
constexpr const char* parent_variable = "WEFT_PARENT";

constinit std::mutex parent_mutex;
constinit Immortal<Ref<Comm>> parent;

Failure explain_early_end(int status) {
  constexpr int not_executable = 126;
  constexpr int not_found = 127;
  if (status == not_found) return fail(Errc::invalid, "a program was not found");
  if (status == not_executable) return fail(Errc::invalid, "a program cannot be run");
  return fail(Errc::peer_failed,
              fmt::format("its job ended with status {} before MPI_Init was through", status));
}

void launch_and_greet(const LaunchLine& line, Meeting& meeting, std::optional<Launcher>& launcher) {
  const std::string attempt = fmt::format("'{}' cannot be spawned", line.programs);
  const auto port = or_raise(make_port(line.leaves_host), ErrorClass::spawn, attempt);
  launcher = or_raise(
      Launcher::start(line.arguments, fmt::format("{}={}", parent_variable, port->name()), line.programs),
      ErrorClass::spawn, attempt);
  const auto while_it_runs = [&] {
    const std::optional<int> status = launcher->status();
    return status ? explain_early_end(*status) : keep_going();
  };
  or_raise(meeting.answer(*port, while_it_runs, std::nullopt), ErrorClass::spawn, attempt);
}

}  // namespace

Ref<Comm> spawn(FunctionRef<std::vector<Offspring>()> programs, int root, Comm& comm,
                FunctionRef<void(std::size_t, ErrorClass)> report) {
  Meeting meeting(comm, root, ErrorClass::spawn);
  LaunchLine line;
  const Blob starts = meeting.at_root([&] {
    line = launch_line_for(programs());
    return line.starts;
  });
  const auto report_all = [&](bool has_worked) {
    for (std::size_t index = 0; index < starts.size(); ++index)
      report(index, has_worked && starts[index] != std::byte{0} ? ErrorClass::success : ErrorClass::spawn);
  };

  std::optional<Launcher> launcher;
  try {
    Ref<Comm> children = meeting.hold([&] { launch_and_greet(line, meeting, launcher); });
    if (launcher) keep_until_exit(std::move(*launcher));
    report_all(true);
    return children;
  } catch (...) {
    if (launcher) launcher->kill_and_wait();
    report_all(false);
    throw;
  }
}

void meet_parents() {
  const std::string port_name(look_up(environ, parent_variable));
  if (port_name.empty()) return;
  ::unsetenv(parent_variable);  // What this process starts has other parents, or none.
  Meeting meeting(Comm::world(), 0, ErrorClass::spawn);
  const Ref<Comm> met = meeting.hold([&] {
    or_raise(meeting.call(port_name, [] { return keep_going(); }), ErrorClass::spawn,
             "the process that spawned this job cannot be reached (unset WEFT_PARENT if none did)");
  });
  met->set_name("MPI_COMM_PARENT");
  met->give_to_program();
  const std::scoped_lock lock(parent_mutex);
  parent.value = met;
}

void forget_if_parent(const Comm& freed) noexcept {
  const std::scoped_lock lock(parent_mutex);
  if (parent.value.get() == &freed) parent.value = {};
}

Ref<Comm> parent_comm() {
  const std::scoped_lock lock(parent_mutex);
  return parent.value;
}

int universe_size() {
  static const int size =
      to_number(look_up(environ, "MPIEXEC_UNIVERSE_SIZE")).value_or(processors_for_offspring());
  return std::max(size, Comm::world().size());
}

}  // namespace weft::mpi
