#include "launch/lifeline.hpp"

#include <fcntl.h>

#include <csignal>

namespace weft::launch {

Result<Lifeline> Lifeline::open() {
  return Pipe::open().map([](Pipe pipe) {
    Lifeline lifeline;
    lifeline.pipe_ = std::move(pipe);
    return lifeline;
  });
}

void Lifeline::tie_to(pid_t target) const noexcept {
  for (const int end : {pipe_.read_end.get(), pipe_.write_end.get()}) {
    ::fcntl(end, F_SETOWN, target);
    ::fcntl(end, F_SETSIG, SIGKILL);
    ::fcntl(end, F_SETFL, O_ASYNC);
  }
}

}  // namespace weft::launch
