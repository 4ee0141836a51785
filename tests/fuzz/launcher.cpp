// What launchers, agents and ranks tell each other, and PMI's replies. Orders are read, but never obeyed.

#include <sys/socket.h>

#include "base/log.hpp"
#include "base/unix_socket.hpp"
#include "bootstrap/foreign/manager.hpp"
#include "bootstrap/inspection/inspector.hpp"
#include "bootstrap/inspection/report.hpp"
#include "bootstrap/lines/line.hpp"
#include "bootstrap/messages.hpp"
#include "cli/inspect/formats.hpp"
#include "fuzz/harness/puppets.hpp"
#include "launch/director.hpp"
#include "launch/hosts/errands.hpp"
#include "launch/site.hpp"
#include "launch/switchboard.hpp"

namespace weft::fuzz {
namespace {

using namespace bootstrap;

enum class Text : std::uint8_t {
  line,       ///< An agent's stream.
  report,     ///< One message of that: its topic and its body.
  from_rank,  ///< A rank's stream.
  to_rank,
  assignment,
  picture,
  pmi,  ///< Replies, a line each.
  count
};

constexpr int ranks = 3;
constexpr Duration patience = std::chrono::seconds(15);

void show(const Picture& picture) {
  std::ignore = full_report(picture);
  if (picture.deadlock != Deadlock::none) report_deadlock(picture, false);
}

// A launcher that has asked its ranks for their portraits.
class Launcher final : Mailbox, Inspector::Subject {
 public:
  Launcher() {
    line_.attach(std::move(sockets_.ours));
    line_.tell(Topic::start);
    director_.pass_answers_to(
        [this](std::uint32_t serial, Portraits answers) { inspector_.hear(serial, std::move(answers)); });
    inspector_.gather(any_rank, Depth::full, [](Portraits portraits) {
      show({.size = ranks, .deadlock = Deadlock::probable, .ranks = std::move(portraits)});
    });
    inspector_.gather(1, Depth::pulse,
                      [](const Portraits& portraits) { std::ignore = DeadlockWatch().hear(portraits); });
  }

  void hear_stream(Bytes bytes) {
    pour(sockets_.theirs, bytes);
    poller_.dispatch();
  }

  void hear(const Message& report) { director_.hear(1, report); }

 private:
  void post(const Message& /*order*/) override {}
  void ask(const Question& /*question*/) override {}
  void on_deadlock(Picture /*picture*/) override {}

