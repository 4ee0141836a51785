// A proxy's answers on its socket, as a client reads them. The first record's code names the errand. Each
// further record is an answer, whose code says what descriptor comes with it.

#include "fabric/proxy/errands.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <filesystem>
#include <semaphore>
#include <thread>

#include "base/proxy_call.hpp"
#include "base/unix_socket.hpp"
#include "fabric/engine.hpp"
#include "fuzz/harness/puppets.hpp"
#include "link/proxy/agent.hpp"

namespace weft::fuzz {
namespace {

namespace proxy = fabric::proxy;
using Answers = std::span<const Record>;

enum class Errand : std::uint8_t {
  link,
  door,
  knock,
  inquiry,
  side_door,
  interfaces,
  open_port,
  call_port,
  status,
  count
};

enum class Passenger : std::uint8_t { none, memory, little_memory, socket, count };

Fd descriptor_for(Passenger passenger) {
  if (passenger == Passenger::none) return {};
  if (passenger == Passenger::socket) return SocketPair().ours;
  return create_shared_memory("fuzz", passenger == Passenger::memory ? sizeof(link::proxy::Layout) : 1)
      .value();
}

// Gives each caller all its answers at once. It has a thread, since most errands block.
class PuppetProxy : Pinned {
 public:
  PuppetProxy() {
    std::string folder = std::filesystem::temp_directory_path() / "weft-fuzz-XXXXXX";
    require(::mkdtemp(folder.data()) != nullptr, "the socket has a folder");
    const std::string file = folder + "/socket";
    listener_ = ProxyCall::bind(file).value();
    require(::listen(listener_.get(), 1) == 0, "the proxy listens");
    // It is reached through a descriptor, so that a finding leaves no file behind.
    file_ = Fd(::open(file.c_str(), O_PATH | O_CLOEXEC));
    std::filesystem::remove_all(folder);
    thread_ = std::jthread([this](const std::stop_token& stop) {
      for (has_answers_.acquire(); !stop.stop_requested(); has_answers_.acquire()) serve();
    });
  }

  ~PuppetProxy() {
    thread_.request_stop();
    has_answers_.release();
  }

  /// `errand` must call the path once.
  void answer(Answers answers, FunctionRef<void(const std::string& path)> errand) {
    answers_ = answers;
    has_answers_.release();
    {
      const OwnCall own;
      errand(fmt::format("/proc/self/fd/{}", file_.get()));
    }
    has_served_.acquire();
  }

 private:
  void serve() {
    for (pollfd events{.fd = listener_.get(), .events = POLLIN}; ::poll(&events, 1, -1) <= 0;) {
    }
    const ProxyCall call(Fd(::accept4(listener_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC)));
    for (const Record& answer : answers_.first(std::min<std::size_t>(answers_.size(), 16)))
      send_with_fd(call.fd(), answer.bytes, descriptor_for(answer.as<Passenger>()).get());
    ::shutdown(call.fd(), SHUT_WR);
    while (call.hear()) {
    }
    has_served_.release();
  }

