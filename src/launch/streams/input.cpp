#include "launch/streams/input.hpp"

#include <unistd.h>

#include <array>
#include <cerrno>
#include <thread>

namespace weft::launch {
namespace {

void copy_input(const Fd& to) {
  std::array<char, 65536> piece;
  for (;;) {
    const ssize_t count = ::read(STDIN_FILENO, piece.data(), piece.size());
    // With SIGTTIN blocked, EIO means that we run in the background for now.
    if (count < 0 && ((errno == EIO && ::isatty(STDIN_FILENO) != 0) || would_block())) {
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
    } else if (count <= 0 || !write_all(to.get(), {piece.data(), static_cast<std::size_t>(count)})) {
      return;
    }
  }
}

}  // namespace

Result<Input> Input::open(bool is_read_afar) {
  Input input;
  if (!is_read_afar && ::isatty(STDIN_FILENO) == 0) return input;
  return Pipe::open().map([&](Pipe pipe) {
    input.copy_ = std::move(pipe);
    return std::move(input);
  });
}

int Input::for_reader() const noexcept { return copy_.read_end ? copy_.read_end.get() : STDIN_FILENO; }

void Input::start() {
  if (!copy_.write_end) return;
  copy_.read_end.reset();
  std::thread([to = std::move(copy_.write_end)] { copy_input(to); }).detach();
}

}  // namespace weft::launch
