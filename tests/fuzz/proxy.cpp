// The records in a proxy's shared memory. The first record's code says whether a client reads them or its
// agent in the daemon does.

#include <sys/socket.h>

#include "base/proxy_call.hpp"
#include "fuzz/harness/puppets.hpp"
#include "link/proxy/agent.hpp"
#include "link/proxy/proxy_link.hpp"

namespace weft::fuzz {
namespace {

namespace proxy = link::proxy;

enum class Step : std::uint8_t {
  record,
  raw,        ///< Bytes in the ring, which need not be a record.
  mark_read,  ///< Any position in the other direction.
  connect,    ///< A client dials. An agent gets a connection, with the next record ready as its verdict.
  frame,
  body,
  end,
  turn,
  count
};

constexpr link::Capabilities abilities{.max_frame = 500, .max_body = 5000, .loose_bodies = true};
constexpr link::EngineId peer{2};

Blob puppet_address() { return WireWriter().put_text("puppet").put_sized(Blob(1)).take(); }

// The faulty end. It notes what the other end writes, which makes the seeds.
class Scribe {
 public:
  Scribe(proxy::Lane& outgoing, proxy::Lane& incoming) : outgoing_(outgoing), incoming_(incoming) {}

  void take(const Record& record) {
    const Step step = record.as<Step>();
    if (step == Step::mark_read) incoming_.read = record.value<std::uint64_t>();
    if (step != Step::record && step != Step::raw) return;
    std::byte* place = &outgoing_.ring[outgoing_.written];
    copy_bytes(place, record.bytes.data(), record.bytes.size());
    if (step == Step::raw) {
      outgoing_.written += record.bytes.size();
      return;
    }
    auto header = record.value<proxy::Record>();
    header.size = std::max(record.bytes.size(), sizeof header) - sizeof header;
    store(place, header);
    outgoing_.written += proxy::footprint(header.size);
  }

  void note_answers(Input* answers) {
    for (; answers != nullptr && noted_ != incoming_.written;) {
      const auto header = load<proxy::Record>(&incoming_.ring[noted_]);
      answers->emplace_back(Step::record, Bytes(&incoming_.ring[noted_], sizeof header + header.size));
      noted_ += proxy::footprint(header.size);
    }
  }

 private:
  proxy::Lane& outgoing_;
  proxy::Lane& incoming_;
  std::uint64_t noted_ = 0;
};

using Steps = std::span<const Record>;

void play_to_client(Steps steps, Input* answers) {
  SocketPair sockets;
  Host host;
  Mapping memory = Mapping::of(create_shared_memory("fuzz", sizeof(proxy::Layout)).value()).value();
  Scribe scribe(memory.at<proxy::Layout>(0)->to_client, memory.at<proxy::Layout>(0)->to_proxy);
  const auto link =
      link::make_proxy_link(host.context(link::EngineId{1}),
                            {std::move(sockets.ours), std::move(memory), abilities, puppet_address()})
          .value();
  for (const Record& record : steps) {
    scribe.take(record);
    const Step step = record.as<Step>();
    if (step == Step::connect) std::ignore = link->dial(peer, puppet_address());
    for (Sink& sink : host.sinks) {
      if (step == Step::frame) sink.send(record.value<std::uint32_t>());
      if (step == Step::body) sink.send_body(record.value<std::uint16_t>());
      if (step == Step::end) sink.close();
    }
    if (!link->is_unused()) link->poll();
    scribe.note_answers(answers);
  }
}

void act_as_host(const Record& record, PuppetLink& link) {
  const Step step = record.as<Step>();
  if (step == Step::end && !link.dialled.empty()) {
    link.owner.on_dial_failed(link.dialled.front(), {Errc::unreachable, "nobody is there"});
    link.dialled.pop_front();
    return;
  }
  const Blob frame(link::aligned_header);
  for (PuppetConnection& connection : link.connections) {
    if (step == Step::frame) connection.hear(frame);
    if (step == Step::body) connection.hear_body(frame, record.value<std::uint16_t>());
    if (step == Step::end) connection.hang_up();
    if (step != Step::turn) continue;
    connection.land();
    connection.take_sent();
  }
}

// The agent has the thread, so the steps are taken from its link's poll.
void play_to_agent(Steps steps, Input* answers) {
  SocketPair sockets;
  // Each wait of the agent's takes one byte, and after the last it finds that its client has gone.
  pour(sockets.theirs, Blob(4));
  ::shutdown(sockets.theirs.get(), SHUT_WR);
  proxy::Tally tally{};
  const auto agent = proxy::Agent::open({link::EngineId{1}, {}, 1000}, sockets.ours.get(), -1).value();
  const Mapping memory = Mapping::of(agent->memory()).value();
  Scribe scribe(memory.at<proxy::Layout>(0)->to_proxy, memory.at<proxy::Layout>(0)->to_client);
  const auto next = [&]() -> const Record& { return std::exchange(steps, steps.subspan(1)).front(); };
  const auto take_step = [&](PuppetLink& link) {
    scribe.note_answers(answers);
    if (steps.empty()) return drain(sockets.ours).size() != 0;
    const Record& record = next();
    scribe.take(record);
    act_as_host(record, link);
    if (record.as<Step>() != Step::connect || steps.empty()) return true;
    scribe.take(next());
    const bool we_dialled = !link.dialled.empty();
    link.connect(we_dialled ? link.dialled.front() : peer, we_dialled);
    if (we_dialled) link.dialled.pop_front();
    return true;
  };
  const auto make = [&](const link::Context& context) -> Result<std::unique_ptr<link::Link>> {
    auto link = std::make_unique<PuppetLink>(context, abilities);
    link->on_poll = [&take_step, &self = *link] { return take_step(self); };
    return link;
  };
  std::ignore = agent->add_link(make, tally);
  std::ignore = agent->run([] {});
}

}  // namespace

// Each end is played what the other has answered so far.
std::vector<Input> seeds() {
  const Record frame(Step::frame, bytes_of(std::uint32_t{30}));
  const Record body(Step::body, bytes_of(std::uint16_t{100}));
  const Record yes(Step::record,
                   bytes_of(proxy::Record{.kind = proxy::Kind::verdict, .connection = 1, .amount = 1}));
  Input from_agent;
  play_to_agent(Input{Step::connect, yes, frame, body, Step::turn, Step::end, Step::turn}, &from_agent);
  require(from_agent.size() == 4, "the agent offers, relays twice and ends");
  const Input to_client{0,         from_agent[0], frame, body, from_agent[1], from_agent[2],
                        Step::end, Step::connect};
  Input from_client;
  play_to_client(Steps(to_client).subspan(1), &from_client);

  Input to_agent{1, Step::connect};
  to_agent.insert(to_agent.end(), from_client.begin(), from_client.begin() + 3);
  to_agent.insert(to_agent.end(), {frame, body, Step::turn, Step::turn});
  to_agent.insert(to_agent.end(), from_client.begin() + 3, from_client.end());
  to_agent.insert(to_agent.end(), {Step::turn, Step::end, Step::end, Step::turn});
  Input later;
  play_to_agent(Steps(to_agent).subspan(1), &later);
  Input to_client_in_full{0, Step::connect, later[0], frame, body};
  to_client_in_full.insert(to_client_in_full.end(), later.begin() + 1, later.end());
  return {to_client, to_agent, to_client_in_full, {1, from_client.back(), Step::turn, Step::connect, yes}};
}

void run(const Input& input) {
  (input.front().code % 2 == 0 ? play_to_client : play_to_agent)(Steps(input).subspan(1), nullptr);
}

}  // namespace weft::fuzz
