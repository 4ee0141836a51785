#include "bootstrap/inspection/own_process.hpp"

#include <dirent.h>
#include <fmt/core.h>
#include <link.h>
#include <unistd.h>
#include <unwind.h>

#include <algorithm>
#include <array>
#include <bit>
#include <span>

#include "base/file.hpp"

namespace weft::bootstrap {
namespace {

std::string own_executable() {
  std::array<char, PATH_MAX> path{};
  return ::readlink("/proc/self/exe", path.data(), path.size() - 1) > 0 ? path.data() : "";
}

// dladdr() would wait for a thread that is inside dlopen().
CallSite site_of(std::uintptr_t address) {
  CallSite site{.offset = address};
  const auto look_in = [](dl_phdr_info* module, std::size_t /*size*/, void* wanted) {
    CallSite& found = *static_cast<CallSite*>(wanted);
    const std::uint64_t offset = found.offset - module->dlpi_addr;
    const auto has_it = [&](const ElfW(Phdr) & part) {
      return part.p_type == PT_LOAD && offset - part.p_vaddr < part.p_memsz;
    };
    if (std::ranges::none_of(std::span(module->dlpi_phdr, module->dlpi_phnum), has_it)) return 0;
    found = {*module->dlpi_name != '\0' ? module->dlpi_name : own_executable(), offset};
    return 1;
  };
  ::dl_iterate_phdr(look_in, &site);
  return site;
}

bool is_named(const CallSite& site, std::string_view start) {
  return std::string_view(site.file).substr(site.file.rfind('/') + 1).starts_with(start);
}

}  // namespace

int count_threads() {
  DIR* tasks = ::opendir("/proc/self/task");
  if (tasks == nullptr) return 2;  // Nothing is certain then.
  int count = 0;
  while (const dirent* task = ::readdir(tasks)) {
    if (task->d_name[0] == '.') continue;
    const bool is_first = std::to_string(::getpid()) == task->d_name;
    // A thread starts with its maker's name, and the program's may well begin like ours.
    const std::string name = read_file(fmt::format("/proc/self/task/{}/comm", task->d_name));
    if (is_first || (name != "weft-helper\n" && name != "weft-mappings\n")) ++count;
  }
  ::closedir(tasks);
  return std::max(count, 1);
}

CallSite own_call_site() {
  struct Trace {
    std::array<std::uintptr_t, 64> returns;
    std::size_t depth = 0;
  } trace;
  const auto note = [](_Unwind_Context* frame, void* so_far) {
    auto& [returns, depth] = *static_cast<Trace*>(so_far);
    returns[depth++] = ::_Unwind_GetIP(frame);
    return depth < returns.size() ? _URC_NO_REASON : _URC_END_OF_STACK;
  };
  ::_Unwind_Backtrace(note, &trace);

  const std::string ours = site_of(std::bit_cast<std::uintptr_t>(&own_call_site)).file;
  for (const std::uintptr_t address : std::span(trace.returns).first(trace.depth)) {
    CallSite site = site_of(address - 1);  // Inside the call, whose return address may be on the next line.
    // The language bindings are libraries of their own.
    if (site.file == ours || is_named(site, "libmpi") || is_named(site, "libweft")) continue;
    return site.file.empty() || is_named(site, "libc.") ? CallSite() : site;
  }
  return {};
}

std::string own_command() {
  std::string words = read_file("/proc/self/cmdline");
  if (!words.empty()) words.pop_back();
  std::ranges::replace(words, '\0', ' ');
  return words;
}

}  // namespace weft::bootstrap
