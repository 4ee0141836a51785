#include "fabric/proxy/daemon.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <condition_variable>
#include <list>
#include <thread>

#include "base/process.hpp"
#include "fabric/proxy/caller.hpp"

namespace weft::fabric::proxy {
namespace {

// Each costs a thread, and one user must not take them all.
constexpr std::ptrdiff_t most_calls_per_user = 4096;
constexpr int milliseconds_without_descriptors = 50;

bool is_member(const Caller& caller, gid_t group) {
  std::vector<gid_t> groups(65536);
  auto size = static_cast<socklen_t>(groups.size() * sizeof(gid_t));
  if (::getsockopt(caller.call.fd(), SOL_SOCKET, SO_PEERGROUPS, groups.data(), &size) != 0) size = 0;
  groups.resize(size / sizeof(gid_t));
  return caller.identity.group == group || std::ranges::count(groups, group) != 0;
}

Result<Fd> bind_or_replace(const std::string& path) {
  Result<Fd> socket = ProxyCall::bind(path);
  if (socket || socket.error().code != Errc::try_again) return socket;
  if (struct stat file{}; ::lstat(path.c_str(), &file) != 0 || !S_ISSOCK(file.st_mode))
    return fail(Errc::system, fmt::format("{} is there already, and is not a socket", path));
  const Result<ProxyCall> call = ProxyCall::start(path, ProxyErrand::interfaces);
  if (call || call.error().code != Errc::unreachable)
    return fail(Errc::system, fmt::format("another process listens at {}", path));
  ::unlink(path.c_str());
  return ProxyCall::bind(path);
}

class OpenDaemon final : public Daemon {
 public:
  OpenDaemon(DaemonOptions options, Fd listener)
      : options_(std::move(options)), listener_(std::move(listener)) {
    ::lstat(options_.path.c_str(), &file_);
  }

  ~OpenDaemon() override {
    // Somebody may have removed our socket and started another proxy.
    if (struct stat now{}; ::lstat(options_.path.c_str(), &now) == 0 && now.st_ino == file_.st_ino)
      ::unlink(options_.path.c_str());
    ::eventfd_write(stopping_.get(), 1);
    if (porter_.joinable()) porter_.join();
    std::unique_lock lock(mutex_);
    for (const auto& caller : callers_) ::shutdown(caller->call.fd(), SHUT_RDWR);
    has_emptied_.wait(lock, [&] { return callers_.empty(); });
  }

  // Nobody can connect before listen(), so the socket is never open to more than it should be.
  Result<> open() {
    const char* path = options_.path.c_str();
    if (options_.group && ::lchown(path, -1, *options_.group) != 0)
      return fail_errno(fmt::format("giving {} to group {}", path, *options_.group));
    if (::chmod(path, options_.group ? 0660 : 0600) != 0 || ::listen(listener_.get(), SOMAXCONN) != 0)
      return fail_errno("listening at " + options_.path);
    stopping_.reset(::eventfd(0, EFD_CLOEXEC));
    if (!stopping_) return fail_errno("eventfd");
    porter_ = std::thread([this] { admit_callers(); });
    return {};
  }

 private:
  using Callers = std::list<std::unique_ptr<Caller>>;

  [[nodiscard]] Log log() const noexcept { return {options_.settings.log}; }

  void admit_callers() {
    std::array<pollfd, 2> set{{{stopping_.get(), POLLIN}, {listener_.get(), POLLIN}}};
    for (bool has_warned = false; ::poll(set.data(), set.size(), -1) < 0 || set[0].revents == 0;) {
      if (Fd socket{::accept4(listener_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC)}) {
        admit(ProxyCall(std::move(socket)));
        has_warned = false;
      } else if (!would_block()) {
        if (!std::exchange(has_warned, true))
          log().warning(fail_errno("callers have to wait").value().message);
        ::poll(set.data(), 1, milliseconds_without_descriptors);
      }
    }
  }

  void admit(ProxyCall call) {
    const Result<Credentials> identity = credentials_of_peer(call.fd());
    if (!identity) return;
    const std::scoped_lock lock(mutex_);
    const auto is_same_user = [&](const auto& caller) { return caller->identity.user == identity->user; };
    if (std::ranges::count_if(callers_, is_same_user) == most_calls_per_user)
      return log().warning(fmt::format("user {} has too many calls open", identity->user));
    const auto caller = callers_.emplace(
        callers_.end(),
        new Caller{options_, stopping_.get(), std::move(call), *identity, watch_process(identity->pid)});
    try {
      std::thread([this, caller] { attend(caller); }).detach();
    } catch (const std::system_error& error) {
      callers_.erase(caller);
      log().warning(fmt::format("no thread can be started for process {}: {}", identity->pid, error.what()));
    }
  }

