#include "mpi/dynamic/launchers.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sched.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <thread>

#include "base/clock.hpp"
#include "base/exec_array.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "mpi/common/immortal.hpp"
#include "mpi/dynamic/lifecycle.hpp"

namespace weft::mpi {
namespace {

using CpuSet = std::array<cpu_set_t, 8>;

CpuSet cpus_of(pid_t process) noexcept {
  CpuSet cpus{};
  ::sched_getaffinity(process, sizeof cpus, cpus.data());
  return cpus;
}

// Zero if that is not known.
pid_t parent_of(pid_t process) {
  std::array<char, 512> text{};
  const Fd file(::open(fmt::format("/proc/{}/stat", process).c_str(), O_RDONLY | O_CLOEXEC));
  const std::string_view stat(text.data(),
                              std::max<ssize_t>(::read(file.get(), text.data(), text.size()), 0));
  const auto fields = split(stat.substr(stat.rfind(')') + 1), ' ');  // Nothing, the state, the parent.
  return fields.size() > 2 ? to_number(fields[2]).value_or(0) : 0;
}

CpuSet cpus_for_offspring() {
  CpuSet cpus = cpus_of(0);
  if (look_up(environ, "WEFT_JOB").empty()) return cpus;
  // A rank leads its process group, even if it is only a script around this process.
  const CpuSet launchers = cpus_of(parent_of(::getpgrp()));
  CPU_OR_S(sizeof cpus, cpus.data(), cpus.data(), launchers.data());
  return cpus;
}

// It is found as the library loads, since the loader may know that by a relative path.
std::string find_own_folder() {
  Dl_info self{};
  std::array<char, PATH_MAX> path{};
  if (::dladdr(reinterpret_cast<const void*>(&find_own_folder), &self) == 0 ||
      ::realpath(self.dli_fname, path.data()) == nullptr) {
    return {};
  }
  const std::string_view file = path.data();
  return std::string(file.substr(0, file.rfind('/')));
}

const Immortal<std::string> own_folder{find_own_folder()};

// This library is in PREFIX/lib, or in PREFIX/lib/weft/ABI.
std::string launcher_path() {
  return own_folder.value + (own_folder.value.ends_with("/lib") ? "/.." : "/../../..") + "/bin/weft";
}

std::vector<std::string> environment_with(const std::string& variable) {
  const std::string_view name = std::string_view(variable).substr(0, variable.find('=') + 1);
  std::vector<std::string> variables{variable};
  for (char** next = environ; *next != nullptr; ++next) {
    if (!std::string_view(*next).starts_with(name)) variables.emplace_back(*next);
  }
  return variables;
}

// The child gets our output, but neither our input, our other descriptors, our blocked signals nor our
// binding.
int create_process(pid_t& pid, const std::vector<std::string>& command,
                   const std::vector<std::string>& variables) {
  posix_spawn_file_actions_t files;
  ::posix_spawn_file_actions_init(&files);
  ::posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  ::posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  sigset_t none;
  ::sigemptyset(&none);
  ::posix_spawnattr_setsigmask(&attributes, &none);
  ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);

  const CpuSet ours = cpus_of(0);
  ::sched_setaffinity(0, sizeof(CpuSet), cpus_for_offspring().data());
  const int problem = ::posix_spawn(&pid, command[0].c_str(), &files, &attributes,
                                    pointers_to(command).data(), pointers_to(variables).data());
  ::sched_setaffinity(0, sizeof ours, ours.data());
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&files);
  return problem;
}

struct Kept {
  std::mutex mutex;
  std::vector<Launcher> running;
  int first_failure = 0;
  pid_t owner = ::getpid();

  void note_end(const Launcher& launcher, int status) {
    if (status == 0) return;
    Log().error(fmt::format("the spawned job '{}' has ended with status {}", launcher.program(), status));
    if (first_failure == 0) first_failure = status;
  }
};

Kept& kept() noexcept {
  static Immortal<Kept> instance;
  return instance.value;
}

void await_offspring() {
  if (kept().owner != ::getpid()) return;
  std::fflush(stdout);  // What we have printed should not have to wait too.
  std::unique_lock lock(kept().mutex);
  for (Launcher& launcher : std::exchange(kept().running, {})) kept().note_end(launcher, launcher.wait());
  const int failure = std::exchange(kept().first_failure, 0);
  lock.unlock();
  // The C library goes on with the remaining exit handlers, and takes the last status that it was given.
  if (failure != 0) std::exit(failure);
}

}  // namespace

Result<Launcher> Launcher::start(const std::vector<std::string>& arguments, const std::string& variable,
                                 std::string program) {
  Result<Lifeline> lifeline = Lifeline::open();
  if (!lifeline) return Failure(lifeline.error());
  std::vector<std::string> command{launcher_path(), "run"};
  command.insert(command.end(), arguments.begin(), arguments.end());
  pid_t pid = 0;
  if (const int problem = create_process(pid, command, environment_with(variable)); problem != 0) {
    const std::string attempt = "running the launcher " + command[0];
    errno = problem;
    return fail_errno(attempt);
  }
  lifeline->tie_to(pid);
  return Launcher(pid, std::move(*lifeline), std::move(program));
}

void Launcher::reap(int options) {
  int how = 0;
  const pid_t ended = ::waitpid(pid_, &how, options);
  if (ended == pid_) status_ = WIFSIGNALED(how) ? 128 + WTERMSIG(how) : WEXITSTATUS(how);
  if (ended < 0 && errno == ECHILD) status_ = 0;  // The program collects its children itself.
}

std::optional<int> Launcher::status() {
  if (!status_) reap(WNOHANG);
  return status_;
}

int Launcher::wait() {
  while (!status_) reap(0);
  return *status_;
}

void Launcher::kill_and_wait() {
  if (!status()) ::kill(pid_, SIGKILL);
  wait();
}

void keep_until_exit(Launcher launcher) {
  const std::scoped_lock lock(kept().mutex);
  std::vector<Launcher> running;
  for (Launcher& earlier : kept().running) {
    if (const std::optional<int> status = earlier.status()) {
      kept().note_end(earlier, *status);
    } else {
      running.push_back(std::move(earlier));
    }
  }
  running.push_back(std::move(launcher));
  kept().running = std::move(running);
}

void await_offspring_at_exit() {
  const std::scoped_lock lock(kept().mutex);
  if (!kept().running.empty()) std::atexit(await_offspring);
}

void let_offspring_report() noexcept {
  const auto has_failed = [](Launcher& launcher) { return launcher.status().value_or(0) != 0; };
  const Instant deadline = real_clock().now() + std::chrono::seconds(2);
  const std::scoped_lock lock(kept().mutex);
  while (!kept().running.empty() && std::ranges::none_of(kept().running, has_failed) &&
         real_clock().now() < deadline)
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
}

int processors_for_offspring() { return CPU_COUNT_S(sizeof(CpuSet), cpus_for_offspring().data()); }

}  // namespace weft::mpi
