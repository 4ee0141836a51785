// What a job's processes hear from other hosts, beside the reports in launcher.cpp. The first record's code
// says which part of a process listens.

#include <fmt/core.h>
#include <poll.h>
#include <sys/socket.h>

#include "base/hex.hpp"
#include "bootstrap/foreign/foreign_job.hpp"
#include "bootstrap/foreign/lookout.hpp"
#include "fuzz/harness/puppets.hpp"
#include "joining/joining.hpp"
#include "launch/hosts/fleet.hpp"

namespace weft::fuzz {
namespace {

using namespace bootstrap;
using launch::Stream;
using Steps = std::span<const Record>;

enum class Part : std::uint8_t {
  gate,       ///< Each record is bytes from the visitor that its code names.
  caller,     ///< Each is bytes from the gate.
  heir,       ///< A rank that becomes the grapevine's root. It gets its parent's card, and then messages.
  twig,       ///< The same for a rank further down.
  exchange,   ///< Each is a rank's part, as a foreign launcher hands it back.
  tunnel,     ///< Each is a message.
  fleet,      ///< Each is a message from an agent.
  join_card,  ///< Each is another rank's card.
  count
};

constexpr Key key{std::byte{7}};
constexpr Duration patience = std::chrono::seconds(15);
constexpr std::size_t reply_size = sizeof(Nonce) + sizeof(Proof);

Record record_of(const Message& message) {
  return {0, WireWriter().put(message.topic).put_raw(*message.body).bytes()};
}

Message message_in(const Record& record) {
  const Bytes body = Bytes(record.bytes).subspan(std::min(record.bytes.size(), sizeof(Topic)));
  return {record.value<Topic>(), std::make_shared<const Blob>(body.begin(), body.end())};
}

net::Endpoint loopback(std::uint16_t port) { return {{127, 0, 0, 1}, 4, port}; }

// A close in good order would keep a port for a minute, and the fuzzer would use them all up.
Fd resetting(Fd socket) {
  const linger at_once{.l_onoff = 1, .l_linger = 0};
  ::setsockopt(socket.get(), SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
  return socket;
}

void settle(Poller& poller) {
  for (int turn = 0; turn < 20 && poller.dispatch(); ++turn) {
  }
}

// For what must come. libFuzzer's time limit reports it if it does not.
void turn_until(Poller& poller, FunctionRef<bool()> has_come) {
  for (settle(poller); !has_come(); settle(poller)) {
    pollfd events{.fd = poller.fd(), .events = POLLIN};
    ::poll(&events, 1, 1);
  }
}

// The fuzzer's end of a connection to or from a gate.
struct Talk {
  void say(Poller& poller, Bytes bytes) {
    said.insert(said.end(), bytes.begin(), bytes.end());
    pour(socket, bytes);
    settle(poller);
  }

  Bytes hear(Poller& poller, std::size_t size) {
    turn_until(poller, [&] {
      std::ranges::copy(drain(socket), std::back_inserter(heard));
      return heard.size() >= size;
    });
    return Bytes(heard).first(size);
  }

  Fd socket;
  Blob said;
  Blob heard;
};

enum class Prover : std::uint8_t { gate, caller };

bool proves(Prover prover, Bytes knock, Bytes nonce, Bytes proof) {
  return std::ranges::equal(proof,
                            prove(key, WireWriter().put(prover).put_raw(knock).put_raw(nonce).bytes()));
}

struct VisitedGate : Pinned {
  VisitedGate() {
    const std::uint16_t port = gate.open({}, 1).value().front().port;
    const OwnCall own;
    for (Talk& visitor : visitors) visitor.socket = resetting(net::start_connecting(loopback(port)).value());
  }

  void play(Steps steps) {
    for (const Record& record : steps) visitors[record.code % visitors.size()].say(poller, record.bytes);
    gate.on_tick(patience);
    const std::vector<Knock> so_far = admitted;  // Waiting for a reply may admit more.
    const auto has_proved = [&](Talk& visitor) {
      const Bytes said = visitor.said;
      if (said.size() < sizeof(Knock) + sizeof(Proof)) return false;
      const auto has_its_knock = [&](const Knock& knock) {
        return std::ranges::equal(bytes_of(knock), said.first(sizeof knock));
      };
      return std::ranges::any_of(so_far, has_its_knock) &&
             proves(Prover::caller, said.first(sizeof(Knock)), visitor.hear(poller, sizeof(Nonce)),
                    said.subspan(sizeof(Knock), sizeof(Proof)));
    };
    require(std::ssize(so_far) <= std::ranges::count_if(visitors, has_proved),
            "nobody is admitted without the right proof");
  }

  Poller poller = Poller::open().value();
  std::vector<Knock> admitted;
  Gate gate{poller, key, [this](const Knock& knock, Fd socket) {
              admitted.push_back(knock);
              reset_connection(socket);
            }};
  std::array<Talk, 2> visitors;
};

struct AnsweredCaller : Pinned {
  AnsweredCaller() {
    {
      const OwnCall own;
      caller.try_again();
    }
    turn_until(poller, [&] {
      gate.socket = resetting(Fd(::accept4(listener.get(), nullptr, nullptr, SOCK_NONBLOCK)));
      return static_cast<bool>(gate.socket);
    });
    gate.hear(poller, sizeof(Knock));
  }

  void play(Steps steps) {
    for (const Record& record : steps) gate.say(poller, record.bytes);
    const Bytes reply = gate.said;
    const bool has_proved = reply.size() >= reply_size &&
                            proves(Prover::gate, gate.hear(poller, sizeof(Knock)), reply.first(sizeof(Nonce)),
                                   reply.subspan(sizeof(Nonce), sizeof(Proof)));
    if (has_proved) return turn_until(poller, [&] { return static_cast<bool>(through); });
    require(!through && drain(gate.socket).empty(), "a caller proves nothing to a gate that has not");
  }

  Poller poller = Poller::open().value();
  net::Endpoint endpoint = loopback(0);
  Fd listener = net::listen_on(endpoint).value();
  Fd through;
  Caller caller{poller, key, 1, {endpoint}, patience, [this](Fd socket) { through = std::move(socket); }};
  Talk gate;
};

// Holds the key, and has a line through a gate that `poller` serves.
class Insider : Pinned {
 public:
  Insider(Poller& poller, std::uint16_t port, int number)
      : line(poller, patience, [this](const Message& /*message*/) { has_heard = true; }, [] {}) {
    Caller caller(poller, key, number, {loopback(port)}, patience,
                  [this](Fd socket) { line.attach(resetting(std::move(socket))); });
    {
      const OwnCall own;
      caller.try_again();
    }
    turn_until(poller, [&] { return line.is_attached(); });
  }

  Line line;
  bool has_heard = false;
};

struct PuppetJob final : Job {
  explicit PuppetJob(const Place& place) : own_place(place) {}

  [[nodiscard]] const Place& place() const noexcept override { return own_place; }
  Result<std::vector<Blob>> exchange(Bytes ours) override {
    cards.emplace(cards.begin(), ours.begin(), ours.end());
    return cards;
  }
  void answer_with(const Painter& given) override { painter = given; }
  Result<> watch_deaths(Poller& /*poller*/, const std::function<void(int rank)>& given) override {
    on_death = given;
    return {};
  }
  std::atomic<std::uint32_t>& track_calls(std::string_view /*names*/) override { return call; }
  void leave() noexcept override {}
  [[noreturn]] void end_job(const Abort& /*cause*/) noexcept override { std::abort(); }

  Place own_place;
  std::vector<Blob> cards;
  Painter painter;
  std::function<void(int rank)> on_death;
  std::atomic<std::uint32_t> call = 0;
};

// The rank has one branch, which says that their parent has left. So no card has to lead anywhere.
void play_to_grapevine(int rank, Steps steps) {
  if (steps.empty()) return;
  const int branch = (rank * Grapevine::fan_out) + 1;
  const int parent = (rank - 1) / Grapevine::fan_out;
  PuppetJob job({.rank = rank, .size = branch + 1, .key = key});
  std::optional<Lookout> lookout;
  Grapevine grapevine(job.place(), {}, Poller::open().value(), [&](const Message& message) {
    if (lookout) lookout->hear(message);
  });
  std::vector<net::Endpoint> endpoints;
  require(unpack(grapevine.open().value(), endpoints), "a rank's own card can be read");
  Insider insider(grapevine.poller(), endpoints.front().port, branch);
  insider.line.tell(Topic::left, std::vector{parent});
  std::vector<Blob> cards(job.place().size);
  cards[parent] = steps.front().bytes;
  require(grapevine.connect(std::move(cards)).has_value(), "a parent that has left is not waited for");

  lookout.emplace(job, grapevine, [rank](Depth /*depth*/) { return Portrait{rank}; }, false);
  std::vector<bool> has_died(job.place().size);
  for (const Record& record : steps.subspan(1)) {
    insider.line.post(message_in(record));
    for (const int dead : grapevine.attend()) {
      require(dead >= 0 && dead <= branch && dead != rank && !has_died[dead], "only others die, and once");
      has_died[dead] = true;
    }
    lookout->take_over_if_root();
  }
  lookout.reset();
  insider.line.hang_up();
}

// A process joins a foreign launcher only once, so all inputs share this job.
class PmiRank {
 public:
  PmiRank() {
    std::array<int, 2> ends{};
    ::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0, ends.data());
    ours_ = Fd(ends[0]);
    launcher_ = Fd(ends[1]);
    for (const char* command : {"response_to_init", "maxes vallen_max=700", "appnum", "my_kvsname"})
      reply(command);
    hand_back(key);
    const std::string socket = fmt::format("PMI_FD={}", ours_.get());
    const std::array<const char*, 4> environment{socket.c_str(), "PMI_RANK=0", "PMI_SIZE=1"};
    job_ = join_foreign_launcher(environment.data()).value();
  }

  void exchange(Bytes part) {
    hand_back(part);
    const Result<std::vector<Blob>> parts = job_->exchange({});
    require(parts ? parts->size() == 1 && parts->front().size() + 8 <= part.size()
                  : parts.error().code == Errc::bad_frame,
            "a part is whole, or is refused as garbled");
    drain(launcher_);
  }

 private:
  // In packets, so that each line is read alone.
  void reply(std::string_view command) const {
    const std::string line = fmt::format("cmd={}\n", command);
    for (std::size_t sent = 0; sent < line.size(); sent += kib)
      pour(launcher_, std::as_bytes(std::span(std::string_view(line).substr(sent, kib))));
  }

  void hand_back(Bytes part) const {
    reply("put_result");
    reply("barrier_out");
    reply(fmt::format("get_result value={}.", to_hex(part)));
  }

  Fd ours_;
  Fd launcher_;
  std::unique_ptr<Job> job_;
};

void play_to_foreign_job(Steps steps) {
  static PmiRank rank;
  for (const Record& record : steps) rank.exchange(record.bytes);
}

struct Transcript final : Mailbox {
  void post(const Message& message) override { records.push_back(record_of(message)); }

