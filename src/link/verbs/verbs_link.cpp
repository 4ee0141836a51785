#include "link/verbs/verbs_link.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "base/alarm.hpp"
#include "link/verbs/session.hpp"

namespace weft::link {
namespace verbs {
namespace {

// Each hub has this many times the seats of the one before, so a small job locks little and a large one polls
// few.
constexpr std::uint32_t hub_growth = 8;
constexpr std::uint32_t most_seats = 4096;

class VerbsLink final : public Link, Commons, Owner, Watcher {
 public:
  VerbsLink(const Context& context, std::unique_ptr<Adapter> opened)
      : poller_(context.poller), adapter_(std::move(opened)) {
    adapter = adapter_.get();
    owner = &context.owner;
    ours = adapter->capabilities(context.eager_credit);
    ours.max_body = std::min(ours.max_body, context.max_body);
    adapter->memory.count_on(context.lasting_memory);
    set_unused(true);
  }

  ~VerbsLink() override {
    for (const int fd : watched_) poller_.forget(fd);
  }

  Result<> open(const Context& context,
                const std::function<Result<std::unique_ptr<Link>>(const Context&)>& make_side) {
    const Calls& calls = adapter->calls();
    channel_ = own(calls.create_comp_channel(adapter->port.context.get()), calls.destroy_comp_channel);
    if (!channel_) return fail_call("making a completion channel");
    if (Result<> opened = alarm_.open(); !opened) return opened;
    for (const int fd : {channel_->fd, adapter->port.context->async_fd}) {
      make_non_blocking(fd);
      if (Result<> watched = poller_.watch(fd, *this); !watched) return watched;
      watched_.push_back(fd);
    }
    if (adapter->is_iwarp()) {
      iwarp = &iwarp_.emplace(*adapter, poller_);
      if (Result<> listening = iwarp->listen(); !listening) return listening;
    }
    return make_side({*this, poller_, context.self, context.key, context.eager_credit})
        .map([&](std::unique_ptr<Link> side) { side_ = std::move(side); });
  }

  [[nodiscard]] const Adapter& its_adapter() const noexcept { return *adapter; }

  [[nodiscard]] std::string_view name() const noexcept override { return "verbs"; }
  [[nodiscard]] Capabilities capabilities() const noexcept override { return ours; }
  [[nodiscard]] Blob address() const override {
    return WireWriter().put(adapter->port.transport).put_sized(side_->address()).take();
  }
  [[nodiscard]] bool may_reach(Bytes address) const override {
    WireReader in(address);
    std::ignore = in.get<Transport>();
    return side_->may_reach(in.get_sized());
  }

  Result<> dial(EngineId remote, Bytes address) override {
    WireReader in(address);
    const Port& port = adapter->port;
    if (const auto theirs = in.get<Transport>(); theirs != port.transport) {
      const Error cause{Errc::unreachable,
                        fmt::format("{} is {}, and the peer's port is {} (see WEFT_DEVICES)", port.name(),
                                    name_of(port.transport), name_of(theirs))};
      note_fallback(cause);
      return Failure(cause);
    }
    return side_->dial(remote, in.get_sized());
  }

  void stop_listening() noexcept override { side_->stop_listening(); }

  std::uint64_t register_memory(MutableBytes memory, bool is_writable) override {
    return ours.native_put ? adapter->directory->add(memory, is_writable) : 0;
  }
  void deregister_memory(std::uint64_t key) noexcept override { adapter->directory->remove(key); }

  bool poll() override {
    bool active = std::exchange(had_news_, false);
    for (const auto& hub : hubs_) active |= hub->poll();
    // By index, since a callback may add to the list.
    for (std::size_t next = 0; next < unsettled.size();) {
      Session& session = *unsettled[next++];
      session.leave_unsettled();
      active |= session.settle();
    }
    unsettled.clear();
    return active;
  }

  void flush() noexcept override {
    for (std::size_t next = 0; next < unsettled.size();) unsettled[next++]->flush();
  }

  // The side link is never spun on: it stays armed, and the poller brings its news.
  void attend(Instant now) override {
    side_->attend(now);
    if (!side_->is_unused()) {
      had_news_ |= side_->poll();  // It may have dispatched the poller.
      side_->arm(true);
    }
    adapter->memory.forget_stale();
    if (std::exchange(has_ended_sessions, false)) {
      std::erase_if(unsettled, [](const Session* session) { return session->has_ended(); });
      std::erase_if(sessions_, [](const auto& session) { return session->has_ended(); });
      has_ended_sessions = false;  // Destroying one says so again.
    }
  }

