#include "link/shm/shm_link.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/unix_socket.hpp"
#include "link/greeter.hpp"
#include "link/shm/shm_connection.hpp"

namespace weft::link {
namespace shm {
namespace {

// Up to here, looking at every ring is cheaper than having doorbells rung.
constexpr std::size_t rings_always_polled = 2;
constexpr Duration ageing_period = std::chrono::milliseconds(5);

std::string socket_name(EngineId engine) {
  return fmt::format("weft/shm/{:016x}", static_cast<std::uint64_t>(engine));
}

// Equal for processes that can probably meet: same kernel, same network namespace. The handshake decides.
Result<Blob> neighbourhood(std::string_view pretend_host) {
  std::array<char, 36> boot{};
  const Fd file(::open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC));
  if (!file && (errno == EMFILE || errno == ENFILE || errno == ENOMEM))
    return fail_errno("reading the boot id");
  std::ignore = ::read(file.get(), boot.data(), boot.size());
  struct stat network{};
  ::stat("/proc/thread-self/ns/net", &network);
  return WireWriter().put(boot).put<std::uint64_t>(network.st_ino).put_text(pretend_host).take();
}

// In a crowd, each step of an offer may have to wait for the other side's turn on a core.
Capabilities capabilities_for(const Context& context) noexcept {
  return {.max_frame = Segment::max_frame,
          .eager_limit = static_cast<std::uint32_t>((context.is_crowded ? 512 : 128) * kib),
          .eager_credit = context.eager_credit,
          .direct_copy = true,
          .shares_memory = true};
}

Error out_of_rings() { return {Errc::no_memory, "too many peers on this host"}; }

class ShmLink final : public Link, Greeter::Host {
 public:
  ShmLink(const Context& context, Segment segment, Blob address)
      : commons_{.poller = context.poller, .segment = std::move(segment)},
        context_(context),
        address_(std::move(address)),
        greeter_(context, capabilities_for(context), *this) {}

  Result<> listen() {
    return listen_unix(socket_name(context_.self)).and_then([&](Fd fd) {
      return greeter_.listen(std::move(fd));
    });
  }

  [[nodiscard]] std::string_view name() const noexcept override { return "shm"; }
  [[nodiscard]] Capabilities capabilities() const noexcept override { return capabilities_for(context_); }
  [[nodiscard]] Blob address() const override { return address_; }
  [[nodiscard]] bool may_reach(Bytes address) const override { return std::ranges::equal(address, address_); }

  // What rules shared memory out is seen first, since a peer that has said yes takes a hang-up for a death.
  Result<> dial(EngineId remote, Bytes /*address*/) override {
    if (!has_ring_to_spare()) return Failure(out_of_rings());
    return connect_unix(socket_name(remote)).and_then([&](Fd fd) {
      return same_user_peer(fd.get()).and_then([&](pid_t) { return greeter_.call(std::move(fd), remote); });
    });
  }

  void stop_listening() noexcept override { greeter_.stop_listening(); }

  bool poll() override {
    std::atomic<std::uint32_t>& doorbell = commons_.segment.header().doorbell;
    if (doorbell.load(std::memory_order_relaxed) != 0) [[unlikely]]
      answer(doorbell);
    bool delivered = false;
    for (ShmConnection* connection : commons_.polled) delivered |= connection->poll();
    return delivered;
  }

  void attend(Instant now) override {
    if (commons_.has_ended_connections) {
      std::erase_if(commons_.polled, [](const auto* connection) { return connection->has_ended(); });
      std::erase_if(commons_.connections, [](const auto& connection) { return connection->is_disposable(); });
      commons_.has_ended_connections = std::ranges::any_of(commons_.connections, &ShmConnection::has_ended);
    }
    if (commons_.polled.size() > rings_always_polled && now >= next_ageing_) {
      next_ageing_ = now + ageing_period;
      std::erase_if(commons_.polled, [](auto* connection) { return !connection->age(); });
    }
  }

  void arm(bool wants_room) noexcept override {
    commons_.segment.header().sleep.store(wants_room ? Sleep::until_frames_or_room : Sleep::until_frames);
  }
  void disarm() noexcept override { commons_.segment.header().sleep.store(Sleep::awake); }

 private:
  // Each of our calls that is under way has a claim to one.
  [[nodiscard]] bool has_ring_to_spare() const noexcept {
    return commons_.segment.rings_left() > greeter_.own_calls();
  }

  [[gnu::noinline]] void answer(std::atomic<std::uint32_t>& doorbell) {
    doorbell.exchange(0);
    for (const auto& connection : commons_.connections) {
      if (connection->rouse()) commons_.polled.push_back(connection.get());
    }
  }

  void on_greeted(Greeter::Greeted greeted) override {
    const int socket = greeted.socket.get();
    const Result<pid_t> peer = same_user_peer(socket);
    if (!peer || !has_ring_to_spare()) {
      const Error cause = peer ? out_of_rings() : peer.error();
      return greeted.we_dialled ? on_greeting_failed(greeted.remote, cause)
                                : Greeter::refuse(greeted, cause.message);
    }
    const RingPlace ring = commons_.segment.take_ring();
    auto connection = std::make_unique<ShmConnection>(commons_, greeted.agreed, std::move(greeted.socket),
                                                      *peer, ring, greeted.we_dialled);
    if (Receiver* receiver = greeter_.introduce(greeted, socket, *connection)) {
      commons_.connections.emplace_back(std::move(connection))->open(*receiver);
    }
  }

  void on_greeting_failed(EngineId dialled, Error cause) override {
    context_.owner.on_dial_failed(dialled, std::move(cause));
  }

  Commons commons_;
  Context context_;
  Blob address_;
  Greeter greeter_;
  Instant next_ageing_;
};

}  // namespace
}  // namespace shm

Result<std::unique_ptr<Link>> make_shm_link(const Context& context, std::string_view pretend_host) {
  auto segment = shm::Segment::create();
  if (!segment) return Failure(segment.error());
  auto address = shm::neighbourhood(pretend_host);
  if (!address) return Failure(address.error());
  auto link = std::make_unique<shm::ShmLink>(context, std::move(*segment), std::move(*address));
  if (auto listening = link->listen(); !listening) return Failure(listening.error());
  return link;
}

}  // namespace weft::link
