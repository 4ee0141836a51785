#include "launch/wrapped_process.hpp"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "base/process.hpp"
#include "base/text.hpp"
#include "launch/io.hpp"

namespace weft::launch {
namespace {

/// The fields of /proc/PID/stat from the third on, which is the state.
std::string status_line_of(pid_t pid) {
  const std::string stat = read_file(fmt::format("/proc/{}/stat", pid));
  const std::size_t end_of_name = stat.rfind(") ");
  return end_of_name == std::string::npos ? ""
                                          : stat.substr(end_of_name + 2, stat.rfind('\n') - end_of_name - 2);
}

/// Until its parent collects it, a dead process shows its status in /proc.
std::optional<int> status_of_zombie(pid_t pid) {
  constexpr std::size_t state_field = 3;
  constexpr std::size_t exit_code_field = 52;
  const std::string line = status_line_of(pid);
  const auto fields = split(line, ' ');
  if (fields.size() <= exit_code_field - state_field || fields.front() != "Z") return std::nullopt;
  return to_number(fields[exit_code_field - state_field]);
}

/// After that, Linux 6.15 and later still tell the holder of a pidfd.
std::optional<int> status_of_collected(int pidfd) {
  struct PidfdInfo {
    std::uint64_t mask;
    std::array<std::uint32_t, 13> ids;
    std::int32_t exit_code;
  };
  constexpr std::uint64_t has_exit_code = 1U << 3U;
  PidfdInfo info{.mask = has_exit_code};
  if (::ioctl(pidfd, _IOWR(0xFF, 11, PidfdInfo), &info) != 0 || (info.mask & has_exit_code) == 0) {
    return std::nullopt;
  }
  return info.exit_code;
}

}  // namespace

Result<WrappedProcess> WrappedProcess::adopt(pid_t pid) {
  return Lifeline::open().map([&](Lifeline lifeline) { return WrappedProcess(pid, std::move(lifeline)); });
}

WrappedProcess::WrappedProcess(pid_t pid, Lifeline lifeline) noexcept
    : pid_(pid), pidfd_(watch_process(pid)), lifeline_(std::move(lifeline)) {
  lifeline_.tie_to(pid);
}

Ending WrappedProcess::ending() const {
  std::optional<int> status = status_of_zombie(pid_);
  if (!status) status = status_of_collected(fd());
  return status ? Ending::from_wait_status(*status) : Ending{};
}

void WrappedProcess::signal(int number) const noexcept {
  // Zero is a process outside our PID namespace, and to kill() it would mean our own group.
  if (pid_ > 0) ::kill(pid_, number);
}

bool is_stopped(pid_t pid) {
  const std::string line = status_line_of(pid);
  return line.starts_with('T') || line.starts_with('t');
}

}  // namespace weft::launch