  void arm(bool /*wants_room*/) noexcept override {
    for (const auto& hub : hubs_) hub->arm();
    side_->arm(true);
  }

 private:
  Receiver* on_connection(EngineId remote, Connection& side, bool we_dialled) override {
    set_unused(false);
    return sessions_
        .emplace_back(std::make_unique<Session>(static_cast<Commons&>(*this), remote, side, we_dialled))
        .get();
  }
  void on_dial_failed(EngineId remote, Error cause) override {
    owner->on_dial_failed(remote, std::move(cause));
  }
  [[nodiscard]] std::optional<Key> key_of(EngineId remote) const override { return owner->key_of(remote); }

  Result<Hub*> hub_with_seat() override {
    for (const auto& hub : hubs_) {
      if (hub->has_seat()) return hub.get();
    }
    Result<std::unique_ptr<Hub>> hub = Hub::open(*adapter, channel_.get(), next_seats_);
    if (!hub) {
      adapter->memory.forget_all();
      hub = Hub::open(*adapter, channel_.get(), 1);
    }
    if (!hub) return Failure(hub.error());
    next_seats_ = std::min(next_seats_ * hub_growth, most_seats);
    return hubs_.emplace_back(std::move(*hub)).get();
  }

  void wake_at(Instant time) noexcept override { alarm_.ring_by(time); }

  void note_fallback(const Error& cause) override {
    if (!std::exchange(has_warned_, true))
      adapter->options.log.warning("verbs does not reach a peer: " + cause.message);
  }

  void on_ready(int fd) override {
    const Calls& calls = adapter->calls();
    if (fd == channel_->fd) {
      ibv_cq* queue = nullptr;
      for (void* hub = nullptr; calls.get_cq_event(channel_.get(), &queue, &hub) == 0;) {
        calls.ack_cq_events(queue, 1);
        static_cast<Hub*>(hub)->note_event();
      }
    } else {
      // Whatever harms a pair also fails a request on it, at one end or the other.
      for (ibv_async_event event{}; calls.get_async_event(adapter->port.context.get(), &event) == 0;)
        calls.ack_async_event(&event);
    }
  }

  Poller& poller_;
  std::unique_ptr<Adapter> adapter_;
  Owned<ibv_comp_channel> channel_;
  std::vector<std::unique_ptr<Hub>> hubs_;
  std::uint32_t next_seats_ = 4;
  std::optional<IwarpManager> iwarp_;
  std::unique_ptr<Link> side_;
  std::vector<std::unique_ptr<Session>> sessions_;  // After all that they use, so that they go first.
  Alarm alarm_{poller_, [this] {
                 for (const auto& session : sessions_) session->settle_soon();
               }};
  std::vector<int> watched_;
  bool had_news_ = false;
  bool has_warned_ = false;
};

}  // namespace

std::string details_of(const Link& link) {
  return static_cast<const VerbsLink&>(link).its_adapter().describe();
}

Options options_in_effect(const Link& link) {
  const Adapter& adapter = static_cast<const VerbsLink&>(link).its_adapter();
  Options options = adapter.options;
  options.settings.devices = {{adapter.port.context->device->name, adapter.port.number}};
  options.settings.mtu = adapter.limits.mtu;
  options.settings.gid_index = adapter.gid.gid_index;
  options.most_inline = adapter.sizes.inline_size;
  options.most_send_depth = adapter.sizes.send_depth;
  options.most_receive_depth = adapter.sizes.largest_window;
  options.most_read_depth = adapter.limits.read_depth;
  return options;
}

const Counters& counters_of(const Link& link) noexcept {
  return static_cast<const VerbsLink&>(link).its_adapter().counters;
}

}  // namespace verbs

Result<std::unique_ptr<Link>> make_verbs_link(
    const Context& context, const verbs::Options& options,
    const std::function<Result<std::unique_ptr<Link>>(const Context&)>& make_side_link) {
  Result<std::unique_ptr<verbs::Adapter>> adapter = verbs::Adapter::open(options);
  if (!adapter) return Failure(adapter.error());
  auto link = std::make_unique<verbs::VerbsLink>(context, std::move(*adapter));
  if (Result<> opened = link->open(context, make_side_link); !opened) return Failure(opened.error());
  return link;
}

}  // namespace weft::link
