// Connecting jobs that were started apart.

#include <fmt/core.h>
#include <sys/socket.h>
#include <unistd.h>

#include <map>
#include <mutex>

#include "base/clock.hpp"
#include "base/settings.hpp"
#include "base/text.hpp"
#include "mpi/dynamic/dynamic.hpp"
#include "mpi/dynamic/lifecycle.hpp"
#include "mpi/dynamic/meeting.hpp"
#include "mpi/info/info.hpp"

namespace weft::mpi {
namespace {

constexpr double connect_seconds = 180;

struct OpenPort {
  std::timed_mutex accepting;
  std::unique_ptr<fabric::Port> port;
  std::atomic<bool> is_closed{false};  // A thread that accepts keeps it a moment longer.
};

struct Ports {
  std::mutex mutex;
  std::map<std::string, std::shared_ptr<OpenPort>, std::less<>> by_name;
};

Ports& ports() noexcept {
  static Immortal<Ports> instance;
  return instance.value;
}

std::shared_ptr<OpenPort> own_port(std::string_view name) {
  const std::scoped_lock lock(ports().mutex);
  const auto found = ports().by_name.find(name);
  if (found == ports().by_name.end())
    raise(ErrorClass::port, "port_name is not a port that this process has open");
  return found->second;
}

// What the info key "timeout" asks for. Zero seconds are no limit.
class TimeLimit {
 public:
  TimeLimit(const Info* info, double seconds) : seconds_(seconds) {
    const std::optional<std::string> text = info != nullptr ? info->get("timeout") : std::nullopt;
    if (!text) return;
    seconds_ = to_number<double>(*text).value_or(-1);
    if (!(seconds_ >= 0))
      reject(ErrorClass::info_value, "timeout", *text, "it must be a number of seconds, or 0 for no limit");
  }

  Result<> operator()() const {
    if (seconds_ == 0 || std::chrono::duration<double>(real_clock().now() - start_).count() < seconds_)
      return keep_going();
    return fail(
        Errc::cancelled,
        fmt::format("the other side has not come within {:g} s (see the info key \"timeout\")", seconds_));
  }

 private:
  Instant start_ = real_clock().now();
  double seconds_;
};

}  // namespace

std::string open_port() {
  auto open = std::make_shared<OpenPort>();
  open->port = or_raise(make_port(true), ErrorClass::other, "no port can be opened");
  const std::scoped_lock lock(ports().mutex);
  return ports().by_name.emplace(open->port->name(), open).first->first;
}

void close_port(std::string_view name) {
  const std::shared_ptr<OpenPort> open = own_port(name);
  open->is_closed = true;
  const std::scoped_lock lock(ports().mutex);
  ports().by_name.erase(open->port->name());
}

void close_all_ports() noexcept {
  const std::scoped_lock lock(ports().mutex);
  ports().by_name.clear();
}

Ref<Comm> accept_at(std::string_view port_name, const Info* info, int root, Comm& comm) {
  Meeting meeting(comm, root, ErrorClass::port);
  return meeting.hold([&] {
    const TimeLimit limit(info, 0);
    const std::shared_ptr<OpenPort> open = own_port(port_name);
    const auto patience = [&] {
      return open->is_closed ? fail(Errc::cancelled, "it has been closed") : limit();
    };
    constexpr std::string_view attempt = "nobody has connected to the port";
    std::unique_lock lock(open->accepting, std::defer_lock);
    while (!lock.try_lock_for(std::chrono::milliseconds(20))) or_raise(patience(), ErrorClass::port, attempt);
    const Duration turn = or_raise(read_settings(environ), ErrorClass::other, attempt).host_timeout;
    or_raise(meeting.answer(*open->port, patience, turn), ErrorClass::port, attempt);
  });
}

Ref<Comm> connect_to(std::string_view port_name, const Info* info, int root, Comm& comm) {
  Meeting meeting(comm, root, ErrorClass::port);
  return meeting.hold([&] {
    or_raise(meeting.call(port_name, TimeLimit(info, connect_seconds)), ErrorClass::port,
             "port_name cannot be connected to");
  });
}

Ref<Comm> join_over(int socket) {
  int type = 0;
  socklen_t size = sizeof type;
  if (::getsockopt(socket, SOL_SOCKET, SO_TYPE, &type, &size) != 0 || type != SOCK_STREAM)
    reject(ErrorClass::arg, "fd", socket, "it must be a connected stream socket");
  Meeting meeting(Comm::self(), 0, ErrorClass::other);
  return meeting.hold([&] {
    or_raise(meeting.greet_over(socket, [] { return keep_going(); }), ErrorClass::other,
             "the process at fd cannot be joined");
  });
}

}  // namespace weft::mpi
