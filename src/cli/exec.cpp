#include <fmt/core.h>
#include <unistd.h>

#include "base/exec_array.hpp"
#include "base/log.hpp"
#include "cli/commands.hpp"
#include "launch/judge.hpp"
#include "launch/redirect/redirect.hpp"
#include "launch/spawn.hpp"

namespace weft::cli {

int exec(Arguments arguments) {
  if (!arguments.empty() && (arguments.front() == "--help" || arguments.front() == "-h")) {
    fmt::print(
        "Usage: weft exec PROGRAM [ARGUMENTS]\n\n"
        "Becomes PROGRAM, with Weft in place of the MPI that it was built for. This is for other launchers:\n"
        "  srun --mpi=pmix -n 64 weft exec ./solver\n");
    return 0;
  }
  if (!arguments.empty() && arguments.front() == "--") arguments = arguments.subspan(1);
  if (arguments.empty()) return report({Errc::invalid, "no program to run (see `weft exec --help`)"});

  launch::Program program{.command = {arguments.begin(), arguments.end()},
                          .environment = launch::Environment(environ)};
  const Result<> failed = launch::find_executable(program).and_then([&](const std::string& executable) {
    return launch::redirect(executable, install_prefix(), program.environment).and_then([&]() -> Result<> {
      ::execvpe(executable.c_str(), pointers_to(program.command).data(),
                pointers_to(program.environment.entries()).data());
      return fail(Errc::denied,
                  fail_errno(fmt::format("cannot run '{}'", arguments.front())).value().message);
    });
  });
  const launch::Verdict verdict = launch::Verdict::on(failed.error());
  Log().error(verdict.message);
  return verdict.status;
}

}  // namespace weft::cli
