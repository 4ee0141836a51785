#include "link/proxy/proxy_link.hpp"

#include <fmt/core.h>
#include <sys/socket.h>

#include <algorithm>
#include <unordered_map>

#include "base/proxy_call.hpp"
#include "link/proxy/tube.hpp"

namespace weft::link {
namespace proxy {
namespace {

// Enough to keep the client, the proxy and the peer all copying, and few enough to stay in a cache.
constexpr std::size_t most_segments_out = 8;
constexpr int most_records_per_poll = 256;

class ProxyConnection final : public Connection {
 public:
  ProxyConnection(Tube& tube, ConnectionId id, const Capabilities& agreed)
      : Connection(agreed), tube_(tube), id_(id) {
    segments_.reserve(most_segments_out);
  }
  ~ProxyConnection() override { take_back(segments_.size()); }

  std::byte* reserve(std::size_t size) noexcept override { return start({Kind::frame}, size); }
  // The proxy gathers what it finds in the ring.
  void commit(Delivery /*delivery*/) noexcept override { tube_.commit(); }

  bool send_body(Bytes frame, Bytes body) noexcept override {
    // Peers that have stopped keep their segments, so half of the pool is only for connections that have
    // none.
    const std::size_t spared = segments_.empty() ? 0 : segment_count / 2;
    if (segments_.size() == most_segments_out || tube_.free_segments() <= spared) return false;
    const Segment segment = tube_.take_segment();
    std::byte* room =
        start({Kind::body, segment, id_, static_cast<std::uint32_t>(body.size())}, frame.size());
    if (room == nullptr) {
      tube_.return_segment(segment);
      return false;
    }
    copy_bytes(room, frame.data(), frame.size());
    copy_bytes(tube_.own(segment), body.data(), body.size());
    segments_.push_back(segment);
    tube_.commit();
    return true;
  }

  void close() noexcept override { tube_.put({.kind = Kind::close, .connection = id_}); }
  // The object stays until the proxy's answer, since until then its segments are in use.
  void drop() noexcept override {
    if (std::exchange(receiver, nullptr) != nullptr) tube_.put({.kind = Kind::drop, .connection = id_});
  }

  void on_credit(const Record& record) noexcept {
    credit_ += record.amount;
    take_back(std::min<std::size_t>(record.segment, segments_.size()));
  }

  Receiver* receiver = nullptr;

 private:
  std::byte* start(Record record, std::size_t size) noexcept {
    record.connection = id_;
    record.size = size;
    std::byte* room = footprint(size) <= credit_ ? tube_.reserve(record) : nullptr;
    if (room != nullptr) credit_ -= footprint(size);
    return room;
  }

  void take_back(std::size_t count) noexcept {
    for (const Segment segment : std::span(segments_).first(count)) tube_.return_segment(segment);
    segments_.erase(segments_.begin(), segments_.begin() + static_cast<std::ptrdiff_t>(count));
  }

  Tube& tube_;
  ConnectionId id_;
  std::size_t credit_ = window;
  std::vector<Segment> segments_;  // Oldest first.
};

class ProxyLink final : public Link, Watcher {
 public:
  ProxyLink(const Context& context, Grant grant)
      : context_(context),
        grant_(std::move(grant)),
        tube_(grant_.memory.at<Layout>(0)->to_proxy, grant_.memory.at<Layout>(0)->to_client, socket()) {}
  ~ProxyLink() override { hang_up(); }

  Result<> open() { return context_.poller.watch(socket(), *this); }

  [[nodiscard]] const Grant& grant() const noexcept { return grant_; }
  [[nodiscard]] std::string_view name() const noexcept override { return "proxy"; }
  [[nodiscard]] Capabilities capabilities() const noexcept override { return grant_.capabilities; }
  [[nodiscard]] Blob address() const override { return grant_.address; }

  [[nodiscard]] bool may_reach(Bytes address) const override {
    for (WireReader ours(grant_.address); !ours.at_end();) {
      const std::string link_name = ours.get_text();
      if (!ours.get_sized().empty() && !address_for(link_name, address).empty()) return true;
    }
    return false;
  }

  Result<> dial(EngineId remote, Bytes address) override {
    if (loss_) return fail(Errc::unreachable, loss_->message);
    const Blob errand = WireWriter().put(remote).put_sized(key_of(remote)).put_sized(address).take();
    if (errand.size() > longest_dial) return fail(Errc::unreachable, "its address is too long");
    tube_.put({Kind::dial}, errand);
    dialled_.push_back(remote);
    return {};
  }

  void stop_listening() noexcept override {
    if (std::exchange(is_listening_, false)) tube_.put({Kind::stop_listening});
  }

  bool poll() override {
    if (grant_.last_word) [[unlikely]]
      say_last_word();
    const bool has_drained = tube_.has_overflow() && tube_.drain();
    int heard = 0;
    bool makes_sense = true;
    for (std::optional<Tube::Entry> entry;
         makes_sense && heard < most_records_per_poll && (entry = tube_.peek()); ++heard) {
      makes_sense = hear(entry->record, entry->content);
      tube_.pop(*entry);
    }
    if (heard != 0) tube_.finish_reading();
    if (makes_sense && !tube_.is_garbled()) [[likely]]
      return has_drained || heard != 0;
    lose("has broken the protocol");
    return true;
  }

  void arm(bool wants_room) noexcept override {
    // The socket is always writable, so this makes the poller readable for what came just before.
    if (!loss_ && tube_.arm(wants_room) && !std::exchange(is_roused_, true))
      context_.poller.watch_writes(socket(), true);
  }
  void disarm() noexcept override { tube_.disarm(); }

 private:
  [[nodiscard]] int socket() const noexcept { return grant_.socket.get(); }

