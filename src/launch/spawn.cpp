#include "launch/spawn.hpp"

#include <fmt/core.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>

#include "base/bytes.hpp"
#include "base/exec_array.hpp"
#include "base/text.hpp"
#include "launch/placement/cpus.hpp"

namespace weft::launch {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> candidates_for(const Program& program) {
  const std::string& name = program.command.front();
  const fs::path directory = program.directory;
  std::vector<fs::path> candidates;
  if (name.find('/') == std::string::npos) {
    const std::string_view path = program.environment.get("PATH").value_or("/usr/local/bin:/usr/bin:/bin");
    for (const std::string_view list : {std::string_view(program.search_path), path}) {
      if (list.empty()) continue;
      for (const std::string_view folder : split(list, ':')) candidates.push_back(directory / folder / name);
    }
  }
  candidates.push_back(directory / name);
  candidates.emplace_back(name);
  return candidates;
}

/// The child runs in our memory until it execs, so all that it needs is made beforehand.
struct Birth {
  const Spawn& what;
  const Lifeline& lifeline;
  std::vector<char*> arguments = pointers_to(what.command);
  std::vector<char*> variables = pointers_to(what.environment.entries());
  CpuMask mask{what.cpus};

  const char* volatile failed_step = nullptr;
  volatile int failure = 0;

  /// Returns the step that failed.
  [[nodiscard]] const char* become_program() const noexcept {
    ::setpgid(0, 0);
    lifeline.tie_to(-::getpid());
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);  // For a program that leaves its group.
    for (int target = 0; target < 3; ++target) {
      if (::dup2(what.streams[target], target) < 0) return "cannot set up the streams of";
    }
    if (!what.directory.empty() && ::chdir(what.directory.c_str()) != 0)
      return "cannot enter the directory for";
    if (!what.cpus.empty() && !mask.apply()) return "cannot bind";
    sigset_t none;
    ::sigemptyset(&none);
    ::pthread_sigmask(SIG_SETMASK, &none, nullptr);
    ::execvpe(what.executable.c_str(), arguments.data(), variables.data());
    return "cannot run";
  }
};

// vfork copies no page tables, and posix_spawn can neither bind the child nor tie it to a lifeline.
// NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork, clang-analyzer-unix.Vfork)
[[gnu::noinline]] pid_t give_birth(Birth& birth) noexcept {
  const pid_t pid = ::vfork();
  if (pid != 0) return pid;
  birth.failed_step = birth.become_program();
  birth.failure = errno;
  ::_exit(127);
}
// NOLINTEND(clang-analyzer-security.insecureAPI.vfork, clang-analyzer-unix.Vfork)

}  // namespace

Result<std::string> find_executable(const Program& program) {
  const std::string& name = program.command.front();
  std::string obstacle;
  for (const fs::path& candidate : candidates_for(program)) {
    struct stat status{};
    if (name.empty() || ::stat(candidate.c_str(), &status) != 0) continue;
    if (S_ISREG(status.st_mode) && ::access(candidate.c_str(), X_OK) == 0) {
      std::error_code no_directory;
      const fs::path absolute = fs::absolute(candidate, no_directory);
      return (no_directory ? candidate : absolute).string();
    }
    if (obstacle.empty()) {
      obstacle = fmt::format("{} is {}", candidate.string(),
                             S_ISDIR(status.st_mode) ? "a directory" : "not executable");
    }
  }
  if (!obstacle.empty()) return fail(Errc::denied, fmt::format("cannot run '{}': {}", name, obstacle));
  const bool searched = name.find('/') == std::string::npos;
  return fail(Errc::unreachable, fmt::format("cannot run '{}': {}", name,
                                             searched ? "it is neither on PATH nor in the working directory"
                                                      : "there is no such file"));
}

Result<Child> spawn(const Spawn& what) {
  auto lifeline = Lifeline::open();
  if (!lifeline) return Failure(lifeline.error());
  Birth birth{what, *lifeline};
  const pid_t pid = give_birth(birth);
  if (pid < 0) return fail_errno("cannot start a process (see `ulimit -u`)");
  if (birth.failed_step == nullptr) return Child{pid, std::move(*lifeline)};

  ::waitpid(pid, nullptr, 0);
  const char* step = birth.failed_step;
  // The file itself was there a moment ago.
  const std::string why = birth.failure == ENOENT ? "the interpreter that it names is missing"
                                                  : std::generic_category().message(birth.failure);
  return fail(Errc::denied, fmt::format("{} '{}': {}", step, what.command.front(), why));
}

}  // namespace weft::launch
