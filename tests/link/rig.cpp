#include "link/rig.hpp"

#include <gtest/gtest.h>
#include <poll.h>
#include <unistd.h>

#include "link/proxy/host.hpp"
#include "link/self/self_link.hpp"
#include "link/shm/shm_link.hpp"
#include "link/tcp/tcp_link.hpp"
#include "link/verbs/kinds.hpp"
#include "support/slowdown.hpp"

namespace weft::link {

using namespace std::chrono_literals;

namespace {

std::unique_ptr<Link> tcp_link_at(const std::string& ip, const Context& context, Duration host_timeout) {
  net::Endpoint endpoint = net::parse_ip(ip).value();
  Fd listener = net::listen_on(endpoint).value();
  return make_tcp_link_at(context, {std::move(listener), endpoint, {}, true}, {.host_timeout = host_timeout})
      .value();
}

}  // namespace

bool Side::try_send(Bytes frame, Delivery delivery) const {
  std::byte* room = connection->reserve(frame.size());
  if (room == nullptr) return false;
  copy_bytes(room, frame.data(), frame.size());
  connection->commit(delivery);
  return true;
}

void Side::on_frame(Bytes frame) {
  EXPECT_FALSE(end) << "a frame came after the end";
  EXPECT_FALSE(landing) << "a frame came inside a body";
  heard.emplace_back(frame.data(), frame.data() + frame.size());
  if (after_frame) after_frame();
}

std::byte* Side::on_body(Bytes frame, std::size_t size) {
  on_frame(frame);
  return landing.emplace(skips_bodies ? 0 : size).data();
}

void Side::on_body_landed() { heard.push_back(std::exchange(landing, std::nullopt).value()); }

void Side::on_native_done(Errc outcome) {
  EXPECT_FALSE(end) << "a native access was done after the end";
  native_outcomes.push_back(outcome);
}

void Side::on_memory(std::uint64_t name, Fd shared) { memory[name] = std::move(shared); }

void Side::on_end(Error cause) {
  EXPECT_FALSE(end) << "the connection ended twice";
  end = std::move(cause);
}

Receiver* Station::on_connection(EngineId remote, Connection& connection, bool we_dialled) {
  if (!is_welcoming) return nullptr;
  Side& side = sides.emplace_back();
  side.connection = &connection;
  side.remote = remote;
  side.we_dialled = we_dialled;
  return &side;
}

void Station::on_dial_failed(EngineId /*remote*/, Error cause) { failed_dials.push_back(std::move(cause)); }

void Station::dial(EngineId remote, Bytes address) {
  EXPECT_TRUE(link->may_reach(address));
  if (const Result<> started = link->dial(remote, address); !started) failed_dials.push_back(started.error());
}

void Station::turn() {
  poller.dispatch();
  link->attend(real_clock().now());
  link->poll();
}

bool Station::is_woken_within(Duration limit) const {
  pollfd request{.fd = poller.fd(), .events = POLLIN};
  const timespec timeout = to_timespec(limit);
  return ::ppoll(&request, 1, &timeout, nullptr) > 0;
}

Station& Rig::add(const Key& key, std::uint32_t credit) {
  Station& station = stations_.emplace_back();
  station.id = make_random<EngineId>();
  const Context context{station, station.poller, station.id, key, credit};
  if (kind_.starts_with("proxy")) {
    if (!proxy_) proxy_ = std::make_shared<proxy::Host>(proxy::options_for_kind(kind_));
    station.link = proxy_->link_for({}).make(context).value();
    return station;
  }
  if (kind_.starts_with("verbs")) {
    auto made = verbs::make_link_of_kind(kind_, stations_.size() - 1, context, verbs_options);
    if (!made) throw std::runtime_error(made.error().message);
    station.link = std::move(*made);
    return station;
  }
  const Capabilities everything{.max_frame = 5000,
                                .max_body = 64 * mib,
                                .direct_copy = true,
                                .shares_memory = true,
                                .native_put = true,
                                .native_get = true,
                                .native_atomics = true,
                                .loose_bodies = true};
  station.link = kind_ == "self"   ? make_self_link(context)
                 : kind_ == "shm"  ? make_shm_link(context).value()
                 : kind_ == "tcp4" ? tcp_link_at("127.0.0.1", context, host_timeout_)
                 : kind_ == "tcp6" ? tcp_link_at("::1", context, host_timeout_)
                                   : network_.make_link(context, everything).value();
  return station;
}

Station& Rig::add_made_by(FunctionRef<Result<std::unique_ptr<Link>>(const Context&)> make) {
  Station& station = stations_.emplace_back();
  station.id = make_random<EngineId>();
  station.link = make({station, station.poller, station.id, {}, 1000}).value();
  return station;
}

void Rig::turn() {
  network_.clock.advance(sim::Network::tick);
  for (Station& station : stations_) {
    if (station.link && !station.is_stopped) station.turn();
  }
}

void Rig::until(FunctionRef<bool()> done) {
  static const Duration limit = 20s * test::slowdown();
  for (const Instant deadline = real_clock().now() + limit; !done(); turn()) {
    if (real_clock().now() > deadline) throw std::runtime_error("what the test waits for does not happen");
  }
}

void Rig::idle() {
  for (int round = 0; round < 20; ++round) {
    turn();
    ::usleep(100);
  }
}

std::pair<Side*, Side*> Rig::connect(Station& dialler, Station& listener) {
  const std::size_t dialled = dialler.sides.size();
  const std::size_t accepted = listener.sides.size();
  dialler.dial(listener);
  until([&] { return dialler.sides.size() > dialled && listener.sides.size() > accepted; });
  const std::pair sides(&dialler.sides.back(), &listener.sides.back());
  for (const auto& [from, to] : {sides, std::pair(sides.second, sides.first)}) {
    send(*from, sim::payload(0, 1));
    until([side = to] { return !side->heard.empty(); });
    to->heard.clear();
  }
  return sides;
}

void Rig::send(const Side& from, Bytes frame, Delivery delivery) {
  until([&] { return from.try_send(frame, delivery); });
}

std::size_t Rig::fill(const Side& from, std::size_t size, std::size_t first) {
  std::size_t count = first;
  for (; from.try_send(sim::payload(count, size), Delivery::may_gather); ++count) {
    if (count * size > 128 * mib) throw std::runtime_error("the link never says that it is full");
  }
  return count;
}

std::size_t Rig::fill_to_the_brim(const Side& from, std::size_t size) {
  for (std::size_t count = 0;; idle()) {
    const std::size_t before = std::exchange(count, fill(from, size, count));
    if (count == before) return count;
  }
}

bool heard_the_filling(const Side& side, std::size_t count, std::size_t size) {
  if (side.heard.size() != count) return false;
  for (std::size_t frame = 0; frame < count; ++frame) {
    if (!sim::is_payload(side.heard[frame], frame, size)) return false;
  }
  return true;
}

}  // namespace weft::link
