#include "cluster/commands/console.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <system_error>

#include "base/file.hpp"
#include "base/log.hpp"

namespace weft::management {
namespace {

using File = std::unique_ptr<std::FILE, detail::Releaser<std::fclose>>;

Error failure_in(std::string_view doing, std::string_view what, Errc code = Errc::system) {
  return problem(code, fmt::format("cannot {} {}: {}", doing, what, std::generic_category().message(errno)));
}

bool write_out(std::FILE* file, std::string_view text) {
  return (text.empty() || std::fwrite(text.data(), text.size(), 1, file) == 1) && std::fflush(file) == 0;
}

sigset_t stop_signals() {
  sigset_t signals;
  ::sigemptyset(&signals);
  ::sigaddset(&signals, SIGINT);
  ::sigaddset(&signals, SIGTERM);
  return signals;
}

}  // namespace

Result<> say(std::string_view text) {
  return write_out(stdout, text) ? Result<>() : failure_in("write", "the output");
}

int status_of(const Result<>& outcome) {
  if (outcome) return 0;
  Log().error(outcome.error().message);
  return outcome.error().code == Errc::invalid ? 2 : 1;
}

Result<std::string> read_file(const std::string& path, std::size_t limit) {
  const Fd file(path == "-" ? ::dup(STDIN_FILENO) : ::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string text;
  if (!file || !read_into(text, file.get(), limit)) return failure_in("read", path, Errc::invalid);
  if (text.size() > limit)
    return problem(Errc::invalid, fmt::format("{} has more than the {} bytes allowed", path, limit));
  return text;
}

Result<> replace_file(const std::string& path, std::string_view text) {
  const std::string draft = fmt::format("{}.{:x}", path, random_token());
  const File file(std::fopen(draft.c_str(), "wxe"));
  if (!file) return failure_in("write beside", path);
  // A configuration may hold secrets, so the file keeps the permissions that it has been given.
  struct stat old{};
  const int fd = ::fileno(file.get());
  if ((::stat(path.c_str(), &old) != 0 || ::fchmod(fd, old.st_mode & ACCESSPERMS) == 0) &&
      write_out(file.get(), text) && ::fsync(fd) == 0 && std::rename(draft.c_str(), path.c_str()) == 0) {
    return {};
  }
  const Error error = failure_in("write", path);
  ::unlink(draft.c_str());
  return error;
}

void hold_stop_signals() {
  const sigset_t signals = stop_signals();
  ::pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  for (const int number : {SIGPIPE, SIGXFSZ}) std::signal(number, SIG_IGN);
}

bool await_stop_signal(Duration limit) {
  const sigset_t signals = stop_signals();
  const timespec timeout = to_timespec(limit);
  return ::sigtimedwait(&signals, nullptr, &timeout) > 0;
}

}  // namespace weft::management
