// The TCP link, called over loopback by a peer that holds the key: its errands, and then its stream.

#include <sys/socket.h>

#include "fuzz/harness/puppets.hpp"
#include "link/handshake.hpp"
#include "link/tcp/line.hpp"
#include "link/tcp/tcp_link.hpp"

namespace weft::fuzz {
namespace {

using link::tcp::Errand;

enum class Step : std::uint8_t { call, stream, stranger, reset, send, send_body, close, count };

constexpr link::EngineId us{1};
constexpr link::EngineId them{2};

struct Call {
  Errand errand;
  std::uint32_t max_frame;
  std::uint32_t max_body;
};

link::Capabilities capabilities_in(const Call& call) {
  return {.max_frame = call.max_frame, .max_body = call.max_body};
}

// One listener serves all runs, since each would take a port.
struct Door {
  net::Endpoint endpoint = net::parse_ip("127.0.0.1").value();
  Fd listener = net::listen_on(endpoint).value();
};

const Door& door() {
  static const Door only;
  return only;
}

class Session {
 public:
  Session() {
    const int listener = door().listener.get();
    while (Fd(::accept(listener, nullptr, nullptr))) {
    }
    link_ =
        link::make_tcp_link_at(host_.context(us), {Fd(::dup(listener)), door().endpoint, {}, true}).value();
  }
  // The caller goes first, and with a reset, so that neither end lingers.
  ~Session() { socket.reset(); }

  void take(const Record& record) {
    Sink* sink = host_.sinks.empty() ? nullptr : &host_.sinks.back();
    const Step step = record.as<Step>();
    if (step == Step::call) call(record.value<Call>());
    if (step == Step::stranger) connect();
    if (step == Step::stream || step == Step::stranger) pour(socket, record.bytes);
    if (step == Step::reset) socket.reset();
    if (step == Step::send && sink != nullptr) sink->send(record.value<std::uint16_t>());
    if (step == Step::send_body && sink != nullptr) sink->send_body(record.value<std::uint16_t>());
    if (step == Step::close && sink != nullptr) sink->close();
    turn();
  }

  Fd socket;

 private:
  void turn() {
    host_.poller.dispatch();
    link_->poll();
    link_->attend({});
  }

  void connect() {
    if (++calls_ > 4) return;  // Each is dear.
    const OwnCall own;
    socket = net::start_connecting(door().endpoint).value();
    const linger at_once{1, 0};
    ::setsockopt(socket.get(), SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
  }

  Blob say(Bytes message) {
    pour(socket, WireWriter().put<std::uint16_t>(message.size()).put_raw(message).bytes());
    turn();
    return drain(socket);
  }

  void call(const Call& call) {
    connect();
    link::Handshake handshake(host_.context(them), capabilities_in(call), us, bytes_of(call.errand));
    const Blob greeting = say(handshake.opening());
    if (greeting.size() < sizeof(std::uint16_t)) return;
    if (const auto proof = handshake.answer(Bytes(greeting).subspan(sizeof(std::uint16_t)))) say(*proof);
  }

  Host host_;
  int calls_ = 0;
  std::unique_ptr<link::Link> link_;
};

Record call_with(Errand::Kind kind, std::uint64_t serial, std::uint64_t heard) {
  return {Step::call, bytes_of(Call{{.line = 7, .serial = serial, .heard = heard, .kind = kind}, 500, 5000})};
}

}  // namespace

// The stream is the same both ways, so the link's own is fed back to it.
std::vector<Input> seeds() {
  const Record opening = call_with(Errand::Kind::open, 1, 0);
  const Record frame(Step::send, bytes_of(std::uint16_t{30}));
  const Record body(Step::send_body, bytes_of(std::uint16_t{100}));
  std::vector<Input> all;
  for (const Input& script : std::vector<Input>{{frame, frame}, {body, frame}, {frame, body, Step::close}}) {
    Session session;
    Input input{opening};
    session.take(opening);
    for (const Record& step : script) {
      session.take(input.emplace_back(step));
      const Blob said = drain(session.socket);
      require(!said.empty(), "the seeds get past the handshake");
      session.take(input.emplace_back(Step::stream, said));
    }
    all.push_back(input);
  }
  const link::Handshake inquiry(Host().context(link::Handshake::nobody), {}, link::Handshake::nobody);
  all.push_back(
      {{Step::stranger,
        WireWriter().put<std::uint16_t>(inquiry.opening().size()).put_raw(inquiry.opening()).bytes()}});
  all.push_back({opening, frame, body, call_with(Errand::Kind::resume, 2, 46), all[0][2], Step::reset});
  all.push_back({opening, call_with(Errand::Kind::knock, 2, 0)});
  return all;
}

void run(const Input& input) {
  Session session;
  for (const Record& record : input) session.take(record);
}

}  // namespace weft::fuzz
