// What MPI_INFO_ENV and MPI_Info_create_env say about how this process was started.

#include <sys/utsname.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <fstream>

#include "base/settings.hpp"
#include "base/text.hpp"
#include "mpi/communicator/comm.hpp"
#include "mpi/environment/process.hpp"
#include "mpi/environment/queries.hpp"
#include "mpi/errors/errhandler.hpp"
#include "mpi/info/info.hpp"

namespace weft::mpi {
namespace {

using Words = std::vector<std::string>;

Words command_line() {
  Words words;
  std::ifstream file("/proc/self/cmdline");
  for (std::string word; std::getline(file, word, '\0');) words.push_back(word);
  return words;
}

void set_if_known(Info& info, std::string_view key, std::string_view value) {
  if (!value.empty()) info.set(key, value.substr(0, InfoLimits{}.value));
}

void describe_process(Info& info, const Words& words) {
  std::string arguments;
  for (std::size_t index = 1; index < words.size(); ++index)
    arguments += (index > 1 ? " " : "") + words[index];
  if (!words.empty()) set_if_known(info, "command", words.front());
  set_if_known(info, "argv", arguments);
  set_if_known(info, "host", processor_name());
  if (utsname system{}; uname(&system) == 0) set_if_known(info, "arch", system.machine);
  if (std::array<char, PATH_MAX> path{}; getcwd(path.data(), path.size()) != nullptr) {
    set_if_known(info, "wdir", path.data());
  }
  info.set("mpi_initial_errhandler", errhandler_names[Errhandler::initial().predefined_number()]);
  info.set("mpi_memory_alloc_kinds", memory_kinds);
}

std::string_view name_of(ThreadLevel level) noexcept {
  if (level == ThreadLevel::single) return "MPI_THREAD_SINGLE";
  if (level == ThreadLevel::funneled) return "MPI_THREAD_FUNNELED";
  return level == ThreadLevel::serialized ? "MPI_THREAD_SERIALIZED" : "MPI_THREAD_MULTIPLE";
}

bool is_job_known() noexcept { return process.phase.load() != Phase::not_started; }

void describe_job(Info& info) {
  info.set("maxprocs", std::to_string(Comm::world().size()));
  info.set("thread_level", name_of(thread_level()));
}

}  // namespace

Info& Info::environment() {
  static Immortal<Info> info(0);
  static std::once_flag has_process;
  static std::once_flag has_job;
  std::call_once(has_process, [] { describe_process(info.value, command_line()); });
  if (is_job_known()) std::call_once(has_job, [] { describe_job(info.value); });
  return info.value;
}

Ref<Info> Info::describe_environment(std::span<const char* const> arguments) {
  auto info = make_ref<Info>();
  describe_process(*info, arguments.empty() ? command_line() : Words(arguments.begin(), arguments.end()));
  // It is the same in every phase, so it tells only what was settled before the program ran.
  set_if_known(*info, "maxprocs", look_up(environ, "WEFT_SIZE"));
  return info;
}

}  // namespace weft::mpi
