// With the argument `api`, one of two ranks that use the C++ API. With `rpc`, a client that forks its server.

#include <sys/socket.h>
#include <sys/wait.h>

#include <cstdlib>
#include <cstring>
#include <weft/rpc.hpp>
#include <weft/weft.hpp>

#include "scarcity/famine.hpp"
#include "scarcity/script.hpp"

namespace weft::test {
namespace {

using namespace std::chrono_literals;

Words outgoing;
Words incoming;
Words exposed;

template <class T>
T checked(Result<T> result) {
  if (!result) give_up(result.error().message);
  return std::move(result).value();
}

void swap_messages(const Endpoint& endpoint, Peer other) {
  const auto size_of = [](Tag tag) { return message_sizes[tag]; };
  const bool goes_first = endpoint.rank() == 0;
  if (!goes_first) checked(endpoint.receive(other, 9, incoming));
  checked(endpoint.send(other, 9, filled(outgoing, 1).first(1)));
  if (goes_first) checked(endpoint.receive(other, 9, incoming));

  const auto start = [&](Tag tag) {
    return endpoint.start_send(other, tag, std::span(outgoing).first(size_of(tag)));
  };
  const std::array sends{start(0), start(1), start(2), start(3)};
  for (const Request& send : sends) {
    if (send.is_done()) checked(send.wait());  // The other rank would wait for one that could not start.
  }
  for (Tag tag = sends.size(); tag-- > 0;) {
    incoming.front() = 0;
    checked(endpoint.receive(other, tag, incoming));
    require_filled(std::span(incoming).first(size_of(tag)), 1);
  }
  for (const Request& send : sends) checked(send.wait());
}

void reach_into_each_other(const Endpoint& endpoint, Peer other) {
  const Region region = checked(endpoint.expose(exposed));
  Remote theirs{other, {}};
  checked(endpoint.send(other, 0, region.key()));
  checked(endpoint.receive(other, 0, theirs.key));
  checked(endpoint.put_and_notify(theirs, 0, filled(outgoing, 2), 0));
  checked(endpoint.receive_notice(region, other));
  require_filled(exposed, 2);
  checked(endpoint.get(theirs, 0, incoming));
  require_filled(incoming, 2);
  checked(endpoint.barrier());
  require(checked(endpoint.fetch_update<std::uint32_t>(theirs, 0, Op::add, 1)) == outgoing.front());
  checked(endpoint.barrier());
}

void play_rank() {
  const Endpoint endpoint = checked(Endpoint::join());
  const Peer other{1 - endpoint.rank()};
  swap_messages(endpoint, other);
  reach_into_each_other(endpoint, other);
}

constexpr rpc::Method<std::uint32_t, std::uint32_t> refill{"refill"};
using Address = std::array<char, 64>;

void serve(int line_to_client) {
  const rpc::Server server = checked(rpc::Server::listen("tcp://127.0.0.1:0"));
  checked(server.serve(refill, [](std::uint32_t seed, const rpc::Call& call) -> Result<std::uint32_t> {
    if (const Result<> read = call.read(0, incoming); !read) return read.error();
    require_filled(incoming, seed);
    if (const Result<> written = call.write(0, filled(outgoing, seed + 1)); !written) return written.error();
    return seed + 1;
  }));
  checked(server.start());
  Address address{};
  server.address().copy(address.data(), address.size() - 1);
  std::ignore = ::write(line_to_client, address.data(), address.size());
  std::ignore = ::read(line_to_client, address.data(), 1);
}

// Once a famine is over, both sides must work as before.
void call(int line_to_server) {
  Address address{};
  if (::read(line_to_server, address.data(), address.size()) <= 0) ::_exit(1);
  const rpc::Client client = checked(rpc::Client::open());
  for (;;) {
    const Result<std::uint32_t> seed = client.call(
        address.data(), refill, 5, {.timeout = 500ms, .source = filled(outgoing, 5), .sink = incoming});
    if (seed || famine_is_here_to_stay()) return require_filled(incoming, checked(seed));
  }
}

template <class Part>
void play(const Part& part) try {
  part();
  say(STDOUT_FILENO, "done");
} catch (const std::bad_alloc&) {
  give_up("out of memory, in the program's own part of the API");
}

// A third process watches, so that it can tell of a signal.
int play_both_sides() {
  std::array<int, 2> line{};
  ::socketpair(AF_UNIX, SOCK_STREAM, 0, line.data());
  for (const int side : {0, 1}) {
    if (::fork() != 0) continue;
    ::close(line[1 - side]);
    famine_cast_as(side == 0 ? "client" : "server");
    play([&] { side == 0 ? call(line[0]) : serve(line[1]); });
    return 0;
  }
  for (const int end : line) ::close(end);
  int worst = 0;
  for (int status = 0; ::wait(&status) > 0;)
    worst = std::max(worst, WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status));
  return worst;
}

}  // namespace
}  // namespace weft::test

int main(int argc, char** argv) {
  if (argc == 2 && std::strcmp(argv[1], "rpc") == 0) return weft::test::play_both_sides();
  famine_cast_as(std::getenv("WEFT_RANK"));
  weft::test::play(weft::test::play_rank);
}