  Input records;
};

// It sends the stream `sent`, and receives the others. Returns what it tells the other end.
Input play_to_tunnel(Stream sent, Steps steps) {
  Poller poller = Poller::open().value();
  Transcript other_end;
  launch::Tunnel tunnel(poller, other_end);
  std::array<SocketPair, 3> pipes;
  for (const Stream stream : {Stream::input, Stream::output, Stream::error}) {
    SocketPair& pipe = pipes[static_cast<std::size_t>(stream)];
    if (stream == sent) pour(pipe.theirs, bytes_of('a'));
    stream == sent ? tunnel.send_from(stream, std::move(pipe.ours))
                   : tunnel.receive_into(stream, std::move(pipe.ours));
  }
  poller.dispatch();
  for (const Record& record : steps) {
    tunnel.hear(message_in(record));
    poller.dispatch();
  }
  ::shutdown(pipes[static_cast<std::size_t>(sent)].theirs.get(), SHUT_WR);
  poller.dispatch();
  tunnel.cut();
  for (const SocketPair& pipe : pipes) drain(pipe.theirs);
  settle(poller);
  require(tunnel.has_received_all(), "a tunnel that is cut comes to an end");
  return std::move(other_end.records);
}

constexpr int agent = launch::Fleet::fan_out + 1;

// No file can have the remote shell's path, so nothing is ever started. The hosts that the launcher invites
// itself are thus lost at once. The two after them are still awaited, and the first of those calls.
void play_to_fleet(Steps steps) {
  launch::Layout layout{.own_host = 0};
  for (int host = 0; host <= agent + 1; ++host) {
    layout.shares.push_back({"host", {host}});
    layout.host_of.push_back(host);
  }
  launch::Request request{.programs = {{{"a.out"}, agent + 2}}};
  request.rsh = "/dev/null/rsh";
  net::Endpoint free = loopback(0);
  std::ignore = net::listen_on(free).value();
  Settings settings;
  settings.ports = {free.port, free.port};
  const launch::Output::Style style{.is_one_file = true};

  Poller poller = Poller::open().value();
  Transcript all_hosts;
  launch::Director director(layout, true, all_hosts, real_clock());
  director.pass_answers_to([](std::uint32_t /*serial*/, const Portraits& /*answers*/) {});
  launch::Output output(style);
  launch::Fleet fleet({request, layout, settings, style, key, "/"}, poller, director);
  if (!fleet.open(output, {})) return;  // Another process has taken the port.
  Insider insider(poller, free.port, agent);
  turn_until(poller, [&] { return insider.has_heard; });
  for (const Record& record : steps) {
    insider.line.post(message_in(record));
    poller.dispatch();
    fleet.on_tick();
  }
}

// Returns the card that the rank has shown the others.
Blob play_to_joiner(link::EngineId id, Steps steps) {
  const auto make = [](const link::Context& context) -> Result<std::unique_ptr<link::Link>> {
    return std::make_unique<PuppetLink>(context, link::Capabilities{.max_frame = 16 * kib});
  };
  const auto engine = fabric::Engine::create({.links = {{"puppet", make}}, .id = id}).value();
  PuppetJob job({.size = static_cast<int>(steps.size()) + 1});
  for (const Record& record : steps) job.cards.push_back(record.bytes);
  const Result<std::vector<Blob>> greetings = joining::meet(job, *engine, "MPI", bytes_of('!'));
  if (!greetings) return job.cards.front();
  for (const Blob& card : job.cards) {
    WireReader in(card);
    for (int field = 0; field < 3; ++field) std::ignore = in.get_sized();
    require(in.ok(), "a card that is cut short is refused");
  }
  const fabric::Entry entry = engine->enter();
  for (int rank = 1; rank < job.place().size; ++rank) job.on_death(rank);
  std::ignore = job.painter(Depth::full);
  return job.cards.front();
}

// Each end is played what the other has said so far, with the nonces that it had before.
std::vector<Input> seeds_of_the_gate() {
  const auto afresh = []<class End>(std::in_place_type_t<End>, const Input& steps) {
    rewind_randomness();
    auto end = std::make_unique<End>();
    end->play(steps);
    return end;
  };
  const auto gate = std::in_place_type<VisitedGate>;
  const auto caller = std::in_place_type<AnsweredCaller>;
  const Record knock(0, afresh(caller, {})->gate.heard);
  const auto knocked = afresh(gate, {knock});
  const Record reply(0, knocked->visitors[0].hear(knocked->poller, reply_size));
  const auto answered = afresh(caller, {reply});
  const Record proof(
      0, answered->gate.hear(answered->poller, sizeof(Knock) + sizeof(Proof)).last(sizeof(Proof)));
  const auto proved = afresh(gate, {knock, proof});
  turn_until(proved->poller, [&] { return !proved->admitted.empty(); });
  return {{Part::gate, knock, proof},
          {Part::gate, knock, {1, knock.bytes}, {1, proof.bytes}, proof},
          {Part::caller, reply}};
}

Input with(Part part, Input steps) {
  steps.insert(steps.begin(), part);
  return steps;
}

}  // namespace

std::vector<Input> seeds() {
  std::vector<Input> all = seeds_of_the_gate();
  const Blob card = pack(std::vector{loopback(1), net::parse_ip("::1").value()});
  const Input gossip{{0, card},
                     record_of(Message::of(Topic::question, Question{1})),
                     record_of(Message::of(Topic::answer, std::uint32_t{1}, Portraits{{2}})),
                     record_of(Message::of(Topic::died, 2)),
                     record_of(Message::of(Topic::left, std::vector{3, 4})),
                     record_of(Message::of(Topic::question, Question{2, 65, Depth::full}))};
  Input streams = play_to_tunnel(Stream::output, {});
  std::ranges::copy(play_to_tunnel(Stream::error, play_to_tunnel(Stream::input, {})),
                    std::back_inserter(streams));
  Input reports{record_of(Message::of(Topic::ready)), streams.front()};
  for (const bool has_failed : {false, true})
    reports.push_back(record_of(Message::of(Topic::shell_ended, agent + 1, has_failed, std::string("ssh"))));
  all.insert(all.end(), {with(Part::heir, gossip),
                         with(Part::twig, gossip),
                         {Part::exchange, {0, pack(card, Blob(4))}},
                         with(Part::tunnel, streams),
                         with(Part::fleet, reports),
                         {Part::join_card,
                          {0, play_to_joiner(link::EngineId{2}, {})},
                          {0, play_to_joiner(link::EngineId{3}, {})}}});
  return all;
}

void run(const Input& input) {
  const Steps steps = Steps(input).subspan(1);
  switch (input.front().as<Part>()) {
    case Part::gate:
      return VisitedGate().play(steps);
    case Part::caller:
      return AnsweredCaller().play(steps);
    case Part::heir:
      return play_to_grapevine(1, steps);
    case Part::twig:
      return play_to_grapevine(Grapevine::fan_out + 1, steps);
    case Part::exchange:
      return play_to_foreign_job(steps);
    case Part::tunnel:
      play_to_tunnel(Stream::input, steps);
      return;
    case Part::fleet:
      return play_to_fleet(steps);
    default:
      play_to_joiner(link::EngineId{1}, steps);
  }
}

}  // namespace weft::fuzz
