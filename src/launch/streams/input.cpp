#include "launch/streams/input.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <thread>

namespace weft::launch {
namespace {

void copy_typing(const Fd& to) {
  std::array<char, 4096> line;
  for (;;) {
    const ssize_t count = ::read(STDIN_FILENO, line.data(), line.size());
    // With SIGTTIN blocked, EIO means that we run in the background for now.
    if (count < 0 && (errno == EIO || would_block())) {
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
    } else if (count <= 0 || !write_all(to.get(), {line.data(), static_cast<std::size_t>(count)})) {
      return;
    }
  }
}

}  // namespace

Result<Input> Input::open() {
  Input input;
  input.nothing_.reset(::open("/dev/null", O_RDONLY | O_CLOEXEC));
  if (!input.nothing_) return fail_errno("opening /dev/null");
  if (::isatty(STDIN_FILENO) == 0) return input;
  return Pipe::open().map([&](Pipe pipe) {
    input.typed_ = std::move(pipe);
    return std::move(input);
  });
}

int Input::for_reader() const noexcept { return typed_.read_end ? typed_.read_end.get() : STDIN_FILENO; }

void Input::start() {
  if (!typed_.read_end) return;
  typed_.read_end.reset();
  std::thread([to = std::move(typed_.write_end)] { copy_typing(to); }).detach();
}

}  // namespace weft::launch