  void attend(Callers::iterator place) noexcept {
    ::pthread_setname_np(::pthread_self(), "weft-agent");
    Caller& caller = **place;
    try {
      // The request is read even to refuse it, since a hang-up with it unread would lose the answer.
      const Result<> served = caller.call.hear().and_then([&](const Blob& request) {
        WireReader in(request);
        return check(caller).and_then([&] { return serve(caller, in.get<ProxyErrand>(), in); });
      });
      if (!served) {
        const bool is_notable = served.error().code == Errc::bad_frame || !check(caller);
        log().write(is_notable ? LogLevel::warning : LogLevel::info,
                    fmt::format("process {}: {}", caller.identity.pid, served.error().message));
        caller.call.answer(Failure(served.error()));
      }
    } catch (const std::exception& error) {
      log().error(fmt::format("process {} is cut off: {}", caller.identity.pid, error.what()));
    }
    const std::scoped_lock lock(mutex_);
    callers_.erase(place);
    has_emptied_.notify_all();
  }

  // The socket's permissions say the same, but a connected socket can be handed on, and a mode be changed.
  [[nodiscard]] Result<> check(const Caller& caller) const {
    if (caller.is_master() || (options_.group && is_member(caller, *options_.group))) return {};
    return fail(Errc::denied, fmt::format("the proxy at {} does not admit user {} (see `weft proxy --group`)",
                                          options_.path, caller.identity.user));
  }

  Result<> serve(Caller& caller, ProxyErrand errand, WireReader& request) {
    switch (errand) {
      case ProxyErrand::link:
        return serve_link(caller, request);
      case ProxyErrand::launcher:
        return serve_launcher(caller, request);
      case ProxyErrand::knock:
        return serve_knock(caller, request);
      case ProxyErrand::side_door:
        return serve_side_door(caller, request);
      case ProxyErrand::inquiry:
        return serve_inquiry(caller, request);
      case ProxyErrand::interfaces:
        return serve_interfaces(caller);
      case ProxyErrand::open_port:
        return serve_open_port(caller);
      case ProxyErrand::call_port:
        return serve_call_port(caller, request);
      case ProxyErrand::status:
        return serve_status(caller);
    }
    return fail(Errc::invalid, fmt::format("the proxy at {} is too old for this request", options_.path));
  }

  Result<> serve_status(const Caller& asker) {
    std::vector<Blob> answers;
    std::unique_lock lock(mutex_);
    for (const auto& caller : callers_) {
      if (!asker.is_master() && caller->identity.user != asker.identity.user) continue;
      if (const std::optional<ClientStatus> status = caller->account.read())
        answers.push_back(encode(*status));
    }
    lock.unlock();
    answers.emplace_back();
    for (const Blob& answer : answers) asker.call.answer(answer);
    return {};
  }

  const DaemonOptions options_;
  Fd listener_;
  struct stat file_{};
  Fd stopping_;
  std::thread porter_;
  std::mutex mutex_;
  std::condition_variable has_emptied_;
  Callers callers_;  // Oldest first.
};

}  // namespace

bool Caller::is_master() const noexcept { return identity.user == 0 || identity.user == ::geteuid(); }

bool Caller::await(int also) const noexcept {
  std::array<pollfd, 3> set{{{process.get(), POLLIN}, {call.fd(), POLLIN}, {also, POLLIN}}};
  while (::poll(set.data(), set.size(), -1) < 0 && errno == EINTR) {
  }
  return set[0].revents == 0;
}

Result<Blob> Caller::hear_next() const {
  return await() ? call.hear() : fail(Errc::unreachable, "the caller has died");
}

Result<> Caller::may_listen_on(std::uint16_t port) const {
  if (port == 0 || port >= 1024 || is_master()) return {};
  return fail(Errc::denied, fmt::format("the proxy opens port {} only for its own user", port));
}

Result<std::unique_ptr<Daemon>> Daemon::start(DaemonOptions options) {
  Result<Fd> listener = bind_or_replace(options.path);
  if (!listener) return Failure(listener.error());
  auto daemon = std::make_unique<OpenDaemon>(std::move(options), std::move(*listener));
  if (Result<> opened = daemon->open(); !opened) return Failure(opened.error());
  return daemon;
}

}  // namespace weft::fabric::proxy
