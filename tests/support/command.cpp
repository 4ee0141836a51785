#include "support/command.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <ostream>
#include <system_error>
#include <utility>

#include "base/exec_array.hpp"

namespace weft::test {
namespace {

using std::chrono::steady_clock;

/// The end to read, then the end to write.
std::array<Fd, 2> make_pipe() {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw std::system_error(errno, std::generic_category(), "pipe2");
  return {Fd(ends[0]), Fd(ends[1])};
}

std::vector<std::string> environment_with(const std::vector<std::string>& changes) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (!std::string_view(*entry).starts_with("WEFT_")) entries.emplace_back(*entry);
  }
  for (const std::string& change : changes) {
    const std::string start = change.substr(0, change.find('=')) + "=";
    std::erase_if(entries, [&](const std::string& entry) { return entry.starts_with(start); });
    if (change.starts_with(start)) entries.push_back(change);
  }
  return entries;
}

void read_some(Fd& from, std::string& to) {
  std::array<char, 65536> piece;
  const ssize_t count = ::read(from.get(), piece.data(), piece.size());
  if (count > 0) to.append(piece.data(), count);
  if (count == 0) from.reset();
}

int count_in(std::string_view whole, std::string_view text) {
  int count = 0;
  for (std::size_t at = whole.find(text); at != std::string_view::npos;
       at = whole.find(text, at + text.size())) {
    ++count;
  }
  return count;
}

}  // namespace

std::ostream& operator<<(std::ostream& stream, const Outcome& outcome) {
  constexpr std::size_t most = 8000;
  return stream << "status " << outcome.status << (outcome.timed_out ? " (timed out)" : "")
                << "\n-- stdout:\n"
                << outcome.out.substr(0, most) << "-- stderr:\n"
                << outcome.err.substr(0, most);
}

Process::Process(const Command& command)
    : input_(command.input), deadline_(steady_clock::now() + command.limit) {
  std::signal(SIGPIPE, SIG_IGN);  // The command need not read its input.
  auto in = make_pipe();
  auto out = make_pipe();
  auto err = make_pipe();
  const std::vector<std::string> environment = environment_with(command.environment);
  const std::vector<char*> variables = pointers_to(environment);
  const std::vector<char*> words = pointers_to(command.words);

  pid_ = ::fork();
  if (pid_ < 0) throw std::system_error(errno, std::generic_category(), "fork");
  if (pid_ == 0) {
    ::setpgid(0, 0);
    for (const int number : {SIGPIPE, SIGHUP, SIGINT, SIGQUIT}) std::signal(number, SIG_DFL);
    ::dup2(in[0].get(), STDIN_FILENO);
    ::dup2(out[1].get(), STDOUT_FILENO);
    ::dup2(err[1].get(), STDERR_FILENO);
    if (command.directory.empty() || ::chdir(command.directory.c_str()) == 0) {
      ::execvpe(words[0], words.data(), variables.data());
    }
    ::_exit(127);
  }
  ::setpgid(pid_, pid_);  // Whichever of us comes first.
  if (!input_.empty()) in_ = std::move(in[1]);
  out_ = std::move(out[0]);
  err_ = std::move(err[0]);
  if (in_) ::fcntl(in_.get(), F_SETFL, O_NONBLOCK);
}

Process::~Process() {
  if (pid_ < 0) return;
  ::kill(-pid_, SIGKILL);
  ::waitpid(pid_, nullptr, 0);
}

bool Process::pump() {
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline_ - steady_clock::now()).count();
  if (left <= 0 || (!out_ && !err_)) return false;
  std::array<pollfd, 3> set{{{in_.get(), POLLOUT, 0}, {out_.get(), POLLIN, 0}, {err_.get(), POLLIN, 0}}};
  ::poll(set.data(), set.size(), static_cast<int>(left));
  if (set[0].revents != 0) {
    const ssize_t count = ::write(in_.get(), input_.data(), input_.size());
    if (count > 0) input_.erase(0, count);
    if (input_.empty() || (count < 0 && !would_block())) in_.reset();
  }
  if (set[1].revents != 0) read_some(out_, outcome_.out);
  if (set[2].revents != 0) read_some(err_, outcome_.err);
  return true;
}

bool Process::wait_for_output(std::string_view text, int count) {
  while (count_in(outcome_.out, text) < count) {
    if (!pump()) return false;
  }
  return true;
}

Outcome Process::finish() {
  if (pid_ < 0) return outcome_;
  while (pump()) {
  }
  in_.reset();
  int status = 0;
  for (;; ::usleep(500)) {
    if (!outcome_.timed_out && steady_clock::now() >= deadline_) {
      outcome_.timed_out = true;
      ::kill(-pid_, SIGKILL);
    }
    if (::waitpid(pid_, &status, WNOHANG) != 0) break;
  }
  pid_ = -1;
  outcome_.status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
  return outcome_;
}

Outcome run(const Command& command) { return Process(command).finish(); }

std::string staged(std::string_view relative) { return std::string(WEFT_STAGE "/").append(relative); }

std::vector<std::string> lines_of(std::string_view text) {
  std::vector<std::string> lines;
  while (!text.empty()) {
    lines.emplace_back(text.substr(0, text.find('\n')));
    text.remove_prefix(std::min(lines.back().size() + 1, text.size()));
  }
  return lines;
}

Outcome ignoring_slow_starts(Outcome outcome) {
  for (const std::string& line : lines_of(std::exchange(outcome.err, {}))) {
    if (!line.starts_with("weft: warning: still waiting for")) outcome.err += line + '\n';
  }
  return outcome;
}

}  // namespace weft::test
