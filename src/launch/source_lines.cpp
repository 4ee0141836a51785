#include "launch/source_lines.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <map>

#include "base/text.hpp"
#include "launch/io.hpp"
#include "launch/spawn.hpp"

namespace weft::launch {
namespace {

using bootstrap::CallSite;
using Sites = std::map<std::uint64_t, std::vector<CallSite*>>;  // Of one file, by offset.

constexpr Duration patience = std::chrono::seconds(2);

/// What it has written by the deadline.
std::string output_of(const Program& program, Instant deadline) {
  const Result<std::string> executable = find_executable(program);
  Result<Pipe> output = Pipe::open();
  const Result<Pipe> unread = Pipe::open();
  if (!executable || !output || !unread) return {};
  const Result<Child> child =
      spawn({.executable = *executable,
             .command = program.command,
             .environment = program.environment,
             .streams = {unread->read_end.get(), output->write_end.get(), unread->write_end.get()}});
  if (!child) return {};
  output->write_end.reset();

  std::string text;
  std::array<char, 4096> piece;
  for (pollfd more{.fd = output->read_end.get(), .events = POLLIN};;) {
    const timespec limit = to_timespec(std::max<Duration>(deadline - real_clock().now(), {}));
    const ssize_t count =
        ::ppoll(&more, 1, &limit, nullptr) > 0 ? ::read(more.fd, piece.data(), piece.size()) : 0;
    if (count <= 0) break;
    text.append(piece.data(), count);
  }
  ::kill(child->pid, SIGKILL);
  ::waitpid(child->pid, nullptr, 0);
  return text;
}

/// addr2line gives question marks for what it does not know. Its answers are such as "solve(int)" and
/// "ring.c:31 (discriminator 2)".
std::string source_from(std::string_view function, std::string_view line) {
  constexpr std::string_view nameless = "(anonymous namespace)::";
  if (const std::size_t at = function.rfind(nameless); at != std::string_view::npos)
    function.remove_prefix(at + nameless.size());
  function = function.substr(0, function.find('('));
  line = line.substr(0, line.find(" ("));
  const bool has_line = !line.starts_with('?') && !line.ends_with('?') && !line.ends_with(":0");
  return has_line ? fmt::format("{} in {}", line, function) : "";
}

void look_up_in(const std::string& file, const Sites& sites, Instant deadline) {
  Program program{.command = {"addr2line", "--functions", "--demangle", "--basenames", "--exe=" + file},
                  .environment = Environment(environ)};
  program.environment.unset("DEBUGINFOD_URLS");  // A report is no reason to call a server.
  for (const auto& [offset, users] : sites) program.command.push_back(fmt::format("{:#x}", offset));
  const std::string output = output_of(program, deadline);
  const std::vector<std::string_view> lines = split(output, '\n');
  if (lines.size() <= 2 * sites.size()) return;
  for (std::size_t next = 0; const auto& [offset, users] : sites) {
    const std::string source = source_from(lines[next], lines[next + 1]);
    for (CallSite* site : users) site->source = source;
    next += 2;
  }
}

}  // namespace

void look_up_source_lines(bootstrap::Picture& picture) {
  std::map<std::string, Sites> by_file;
  for (bootstrap::Portrait& portrait : picture.ranks) {
    for (bootstrap::Wait& wait : portrait.waits) {
      if (!wait.site.file.empty()) by_file[wait.site.file][wait.site.offset].push_back(&wait.site);
    }
  }
  const Instant deadline = real_clock().now() + patience;
  for (const auto& [file, sites] : by_file) look_up_in(file, sites, deadline);
}

}  // namespace weft::launch