  Fd listener_;
  Fd file_;
  Answers answers_;
  std::binary_semaphore has_answers_{0};
  std::binary_semaphore has_served_{0};
  std::jthread thread_;
};

// Each errand returns the fewest bytes that the first answer can have had for what was made of it, or
// nothing if it was refused.
using Outcome = std::optional<std::size_t>;
constexpr std::size_t size_field = sizeof(std::uint32_t);

Outcome use_link(const std::string& path, bool has_door) {
  fabric::EngineOptions options{.links = {proxy::link_through(path, {})}, .id = link::EngineId{1}};
  const auto no_address = [] { return Bytes(); };
  if (has_door && !proxy::open_door(path, {}, {false, "here", 1}, options.links, no_address)) return {};
  const auto engine = fabric::Engine::create(options);
  if (!engine || !(*engine)->missing_links().empty()) return {};
  require(fabric::Address::parse((*engine)->address().bytes()).has_value(), "peers can read our address");
  fabric::Entry entry = (*engine)->enter();
  (*engine)->progress(entry);
  return 2 * size_field;
}

Outcome ask_at_a_door(const std::string& path, bool is_side_door) {
  Poller poller = Poller::open().value();
  bool is_answered = false;
  Outcome outcome;
  const auto note = [&](const auto& answer) {
    require(!std::exchange(is_answered, true), "a question is answered once");
    if (answer) outcome = is_side_door ? 0 : sizeof(link::EngineId);
  };
  const auto question = is_side_door
                            ? proxy::ask_for_card(path, poller, {}, {}, ProxyCall::patience, note)
                            : proxy::knock(path, poller, {false, "there", 1}, {}, ProxyCall::patience, note);
  while (!is_answered) {
    pollfd events{.fd = poller.fd(), .events = POLLIN};
    ::poll(&events, 1, -1);
    poller.dispatch();
  }
  return outcome;
}

Outcome use_side_door(const std::string& path) {
  Poller poller = Poller::open().value();
  const auto door = proxy::take_side_door(path, {}, {});
  return door && (*door)->open(poller, {}, Blob(1)) ? Outcome(sizeof(std::uint16_t)) : Outcome();
}

Outcome list_interfaces(const std::string& path) {
  const Result<net::Interfaces> interfaces = proxy::host_interfaces(path);
  if (!interfaces) return {};
  for (const net::Endpoint& endpoint : net::own_endpoints(1, *interfaces))
    std::ignore = net::describe(endpoint);
  return size_field + (interfaces->size() * sizeof(net::Interface));
}

Result<> wait_on() { return {}; }

Outcome use_port(const std::string& path) {
  const auto port = proxy::open_port(path);
  if (!port || !(*port)->accept([] { return wait_on(); })) return {};
  return size_field + (*port)->name().size();
}

Outcome ask_for_status(const std::string& path) {
  const auto clients = proxy::status(path);
  if (!clients) return {};
  for (const proxy::ClientStatus& client : *clients) {
    const Blob written = encode(client);
    require(encode(proxy::decode_status(written).value()) == written, "a status survives being written");
  }
  return 0;
}

Outcome carry_out(Errand errand, const std::string& path) {
  switch (errand) {
    case Errand::link:
    case Errand::door:
      return use_link(path, errand == Errand::door);
    case Errand::knock:
    case Errand::inquiry:
      return ask_at_a_door(path, errand == Errand::inquiry);
    case Errand::side_door:
      return use_side_door(path);
    case Errand::interfaces:
      return list_interfaces(path);
    case Errand::open_port:
      return use_port(path);
    case Errand::call_port:
      return proxy::call_port(path, "port", [] { return wait_on(); }) ? Outcome(0) : Outcome();
    default:
      return ask_for_status(path);
  }
}

// Returns whether the errand has succeeded.
bool play(const Input& input) {
  static PuppetProxy puppet;
  Outcome outcome;
  puppet.answer(Answers(input).subspan(1),
                [&](const std::string& path) { outcome = carry_out(input.front().as<Errand>(), path); });
  require(!outcome || (input.size() > 1 && sizeof(Errc) + *outcome <= input[1].bytes.size()),
          "an answer that is cut short is refused");
  return outcome.has_value();
}

Record answer(const Result<Blob>& result, Passenger passenger = Passenger::none) {
  SocketPair sockets;
  ProxyCall(std::move(sockets.ours)).answer(result);
  return {passenger, drain(sockets.theirs)};
}

}  // namespace

std::vector<Input> seeds() {
  WireWriter opening;
  encode(proxy::Abilities{}, opening);
  const Record opened = answer(opening.put_text("tcp://here:7").take());
  WireWriter grant;
  link::encode({.max_frame = 500, .max_body = 5000, .eager_limit = 400, .eager_credit = 4000}, grant);
  grant.put_sized(WireWriter().put_text("tcp").put_sized(Blob(4)).bytes()).put_text("tcp");
  const Record granted = answer(grant.take(), Passenger::memory);
  fabric::Address address(link::EngineId{2});
  address.add("tcp", Blob(4));
  const Record card = answer(WireWriter().put_raw(address.bytes()).take());
  const net::Interface interface{net::parse_ip("127.0.0.1").value(), net::parse_ip("255.0.0.0").value()};
  proxy::ClientStatus client{7, 8, "a.out", {{"verbs", 1, 2, 3}}, link::verbs::Options{}};
  client.verbs->settings.devices = {{"mlx5_0", 1}};
  client.verbs->settings.mtu = 1024;
  client.verbs->settings.gid_index = 0;
  const Record done = answer(Blob());
  const Record socket = answer(Blob(), Passenger::socket);

  std::vector<Input> all{
      {Errand::link, opened, granted},
      {Errand::door, opened, granted},
      {Errand::knock, card},
      {Errand::inquiry, card},
      {Errand::side_door, answer(WireWriter().put<std::uint16_t>(7).take()), done},
      {Errand::interfaces, answer(WireWriter().put_sized(bytes_of(interface)).take())},
      {Errand::open_port, answer(WireWriter().put_text("port").take()), socket},
      {Errand::call_port, socket},
      {Errand::status, answer(encode(client)), answer(encode(proxy::ClientStatus{})), done}};
  for (const Input& input : all) require(play(input), "the errands in the seeds succeed");
  all.push_back({Errand::link, answer(fail(Errc::denied, "too many clients"))});
  return all;
}

void run(const Input& input) { play(input); }

}  // namespace weft::fuzz
