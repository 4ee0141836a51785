#include "launch/switchboard.hpp"

#include <fmt/core.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>

#include "base/unix_socket.hpp"
#include "bootstrap/call_page.hpp"
#include "bootstrap/messages.hpp"

namespace weft::launch {

using bootstrap::CallPage;
using bootstrap::Frame;
using bootstrap::Kind;

Switchboard::Switchboard(Poller& poller, Listener& listener)
    : poller_(poller),
      listener_(listener),
      name_(fmt::format("weft-job-{}-{:016x}", ::getpid(), make_random<std::uint64_t>())) {}

Result<> Switchboard::open() {
  return listen_unix(name_).and_then([&](Fd socket) {
    socket_ = std::move(socket);
    return note_senders(socket_.get()).and_then([&] { return poller_.watch(socket_.get(), *this); });
  });
}

void Switchboard::catch_up(int rank) {
  if (lines_.at(rank).fd >= 0) on_ready(lines_.at(rank).fd);
}

std::string Switchboard::call_of(int rank) const {
  const Mapping& page = lines_.at(rank).call_page;
  return page.size() == 0 ? std::string() : page.at<CallPage>(0)->current_call();
}

void Switchboard::on_ready(int fd) {
  if (fd == socket_.get()) {
    accept_callers();
  } else if (const auto found = callers_.find(fd); found != callers_.end()) {
    serve(found->second);
  }
}

void Switchboard::accept_callers() {
  while (Fd socket{::accept4(socket_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC)}) {
    const int fd = socket.get();
    // Root's proxy may call for a rank that has no network. Who the rank is shows when it speaks.
    const Result<Credentials> peer = credentials_of_peer(fd);
    if (!peer || (peer->user != ::geteuid() && peer->user != 0)) continue;
    if (const Result<> watched = poller_.watch(fd, *this); !watched) {
      listener_.on_trouble("cannot accept a rank's connection: " + watched.error().message);
      continue;
    }
    callers_.emplace(fd, Caller{bootstrap::Channel(std::move(socket))});
  }
  if (would_block() || errno == ECONNABORTED) return;
  listener_.on_trouble(fail_errno("cannot accept a rank's connection").value().message);
  poller_.forget(socket_.get());
}

void Switchboard::serve(Caller& caller) {
  if (!caller.pid) {
    const Result<pid_t> sender = same_user_sender(caller.channel.fd());
    if (!sender && sender.error().code == Errc::try_again) return;
    if (!sender) return hang_up(caller, sender.error());
    caller.pid = *sender;
  }
  if (caller.channel.flush()) poller_.watch_writes(caller.channel.fd(), false);
  for (;;) {
    auto received = caller.channel.receive();
    if (!received) return hang_up(caller, received.error());
    std::optional<Frame>& frame = *received;
    if (!frame) return;
    const Result<> understood = caller.rank ? hear(*caller.rank, *frame) : greet(caller, *frame);
    if (!understood) return hang_up(caller, understood.error());
  }
}

Result<> Switchboard::greet(Caller& caller, const Frame& frame) {
  if (frame.kind != Kind::hello) return fail(Errc::bad_frame, "the first frame must be a greeting");
  const auto rank = bootstrap::decode_hello(frame.body);
  if (!rank) return Failure(rank.error());
  if (!lines_.contains(*rank)) {
    return fail(Errc::invalid,
                fmt::format("WEFT_RANK={}, but the job has {} ranks on this host, and that is none of them",
                            *rank, lines_.size()));
  }

  catch_up(*rank);
  const auto place = listener_.on_hello(*rank, *caller.pid);
  if (!place) {
    caller.channel.send(Kind::bystander);
    return {};
  }

  Line& line = lines_.at(*rank);
  // A forked child of the rank's previous program may have kept its connection open.
  if (line.fd >= 0) callers_.at(line.fd).rank.reset();
  caller.rank = *rank;
  line.fd = caller.channel.fd();
  line.has_table = line.is_leaving = false;
  line.open_questions = 0;
  // Without a page, the job only loses the name of the call in a crash report.
  const Fd page = create_shared_memory("weft-calls", sizeof(CallPage)).value_or(Fd());
  line.call_page = Mapping::of(page).value_or(Mapping());
  caller.channel.send(Kind::welcome, bootstrap::encode_place(*place), page.get());
  return {};
}

Result<> Switchboard::hear(int rank, Frame& frame) {
  switch (frame.kind) {
    case Kind::contribution:
      return contribute(rank, frame.body);
    case Kind::lost_touch:
      if (!is_leaving(rank)) listener_.on_lost_touch(rank, WireReader(frame.body).get_or<std::int32_t>(-1));
      return {};
    case Kind::leaving:
      lines_.at(rank).is_leaving = true;
      return {};
    case Kind::answer:
      --lines_.at(rank).open_questions;
      listener_.on_answer(frame.body);
      return {};
    case Kind::leave:
      listener_.on_leave(rank);
      return {};
    case Kind::abort:
      return bootstrap::decode_abort(frame.body).map([&](const auto& /*cause*/) {
        listener_.on_abort(rank, frame.body);
      });
    default:
      return fail(Errc::bad_frame, fmt::format("it sent a frame of kind {}", static_cast<int>(frame.kind)));
  }
}

Result<> Switchboard::contribute(int rank, const Blob& part) {
  if (std::exchange(lines_.at(rank).has_contributed, true))
    return fail(Errc::bad_frame, "it gave its address twice");
  lines_.at(rank).has_table = false;
  listener_.on_contribution(rank, part);
  return {};
}

void Switchboard::publish(Bytes table) {
  for (auto& [rank, line] : lines_) {
    line.has_contributed = false;
    line.has_table = true;
    tell(line, Kind::table, table);
  }
}

void Switchboard::announce_death(int rank) {
  for (const auto& [number, line] : lines_) {
    if (line.has_table) tell(line, Kind::death, bytes_of<std::int32_t>(rank));
  }
}

void Switchboard::ask(int rank, Bytes question) {
  constexpr int most_open_questions = 16;
  Line& line = lines_.at(rank);
  if (line.open_questions == most_open_questions) return;
  ++line.open_questions;
  tell(line, Kind::question, question);
}

void Switchboard::tell(const Line& line, Kind kind, Bytes body) {
  if (line.fd < 0) return;
  bootstrap::Channel& channel = callers_.at(line.fd).channel;
  channel.send(kind, body);
  if (!channel.flush()) poller_.watch_writes(line.fd, true);
}

void Switchboard::hang_up(Caller& caller, const Error& cause) {
  const std::optional<int> rank = caller.rank;
  const bool misbehaved = cause.code != Errc::peer_closed;
  if (misbehaved && !rank) caller.channel.send(Kind::refusal, WireWriter().put_text(cause.message).bytes());
  const int fd = caller.channel.fd();
  poller_.forget(fd);
  callers_.erase(fd);
  if (!rank && cause.code == Errc::no_memory) listener_.on_trouble("cannot talk to a rank: " + cause.message);
  if (!rank) return;

  lines_.at(*rank).fd = -1;
  if (misbehaved) listener_.on_trouble(fmt::format("cannot talk to rank {}: {}", *rank, cause.message));
  listener_.on_hang_up(*rank);
}

}  // namespace weft::launch