  [[nodiscard]] Blob key_of(EngineId remote) const {
    const std::optional<Key> key = context_.owner.key_of(remote);
    return key ? Blob(key->begin(), key->end()) : Blob();
  }

  // If it is lost the socket is broken, which the poller will tell.
  void say_last_word() {
    const Blob word = std::exchange(grant_.last_word, nullptr)();
    ::send(socket(), word.data(), word.size(), MSG_NOSIGNAL);
  }

  // Each of these returns false if the proxy has broken the protocol.
  bool hear(const Record& record, Bytes content) {
    if (record.kind == Kind::offer) return hear_offer(record.connection, WireReader(content));
    if (record.kind == Kind::dial_failed) {
      WireReader in(content);
      const auto remote = in.get<EngineId>();
      if (!strike_off(remote)) return false;
      context_.owner.on_dial_failed(remote, decode_error(in));
      return true;
    }

    const auto found = connections_.find(record.connection);
    if (found == connections_.end()) return false;
    Receiver* receiver = found->second.receiver;
    if (record.kind == Kind::frame) {
      if (content.size() > found->second.capabilities().max_frame) return false;
      if (receiver != nullptr) receiver->on_frame(content);
    } else if (record.kind == Kind::body) {
      return hear_body(found->second, record, content);
    } else if (record.kind == Kind::credit) {
      found->second.on_credit(record);
    } else if (WireReader in(content); record.kind == Kind::end) {
      found->second.receiver = nullptr;
      if (receiver != nullptr) receiver->on_end(decode_error(in));
      connections_.erase(found);
    } else {
      return false;
    }
    return true;
  }

  bool hear_body(const ProxyConnection& connection, const Record& record, Bytes content) {
    const bool is_attached = record.segment == no_segment && record.amount < content.size();
    const Bytes body = is_attached ? content.last(record.amount) : tube_.segment_of(record);
    if (body.empty()) return false;
    const Bytes frame = is_attached ? content.first(content.size() - body.size()) : content;
    const Capabilities& agreed = connection.capabilities();
    if (frame.size() > agreed.max_frame || body.size() > agreed.max_body) return false;
    std::byte* place =
        connection.receiver != nullptr ? connection.receiver->on_body(frame, body.size()) : nullptr;
    if (connection.receiver != nullptr) {
      if (place != nullptr) copy_bytes(place, body.data(), body.size());
      connection.receiver->on_body_landed();
    }
    if (!is_attached) tube_.put({Kind::release, record.segment});
    return true;
  }

  bool hear_offer(ConnectionId id, WireReader in) {
    const auto remote = in.get<EngineId>();
    const bool we_dialled = in.get<std::uint8_t>() != 0;
    const Result<Capabilities> agreed = decode_capabilities(in);
    if (!agreed || agreed->max_body > segment_size || connections_.contains(id)) return false;
    if (we_dialled && !strike_off(remote)) return false;

    ProxyConnection& connection = connections_.try_emplace(id, tube_, id, *agreed).first->second;
    if (we_dialled || is_listening_)
      connection.receiver = context_.owner.on_connection(remote, connection, we_dialled);
    const bool is_welcome = connection.receiver != nullptr;
    tube_.put({.kind = Kind::verdict, .connection = id, .amount = is_welcome ? 1U : 0U}, key_of(remote));
    if (!is_welcome) connections_.erase(id);
    return true;
  }

  bool strike_off(EngineId remote) noexcept {
    const auto found = std::ranges::find(dialled_, remote);
    if (found == dialled_.end()) return false;
    dialled_.erase(found);
    return true;
  }

  void on_ready(int fd) override {
    if (std::exchange(is_roused_, false)) context_.poller.watch_writes(fd, false);
    if (tube_.silence()) return;
    while (!loss_ && poll()) {
    }
    lose("has ended");
  }

  void lose(std::string_view fate) {
    if (loss_) return;
    loss_ = {Errc::peer_failed, fmt::format("the proxy at {} {}", grant_.path, fate)};
    set_unused(true);
    hang_up();
    for (auto& [id, connection] : connections_) {
      if (Receiver* receiver = std::exchange(connection.receiver, nullptr)) receiver->on_end(*loss_);
    }
    for (const EngineId remote : std::exchange(dialled_, {}))
      context_.owner.on_dial_failed(remote, {Errc::unreachable, loss_->message});
    context_.owner.on_link_lost(*loss_);
  }

  void hang_up() noexcept {
    context_.poller.forget(socket());
    ::shutdown(socket(), SHUT_RDWR);  // A forked child may hold it too.
  }

  Context context_;
  Grant grant_;
  Tube tube_;
  std::unordered_map<ConnectionId, ProxyConnection> connections_;
  std::vector<EngineId> dialled_;
  std::optional<Error> loss_;
  bool is_listening_ = true;
  bool is_roused_ = false;
};

}  // namespace

Bytes address_for(std::string_view link_name, Bytes addresses) {
  for (WireReader in(addresses); !in.at_end();) {
    const std::string name = in.get_text();
    const Bytes address = in.get_sized();
    if (name == link_name) return address;
  }
  return {};
}

const Grant& grant_of(const Link& link) noexcept { return static_cast<const ProxyLink&>(link).grant(); }

}  // namespace proxy

Result<std::unique_ptr<Link>> make_proxy_link(const Context& context, proxy::Grant grant) {
  if (grant.memory.size() < sizeof(proxy::Layout))
    return fail(Errc::bad_frame, "the proxy's shared memory is too small");
  auto link = std::make_unique<proxy::ProxyLink>(context, std::move(grant));
  if (Result<> opened = link->open(); !opened) return Failure(opened.error());
  return link;
}

}  // namespace weft::link
