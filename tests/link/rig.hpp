#pragma once

#include <optional>

#include "base/function_ref.hpp"
#include "link/verbs/verbs_link.hpp"
#include "sim/message.hpp"
#include "sim/network.hpp"

namespace weft::link {
namespace proxy {
class Host;
}

/// One end of a connection, which keeps all that it is given.
struct Side final : Receiver {
  /// False if the link is full.
  bool try_send(Bytes frame, Delivery delivery = Delivery::now) const;

  void on_frame(Bytes frame) override;
  std::byte* on_body(Bytes frame, std::size_t size) override;
  void on_body_landed() override;
  void on_native_done(Errc outcome) override;
  void on_memory(std::uint64_t name, Fd shared) override;
  void on_end(Error cause) override;

  Connection* connection = nullptr;
  EngineId remote{};
  bool we_dialled = false;
  std::vector<Blob> heard;  ///< A body comes right after its frame.
  std::map<std::uint64_t, Fd> memory;
  std::vector<Errc> native_outcomes;
  std::optional<Error> end;
  std::function<void()> after_frame;
  std::optional<Blob> landing;
  bool skips_bodies = false;
};

/// A link and its owner.
struct Station final : Owner {
  Receiver* on_connection(EngineId remote, Connection& connection, bool we_dialled) override;
  void on_dial_failed(EngineId remote, Error cause) override;
  void on_link_lost(const Error& cause) override { loss = cause; }

  /// A dial that fails at once is noted like one that fails later.
  void dial(EngineId remote, Bytes address);
  void dial(const Station& other) { dial(other.id, other.link->address()); }
  void turn();
  /// Whether a thread that slept on the poller would be woken.
  [[nodiscard]] bool is_woken_within(Duration limit) const;

  EngineId id{};
  Poller poller = Poller::open().value();
  bool is_welcoming = true;
  bool is_stopped = false;  ///< The rig does not turn it.
  std::deque<Side> sides;
  std::vector<Error> failed_dials;
  std::optional<Error> loss;
  std::unique_ptr<Link> link;
};

/// Links of one kind ("self", "shm", "tcp4", "tcp6", "sim", or see verbs/kinds.hpp and proxy/host.hpp),
/// turned by the test's own thread.
class Rig : Pinned {
 public:
  explicit Rig(std::string kind, Duration host_timeout = std::chrono::seconds(15))
      : kind_(std::move(kind)), host_timeout_(host_timeout) {}

  Station& add(const Key& key = {}, std::uint32_t credit = 1000);
  /// A station of another kind.
  Station& add_made_by(FunctionRef<Result<std::unique_ptr<Link>>(const Context&)> make);

  /// Turns the stations until `done`, and throws if that takes many seconds.
  void until(FunctionRef<bool()> done);
  /// Turns them for long enough that anything under way has arrived.
  void idle();

  /// Returns the dialler's side and the listener's, once both can send. A station may dial itself.
  std::pair<Side*, Side*> connect(Station& dialler, Station& listener);
  /// Waits for room.
  void send(const Side& from, Bytes frame, Delivery delivery = Delivery::now);
  /// Sends payloads of `size` bytes, seeded from `first` up, until the link is full. Returns the next seed.
  static std::size_t fill(const Side& from, std::size_t size, std::size_t first = 0);
  /// The same, until the kernel's buffers are full too. The other station must be stopped.
  std::size_t fill_to_the_brim(const Side& from, std::size_t size);

  verbs::Options verbs_options;  ///< For the stations that are added next.

 private:
  void turn();

  std::string kind_;
  Duration host_timeout_;
  sim::Network network_{1};
  std::shared_ptr<proxy::Host> proxy_;
  std::deque<Station> stations_;
};

/// Whether `side` heard just what Rig::fill() sent.
[[nodiscard]] bool heard_the_filling(const Side& side, std::size_t count, std::size_t size);

}  // namespace weft::link
