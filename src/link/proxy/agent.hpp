#pragma once

#include <list>
#include <map>
#include <unordered_map>

#include "base/function_ref.hpp"
#include "base/shared_memory.hpp"
#include "link/proxy/relay.hpp"

namespace weft::link::proxy {

/// The proxy's end of one proxy link. It has a set of the host's links to itself, made with that client's
/// name, key and attributes, and a thread to itself. So clients share nothing, and one that does not read
/// only leaves its own links unturned.
class Agent : Pinned {
 public:
  /// What the host's links are to be made with.
  struct Identity {
    EngineId self;
    Key key;
    std::uint32_t eager_credit;
  };
  using Maker = FunctionRef<Result<std::unique_ptr<Link>>(const Context&)>;

  /// The client has gone when it hangs up `socket`, or when `process`, unless negative, is readable.
  [[nodiscard]] static Result<std::unique_ptr<Agent>> open(const Identity& identity, int socket, int process);

  /// Add the fastest first. `tally` must outlive the agent.
  [[nodiscard]] Result<const Link*> add_link(Maker make, Tally& tally);

  // For the client's Grant, once there is a link.
  [[nodiscard]] const Fd& memory() const noexcept { return memory_; }
  [[nodiscard]] Capabilities capabilities() const noexcept;
  [[nodiscard]] Blob address() const;

  /// Returns when the client has gone, or with an error if it has broken the protocol. `on_connection` is
  /// called before the client hears of each.
  [[nodiscard]] Result<> run(std::function<void()> on_connection);

 private:
  struct Carrier final : Owner {
    Carrier(Agent& its_agent, Tally& its_tally) : agent(its_agent), tally(its_tally) {}

    Receiver* on_connection(EngineId remote, Connection& connection, bool we_dialled) override;
    void on_dial_failed(EngineId remote, Error cause) override;
    [[nodiscard]] std::optional<Key> key_of(EngineId remote) const override;

    Agent& agent;
    Tally& tally;
    std::unique_ptr<Link> link;
  };

  struct Dial {
    void note(const Error& cause);

    EngineId remote;
    std::optional<Key> key;
    Blob address;
    std::list<Carrier>::iterator carrier;
    Error failure{Errc::unreachable};
  };

  struct Verdict {
    bool is_welcome;
    std::optional<Key> key;
  };

  Agent(const Identity& identity, int socket, int process, Poller poller, Fd memory, Mapping mapping);

  bool step(bool is_full);
  bool turn_links(bool is_full);
  bool settle_relays();
  [[nodiscard]] bool is_congested() const noexcept;
  void sleep();
  bool doze(Duration limit, bool heeds_links);

  bool hear_client();
  bool hear(const Record& record, Bytes content);
  void start(Dial dial);
  void give_up(const Dial& dial);
  std::optional<Dial> take_dial(EngineId remote, const Carrier& carrier);
  Receiver* offer(EngineId remote, Connection& connection, bool we_dialled, Tally& tally);

  Identity identity_;
  int socket_;
  int process_;
  Poller poller_;
  Fd memory_;
  Mapping mapping_;
  Commons commons_;
  std::unordered_map<ConnectionId, Relay> relays_;
  std::deque<Dial> unstarted_;  // A link must not be dialled from a callback.
  std::multimap<EngineId, Dial> dials_;
  std::list<Carrier> carriers_;  // After all that their links use, so that they go first.
  std::function<void()> on_connection_;

  ConnectionId last_offered_ = 0;
  bool awaits_verdict_ = false;
  Verdict verdict_{};
  bool may_listen_ = true;
  bool is_listening_ = true;
  bool has_client_ = true;
  bool is_betrayed_ = false;
};

}  // namespace weft::link::proxy
