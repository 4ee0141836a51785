#include <unistd.h>

#include <cstdio>
#include <stdexcept>
#include <vector>

#include "base/reserve.hpp"
#include "cli/commands.hpp"
#include "launch/hosts/agent.hpp"

namespace weft::cli {
namespace {

/// The name that we were called by, without a suffix such as that of Debian's alternatives (mpicc.weft).
std::string_view command_name(std::string_view path) {
  const std::string_view file = path.substr(path.rfind('/') + 1);
  return file.substr(0, file.find('.'));
}

/// The management commands are programs of their own, so that a job's start does not load their libraries.
/// It returns if the command is another.
void become_management_command(int argc, char** argv) {
  const std::string_view command = argc > 1 && command_name(argv[0]) == "weft" ? argv[1] : "";
  if (command != "mgmtd" && command != "agent" && command != "admin") return;
  const std::string program =
      install_prefix() + "/libexec/weft/weft-" + (command == "mgmtd" ? "mgmtd" : "admin");
  ::execv(program.c_str(), argv);
  throw std::runtime_error(fail_errno("cannot run " + program).value().message);
}

int dispatch(std::string_view name, Arguments arguments) {
  if (name == "mpiexec" || name == "mpirun") return run(arguments);
  if (name == "mpicc") return compile(Language::c, arguments);
  if (name == "mpicxx" || name == "mpic++") return compile(Language::cxx, arguments);
  if (name == "mpifort" || name == "mpif90" || name == "mpif77") return compile(Language::fortran, arguments);
  if (!arguments.empty() && arguments.front() == "run") return run(arguments.subspan(1));
  if (!arguments.empty() && arguments.front() == "exec") return exec(arguments.subspan(1));
  if (!arguments.empty() && arguments.front() == "doctor") return doctor(arguments.subspan(1));
  if (arguments.size() == 1 && arguments.front() == "launch-agent")
    return launch::run_agent(install_prefix());
  return other_command(arguments);
}

}  // namespace
}  // namespace weft::cli

int main(int argc, char** argv) {
  using namespace weft;
  if (argc < 1) return 2;
  // The C++ library may not even have got the memory that it sets aside for exceptions.
  if (!reserve::heap_has_room_for(kib)) return cli::report({Errc::no_memory, "out of memory"});
  try {
    cli::become_management_command(argc, argv);
    const std::vector<std::string> arguments(argv + 1, argv + argc);
    const int status = cli::dispatch(cli::command_name(argv[0]), arguments);
    return std::fflush(stdout) == 0 ? status : cli::report(fail_errno("cannot write the output").value());
  } catch (const std::bad_alloc&) {
    return cli::report({Errc::no_memory, "out of memory"});
  } catch (const std::exception& error) {
    return cli::report({Errc::system, error.what()});
  }
}
