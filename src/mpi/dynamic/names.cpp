// Published names. Each is an abstract Unix socket on which its publisher answers with the port's name, so it
// needs no server, and goes with its process. The job's ranks on other hosts are asked through the engine.

#include <fmt/format.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <bit>
#include <deque>
#include <map>

#include "base/listening_socket.hpp"
#include "base/unix_socket.hpp"
#include "mpi/communicator/context.hpp"
#include "mpi/dynamic/dynamic.hpp"
#include "mpi/dynamic/lifecycle.hpp"
#include "mpi/dynamic/meeting.hpp"
#include "mpi/pt2pt/transfer.hpp"
#include "mpi/recovery/notices.hpp"

namespace weft::mpi {
namespace {

constexpr std::size_t longest_port_name = 1023;  // Of any ABI.
constexpr Duration answer_limit = std::chrono::seconds(60);

std::string socket_name(std::string_view service) {
  const auto digest =
      std::bit_cast<std::array<std::uint64_t, 4>>(prove({}, std::as_bytes(std::span(service))));
  return fmt::format("weft/name/{}/{:016x}{:016x}", ::geteuid(), digest[0], digest[1]);
}

// It lives with the engine held, whose progress answers for it.
class Publication final : Watcher, Pinned {
 public:
  Publication(Fd listener, std::string_view port_name)
      : listener_(std::move(listener)), port_name_(port_name) {}
  ~Publication() override { engine().poller().forget(listener_.get()); }

  [[nodiscard]] Result<> serve() { return engine().poller().watch(listener_.get(), *this); }
  [[nodiscard]] const std::string& port_name() const noexcept { return port_name_; }

 private:
  void on_ready(int /*fd*/) override {
    const Fd asker = listener_.accept().value_or(Fd());
    // A fresh socket takes this much whole. The null tells an answer from a hang-up.
    if (asker && same_user_peer(asker.get()))
      ::send(asker.get(), port_name_.c_str(), port_name_.size() + 1, MSG_NOSIGNAL);
  }

  ListeningSocket listener_;
  std::string port_name_;
};

using Publications = std::map<std::string, Publication, std::less<>>;

Publications& publications() noexcept {
  static Immortal<Publications> instance;
  return instance.value;
}

Result<std::string> ask_publisher(std::string_view service) {
  const Instant deadline = real_clock().now() + answer_limit;
  const auto patience = [&] {
    return real_clock().now() < deadline ? keep_going()
                                         : fail(Errc::cancelled, "its publisher does not answer");
  };
  const Failure unpublished = fail(
      Errc::unreachable, "no rank of this job, and no process of this user on this host, has published it");
  const Result<Fd> socket = connect_unix(socket_name(service));
  if (!socket) return socket.error().code == Errc::unreachable ? unpublished : Failure(socket.error());
  if (!same_user_peer(socket->get())) return unpublished;
  while (!is_readable(socket->get())) {
    if (auto paused = fabric::pause_for(socket->get(), patience); !paused) return Failure(paused.error());
  }
  std::array<char, longest_port_name + 2> answer{};
  if (::recv(socket->get(), answer.data(), answer.size() - 1, 0) <= 0) return unpublished;
  return answer.data();
}

// Empty, or a port's name and a null.
struct Answer : fabric::Send {
  std::string text;
};

struct AwaitedAnswer : fabric::Receive {
  std::array<char, longest_port_name + 2> text{};
};

std::optional<std::string> ask_ranks_elsewhere(std::string_view service) {
  const Comm& world = Comm::world();
  const auto context = static_cast<std::uint64_t>(fresh_context());
  std::deque<AwaitedAnswer> answers;
  fabric::Entry entry = engine().enter();
  for (const fabric::PeerId peer : world.peers()) {
    if (host_of(peer) == host_of(world.peers()[world.rank()])) continue;
    AwaitedAnswer& answer = answers.emplace_back();
    answer.pattern = {context, 0, 0, static_cast<std::int32_t>(peer)};
    answer.data = fabric::Buffer::of(answer.text.data(), answer.text.size() - 1);
    answer.depends_on = peer;
    engine().post(answer);
    recovery::send_notice(peer, recovery::Topic::name, WireWriter().put(context).put_text(service).take());
  }
  std::optional<std::string> port_name;
  for (const AwaitedAnswer& answer : answers) {
    engine().wait(entry, answer);
    if (!port_name && answer.outcome == Errc::ok && answer.message.size != 0) port_name = answer.text.data();
  }
  return port_name;
}

}  // namespace

void recovery::on_name_notice(fabric::PeerId from, WireReader text) {
  auto* answer = new Answer;
  answer->envelope = {text.get<std::uint64_t>(), 0, Comm::world().rank()};
  const auto found = publications().find(text.get_text());
  if (found != publications().end()) answer->text = found->second.port_name() + '\0';
  answer->data = fabric::Buffer::of(answer->text.data(), answer->text.size());
  answer->peer = from;
  answer->on_done = [](fabric::Operation& sent) { delete static_cast<Answer*>(&sent); };
  engine().post(*answer, fabric::Delivery::now);
}

void publish_name(std::string_view service, std::string_view port_name) {
  if (port_name.size() > longest_port_name)
    raise(ErrorClass::port, "port_name is longer than any port's name");
  const std::string attempt = fmt::format("the service '{}' cannot be published", service);
  Result<Fd> listener = listen_unix(socket_name(service));
  if (!listener && connect_unix(socket_name(service)))
    raise(ErrorClass::service, attempt + ": a process of this user on this host has published it already");

  const fabric::Entry entry = engine().enter();
  const auto [entered, is_new] = publications().try_emplace(
      std::string(service), or_raise(std::move(listener), ErrorClass::service, attempt), port_name);
  const Result<> served = entered->second.serve();
  if (!served) publications().erase(entered);
  or_raise(served, ErrorClass::service, attempt);
}

void unpublish_name(std::string_view service, std::string_view port_name) {
  const fabric::Entry entry = engine().enter();
  const auto found = publications().find(service);
  if (found == publications().end() || found->second.port_name() != port_name) {
    raise(ErrorClass::service,
          fmt::format("this process has not published the service '{}' with that port_name", service));
  }
  publications().erase(found);
}

void unpublish_all_names() noexcept {
  const fabric::Entry entry = engine().enter();
  publications().clear();
}

std::string look_up_name(std::string_view service) {
  Result<std::string> here = ask_publisher(service);
  if (std::optional<std::string> elsewhere = here ? std::nullopt : ask_ranks_elsewhere(service))
    return *elsewhere;
  return or_raise(std::move(here), ErrorClass::name, fmt::format("the service '{}' is not known", service));
}

}  // namespace weft::mpi
