#include "launch/ending.hpp"

#include <fmt/core.h>
#include <sys/wait.h>

#include <cstring>

namespace weft::launch {

Ending Ending::from_wait_status(int status) noexcept {
  return WIFSIGNALED(status) ? Ending{How::killed, WTERMSIG(status)}
                             : Ending{How::exited, WEXITSTATUS(status)};
}

int Ending::status() const noexcept {
  if (how == How::unknown) return 1;
  return how == How::killed ? 128 + number : number;
}

std::string Ending::describe() const {
  if (how == How::unknown) return "ended";
  return how == How::killed ? "was killed by " + describe_signal(number)
                            : fmt::format("exited with status {}", number);
}

std::string describe_signal(int number) {
  const char* name = ::sigabbrev_np(number);
  return name != nullptr ? fmt::format("signal {} (SIG{})", number, name) : fmt::format("signal {}", number);
}

}  // namespace weft::launch