  Poller poller_ = Poller::open().value();
  SocketPair sockets_;
  launch::Layout layout_{{{"here", {0}}, {"there", {1, 2}}}, {0, 1, 1}, 0};
  launch::Director director_{layout_, true, *this, real_clock()};
  Inspector inspector_{poller_, *this, "job", ranks};
  Line line_{poller_, patience, [this](const Message& report) { hear(report); }, [] {}};
};

struct Supervisor final : launch::Switchboard::Listener {
  std::optional<Place> on_hello(int rank, pid_t /*pid*/) override { return Place{rank, ranks}; }
  void on_contribution(int /*rank*/, const Blob& /*part*/) override {}
  void on_lost_touch(int /*rank*/, int /*with*/) override {}
  void on_answer(const Blob& /*body*/) override {}
  void on_leave(int /*rank*/) override {}
  void on_abort(int /*rank*/, const Blob& /*cause*/) override {}
  void on_hang_up(int /*rank*/) override {}
  void on_trouble(std::string /*message*/) override {}
};

void hear_rank(Bytes stream) {
  Poller poller = Poller::open().value();
  Supervisor supervisor;
  launch::Switchboard switchboard(poller, supervisor);
  switchboard.expect(0);
  if (!switchboard.open()) return;
  const OwnCall own;
  const Fd socket = connect_unix(switchboard.name()).value();
  pour(socket, stream);
  poller.dispatch();
  poller.dispatch();
}

void hear_launcher(Bytes stream) {
  SocketPair sockets;
  pour(sockets.theirs, stream);
  Channel channel(std::move(sockets.ours));
  for (int size = 1; const std::optional<Frame> frame = channel.receive().value_or(std::nullopt);) {
    if (frame->kind == Kind::welcome) size = decode_place(frame->body).value_or(Place()).size;
    if (frame->kind == Kind::table) std::ignore = decode_table(frame->body, size);
    if (Question question; frame->kind == Kind::question) std::ignore = unpack(frame->body, question);
  }
}

void read_assignment(Bytes body) {
  launch::Assignment assignment;
  launch::Errands errands;
  if (!unpack(body, assignment, errands)) return;
  // What a site first makes of it.
  const launch::Request& request = assignment.request;
  for (const int rank : assignment.ranks) require(rank >= 0 && rank < request.size(), "a rank has a program");
  for (const launch::Program& program : request.programs) {
    require(!program.command.empty(), "a program has a name");
    std::ignore = program.environment.get("PATH");
  }
  require(request.policy.bind_to.value_or(launch::Level::core) <= launch::Level::machine &&
              request.policy.map_by.value_or(launch::Level::core) <= launch::Level::machine,
          "a level exists");
  touch(pack(assignment, errands.style.tags_lines ? 1 : 0, errands.style.terminals[0] ? 1 : 0));
}

void read_picture(Bytes body) {
  Picture picture;
  if (!unpack(body, picture)) return;
  std::ignore = cli::as_json(std::vector{picture});
  if (picture.ranks.empty()) return;  // `weft inspect` refuses that.
  show(picture);
  std::ignore = cli::as_json(picture);
  std::ignore = cli::as_dot(picture);
}

void hear_pmi(std::string_view replies) {
  std::array<int, 2> ends{};
  ::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0, ends.data());
  const Fd ours(ends[0]);
  const Fd theirs(ends[1]);
  // Each line is a packet, so that it is read alone. More would fill the socket with questions.
  for (int count = 0; count < 20 && !replies.empty(); ++count) {
    const std::string_view line = replies.substr(0, std::min(replies.find('\n'), replies.size() - 1) + 1);
    pour(theirs, std::as_bytes(std::span(line)));
    replies.remove_prefix(line.size());
  }
  ::shutdown(theirs.get(), SHUT_WR);
  const std::string socket = "PMI_FD=" + std::to_string(ours.get());
  const std::array<const char*, 4> environment{socket.c_str(), "PMI_RANK=0", "PMI_SIZE=2"};
  if (const auto manager = connect_pmi(environment.data())) std::ignore = (*manager)->share(Blob(10), 2);
}

Picture stuck_job(Need::Kind kind) {
  Picture picture{7, "job", ranks, std::chrono::seconds(9), Deadlock::certain};
  for (int rank = 0; rank < ranks; ++rank) {
    const Need need{kind, 1, (rank + 1) % ranks, 0, 4, 8, 1};
    Portrait& portrait = picture.ranks.emplace_back(Portrait{rank, Portrait::State::waiting, 10 + rank, "a"});
    portrait.waits = {{"MPI_Wait", {"a.out", 16}, std::chrono::seconds(5), {need}}};
    portrait.tallies = {{1, 1, 0}};
    portrait.locks = {{1, rank, true}};
    if (rank != 0) continue;
    portrait.unmatched = {{1, 1, 5, 8}};
    portrait.scopes = {{1, Scope::Kind::communicator, "", Ranks({0, 1, 2})}};
    portrait.links = {{"shm", "", Ranks(1)}};
  }
  return picture;
}

std::vector<Message> reports() {
  const launch::Ending killed{launch::Ending::How::killed, 9};
  std::vector<Message> all{Message::of(Topic::ready),
                           Message::of(Topic::notice, LogLevel::info, std::string("x"))};
  for (int rank = 0; rank < ranks; ++rank)
    all.insert(all.end(),
               {Message::of(Topic::joined, rank, true), Message::of(Topic::contribution, rank, Blob(4))});
  all.insert(all.end(),
             {Message::of(Topic::lost_touch, 0, 1), Message::of(Topic::died, 1),
              Message::of(Topic::wrapped_ended, 1, killed, std::string("MPI_Send")),
              Message::of(Topic::child_ended, 1, killed, std::string()), Message::of(Topic::left, 0),
              Message::of(Topic::aborted, 2, encode_abort({3, "aborted"})),
              Message::of(Topic::trouble, 1, std::string("x")), Message::of(Topic::all_ended)});
  return all;
}

Record record_of(const Message& report) {
  return {Text::report, WireWriter().put(report.topic).put_raw(*report.body).bytes()};
}

Blob stream_of(const std::vector<std::pair<Kind, Blob>>& frames) {
  SocketPair sockets;
  Channel channel(std::move(sockets.ours));
  for (const auto& [kind, body] : frames) channel.send(kind, body);
  return drain(sockets.theirs);
}

}  // namespace

