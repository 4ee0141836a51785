#include "bootstrap/inspection/desk.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/file.hpp"
#include "base/key.hpp"
#include "base/text.hpp"
#include "base/unix_socket.hpp"
#include "bootstrap/lines/message.hpp"

namespace weft::bootstrap {
namespace {

/// They cost the job descriptors. The oldest gives way.
constexpr std::size_t most_visits = 8;

std::string name_prefix() { return fmt::format("weft-desk-{}-", ::geteuid()); }

Result<Picture> read_picture(const Frame& frame, bool wants_ranks) {
  std::string version;
  Picture picture;
  if (unpack(frame.body, version) && version != WEFT_VERSION)
    return fail(Errc::bad_frame, fmt::format("it runs Weft {}, and this is {}", version, WEFT_VERSION));
  if (!unpack(frame.body, version, picture) || (wants_ranks && picture.ranks.empty()))
    return fail(Errc::bad_frame, "its answer is malformed");
  return picture;
}

}  // namespace

Desk::~Desk() {
  while (!visits_.empty()) send_away(visits_.begin());
  if (!listener_) return;
  poller_.forget(listener_.get());
  ::shutdown(listener_.get(), SHUT_RDWR);  // A forked child may hold it too.
}

// Processes of different PID namespaces may have one number, and another user must not foresee the name.
Result<> Desk::open() {
  return listen_unix(fmt::format("{}{}-{:016x}", name_prefix(), ::getpid(), make_random<std::uint64_t>()))
      .and_then([&](Fd socket) {
        return poller_.watch(socket.get(), *this).map([&] {
          listener_ = ListeningSocket(std::move(socket));
        });
      });
}

void Desk::on_ready(int fd) {
  if (fd == listener_.get()) return admit();
  const auto visit = std::ranges::find(visits_, fd, [](const auto& entry) { return entry.second.fd(); });
  if (visit == visits_.end()) return;
  if (visit->second.flush()) poller_.watch_writes(fd, false);
  const Result<std::optional<Frame>> received = visit->second.receive();
  if (!received) return send_away(visit);
  const std::optional<Frame>& frame = *received;
  if (!frame) return;
  std::uint8_t wants_ranks = 0;
  if (frame->kind != Kind::question || !unpack(frame->body, wants_ranks)) return send_away(visit);
  on_visit_(visit->first, wants_ranks != 0);
}

void Desk::admit() {
  const auto make_room = [&] {
    if (!visits_.empty()) send_away(visits_.begin());
  };
  Fd socket = listener_.accept(make_room).value_or(Fd());
  if (!socket || !same_user_peer(socket.get()) || !poller_.watch(socket.get(), *this)) return;
  if (visits_.size() == most_visits) send_away(visits_.begin());
  visits_.emplace(++visits_so_far_, Channel(std::move(socket)));
}

void Desk::answer(std::uint64_t visit, const Picture& picture) {
  const auto found = visits_.find(visit);
  if (found == visits_.end()) return;
  Channel& channel = found->second;
  channel.send(Kind::answer, pack(std::string(WEFT_VERSION), picture));
  if (!channel.flush()) poller_.watch_writes(channel.fd(), true);
}

void Desk::send_away(Visits::iterator visit) {
  poller_.forget(visit->second.fd());
  visits_.erase(visit);
}

std::vector<DeskName> find_desks() {
  const std::string sockets = read_file("/proc/net/unix");
  const std::string start = " @" + name_prefix();
  std::vector<DeskName> desks;
  for (const std::string_view line : split(sockets, '\n')) {
    const std::size_t at = line.find(start);
    if (at == std::string_view::npos) continue;
    const std::optional<int> job = to_number(split(line.substr(at + start.size()), '-').front());
    const std::string_view name = line.substr(at + 2);
    // A desk's connections are listed under its name too.
    if (job && std::ranges::count(desks, name, &DeskName::socket) == 0)
      desks.push_back({*job, std::string(name)});
  }
  std::ranges::sort(desks, {}, &DeskName::job);
  return desks;
}

Result<Picture> ask_at(const DeskName& desk, bool wants_ranks, Duration patience) {
  Result<Fd> socket = connect_unix(desk.socket);
  if (!socket) return Failure(socket.error());
  if (const auto owner = same_user_peer(socket->get()); !owner) return Failure(owner.error());
  Channel channel(std::move(*socket));
  channel.send(Kind::question, pack(static_cast<std::uint8_t>(wants_ranks)));
  for (const Instant deadline = real_clock().now() + patience;;) {
    const Result<std::optional<Frame>> received = channel.receive();
    if (!received && received.error().code == Errc::peer_closed)
      return fail(Errc::unreachable, "it has ended");
    if (!received) return Failure(received.error());
    if (const std::optional<Frame>& frame = *received) return read_picture(*frame, wants_ranks);

    const Duration left = deadline - real_clock().now();
    if (left <= Duration::zero())
      return fail(Errc::try_again, fmt::format("process {} does not answer, and may be stopped", desk.job));
    pollfd events{.fd = channel.fd(), .events = POLLIN};
    const timespec limit = to_timespec(left);
    ::ppoll(&events, 1, &limit, nullptr);
  }
}

}  // namespace weft::bootstrap
