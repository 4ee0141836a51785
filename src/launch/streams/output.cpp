#include "launch/streams/output.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>

namespace weft::launch {
namespace {

bool is_same_file(int one, int other) {
  struct stat first{};
  struct stat second{};
  return ::fstat(one, &first) == 0 && ::fstat(other, &second) == 0 && first.st_dev == second.st_dev &&
         first.st_ino == second.st_ino;
}

std::optional<winsize> terminal_at(int fd) {
  winsize size{};
  if (::isatty(fd) == 0) return std::nullopt;
  ::ioctl(fd, TIOCGWINSZ, &size);
  return size;
}

/// A pseudo-terminal that passes bytes unchanged. Behind it, programs write line by line.
Result<Pipe> open_terminal(const winsize& size) {
  constexpr int flags = O_RDWR | O_NOCTTY | O_CLOEXEC;
  Fd ours(::posix_openpt(flags));
  if (!ours || ::unlockpt(ours.get()) != 0) return Pipe::open();
  Fd theirs(::ioctl(ours.get(), TIOCGPTPEER, flags));
  termios modes{};
  if (!theirs || ::tcgetattr(theirs.get(), &modes) != 0) return Pipe::open();
  ::cfmakeraw(&modes);
  ::tcsetattr(theirs.get(), TCSANOW, &modes);
  ::ioctl(theirs.get(), TIOCSWINSZ, &size);
  return Pipe{std::move(ours), std::move(theirs)};
}

void poll_until(std::vector<pollfd>& set, Instant deadline) {
  const timespec limit = to_timespec(std::max(deadline - real_clock().now(), Duration::zero()));
  ::ppoll(set.data(), set.size(), deadline == Instant::max() ? nullptr : &limit, nullptr);
}

}  // namespace

Output::Style Output::Style::ours(bool tags_lines) {
  return {tags_lines,
          is_same_file(STDOUT_FILENO, STDERR_FILENO),
          {terminal_at(STDOUT_FILENO), terminal_at(STDERR_FILENO)}};
}

Output::Output(const Style& style) : Output(style, Ends{}) {}

Output::Output(const Style& style, Ends sinks)
    : tag_lines_(style.tags_lines),
      is_one_file_(style.is_one_file),
      own_sinks_(std::move(sinks)),
      sinks_{{{own_sinks_.output ? own_sinks_.output.get() : STDOUT_FILENO, style.terminals[0]},
              {own_sinks_.error ? own_sinks_.error.get() : STDERR_FILENO, style.terminals[1]}}} {}

Result<Output::Ends> Output::connect(int rank) { return connect_both(rank); }

Result<Output::Ends> Output::connect_both(std::optional<int> rank) {
  auto output = connect(rank, sinks_[0]);
  if (!output) return Failure(output.error());
  if (is_one_file_) return Ends{std::move(*output)};
  return connect(rank, sinks_[1]).map([&](Fd error) { return Ends{std::move(*output), std::move(error)}; });
}

Result<Fd> Output::connect(std::optional<int> rank, Sink& sink) {
  auto pipe = rank && sink.terminal ? open_terminal(*sink.terminal) : Pipe::open();
  if (!pipe) return Failure(pipe.error());
  ::fcntl(pipe->read_end.get(), F_SETFL, O_NONBLOCK);
  const std::size_t stream = sink.lines.add_stream(rank && tag_lines_ ? fmt::format("[{}] ", *rank) : "");
  sources_.push_back({std::move(pipe->read_end), &sink, stream});
  return std::move(pipe->write_end);
}

Result<> Output::start() {
  auto stop = Pipe::open();
  if (!stop) return Failure(stop.error());
  stop_ = std::move(*stop);
  try {
    thread_ = std::thread([this] {
      relay();
      own_sinks_ = {};
    });
  } catch (const std::system_error& error) {
    return fail(Errc::system, fmt::format("cannot start a thread (see `ulimit -u`): {}", error.what()));
  }
  return {};
}

void Output::finish(Duration linger) {
  wind_down(linger);
  if (thread_.joinable()) thread_.join();
}

void Output::wind_down(Duration linger) {
  if (!thread_.joinable()) own_sinks_ = {};
  stop_at_ = real_clock().now() + linger;
  stop_.write_end.reset();
}

void Output::make_room_for_message() {
  if (error_sink().lines.is_mid_line()) std::ignore = write_all(STDERR_FILENO, "\n");
}

void Output::relay() {
  const auto is_open = [](const Source& source) { return static_cast<bool>(source.fd); };
  std::vector<pollfd> set(sources_.size() + 1);
  for (Instant stop = stop_at_; std::ranges::any_of(sources_, is_open) && real_clock().now() < stop;
       stop = stop_at_) {
    std::ranges::transform(sources_, set.begin(), [](const Source& source) {
      return pollfd{.fd = source.sink->lines.is_full(source.stream) ? -1 : source.fd.get(), .events = POLLIN};
    });
    set.back() = {.fd = stop == Instant::max() ? stop_.read_end.get() : -1, .events = POLLIN};
    poll_until(set, std::min(stop, next_due().value_or(stop)));

    for (std::size_t i = 0; i < sources_.size(); ++i) {
      if (set[i].revents != 0) read_from(sources_[i]);
    }
    for (Sink& sink : sinks_) write_to(sink);
  }

  // What the ranks wrote is in the pipes by now. The bound is for a straggler that writes without end.
  constexpr std::size_t largest_pipe = 1 * mib;
  for (Source& source : sources_) {
    for (std::size_t total = 0, count = 1; source.fd && count != 0 && total < largest_pipe; total += count) {
      count = read_from(source);
    }
    close(source);
  }
  for (Sink& sink : sinks_) write_to(sink);
}

std::optional<Instant> Output::next_due() const {
  const auto output = sinks_[0].lines.next_due();
  const auto error = sinks_[1].lines.next_due();
  if (output && error) return std::min(output, error);
  return output ? output : error;
}

std::size_t Output::read_from(Source& source) {
  std::array<char, 64 * kib> piece;
  const ssize_t count = ::read(source.fd.get(), piece.data(), piece.size());
  if (count > 0) {
    source.sink->lines.feed(source.stream, {piece.data(), static_cast<std::size_t>(count)},
                            real_clock().now());
    return count;
  }
  if (count == 0 || !would_block()) close(source);
  return 0;
}

void Output::write_to(Sink& sink) {
  if (write_all(sink.fd, sink.lines.take(real_clock().now()))) return;
  if (errno != EPIPE && !failure_) failure_ = fail_errno("cannot write the job's output").value();
  // The ranks now find their reader gone, as they would without us in between.
  for (Source& source : sources_) {
    if (source.sink == &sink) close(source);
  }
}

void Output::close(Source& source) {
  source.fd.reset();
  source.sink->lines.close(source.stream);
}

}  // namespace weft::launch