std::vector<Input> seeds() {
  using namespace std::string_view_literals;
  Poller poller = Poller::open().value();
  SocketPair sockets;
  Line line(poller, patience, {}, {});
  line.attach(std::move(sockets.ours));
  Input one_by_one;
  for (const Message& report : reports()) {
    line.post(report);
    one_by_one.push_back(record_of(report));
  }
  launch::Assignment assignment{{.programs = {{{"a.out", "x"}, 2}}, .policy = {launch::Level::core}}, {0, 1}};
  assignment.request.programs[0].environment.set("PATH", "/bin");
  std::vector<Input> all{
      one_by_one,
      {{Text::line, drain(sockets.theirs)}},
      {{Text::from_rank, stream_of({{Kind::hello, encode_hello(0)},
                                    {Kind::contribution, Blob(4)},
                                    {Kind::answer, {}},
                                    {Kind::lost_touch, Blob(4)},
                                    {Kind::abort, encode_abort({3, "aborted"})}})}},
      {{Text::to_rank, stream_of({{Kind::welcome, encode_place({0, 2})},
                                  {Kind::table, encode_table(std::vector(2, Blob(4)))},
                                  {Kind::question, pack(Question{})}})}},
      {{Text::assignment, pack(assignment, launch::Errands{{}, {{"ssh"}, "weft"}, {{2, "b"}}})}},
      {{Text::pmi,
        "cmd=response_to_init rc=0\ncmd=maxes vallen_max=16\ncmd=appnum appnum=0\ncmd=my_kvsname kvsname=k\n"
        "cmd=put_result rc=0\ncmd=put_result rc=0\ncmd=barrier_out\ncmd=get_result rc=0 value=00ff+\n"
        "cmd=get_result rc=0 value=01.\ncmd=get_result rc=0 value=.\n"sv}}};
  for (int kind = 0; kind <= static_cast<int>(Need::Kind::other); ++kind) {
    const Picture picture = stuck_job(static_cast<Need::Kind>(kind));
    all.push_back({{Text::picture, pack(picture)}});
    if (kind < 2) all.push_back({record_of(Message::of(Topic::answer, kind + 1, picture.ranks))});
  }
  return all;
}

void run(const Input& input) {
  const Record& first = input.front();
  const Text kind = first.as<Text>();
  if (kind == Text::from_rank) return hear_rank(first.bytes);
  if (kind == Text::to_rank) return hear_launcher(first.bytes);
  if (kind == Text::assignment) return read_assignment(first.bytes);
  if (kind == Text::picture) return read_picture(first.bytes);
  if (kind == Text::pmi) return hear_pmi(first.text());
  Launcher launcher;
  for (const Record& record : input) {
    if (record.as<Text>() == Text::line) {
      launcher.hear_stream(record.bytes);
    } else if (record.bytes.size() >= sizeof(Topic)) {
      launcher.hear({record.value<Topic>(),
                     std::make_shared<const Blob>(record.bytes.begin() + sizeof(Topic), record.bytes.end())});
    }
  }
}

}  // namespace weft::fuzz
