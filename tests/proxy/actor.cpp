// A stranger, on the C++ API.
//
//   proxy_actor serve URL              prints its address, and echoes messages from anybody
//   proxy_actor call URL ROUNDS [fork] has 3 MiB echoed so often, or for ever if that is 0. It prints "link
//   NAME"
//                                      after the first time. With `fork`, a child holds its descriptors.
//
// An error goes to standard output too, and the status is then 3.

#include <unistd.h>

#include <iostream>
#include <numeric>
#include <vector>
#include <weft/weft.hpp>

namespace {

using Words = std::vector<std::uint32_t>;
constexpr std::size_t words = 3 * 1024 * 1024 / 4 + 1;

[[noreturn]] void serve(const std::string& url) {
  const auto server = weft::Endpoint::listen(url).value();
  std::cout << server.address() << std::endl;
  for (Words message(words);;) {
    const auto arrived = server.receive(weft::any_peer, 1, message);
    // A caller's death is its own affair.
    if (arrived) {
      std::ignore = server.send(arrived.value().peer, 1, message);
    } else if (arrived.error().message.starts_with("the proxy")) {
      arrived.value();
    }
  }
}

int call(const std::string& url, unsigned rounds, bool forks) {
  const auto client = weft::Endpoint::open().value();
  const weft::Peer server = client.connect(url).value();
  if (forks && ::fork() == 0) {
    ::sleep(60);
    ::_exit(0);
  }
  Words out(words);
  Words back(words);
  for (unsigned round = 0; round < rounds || rounds == 0; ++round) {
    std::iota(out.begin(), out.end(), round + ::getpid());
    client.send(server, 1, out).value();
    client.receive(server, 1, back).value();
    if (back != out) return 1;
    if (round == 0) std::cout << "link " << client.link_to(server) << std::endl;
  }
  return 0;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc == 3) serve(argv[2]);
  return argc > 3 ? call(argv[2], std::stoi(argv[3]), argc > 4) : 2;
} catch (const weft::Exception& error) {
  std::cout << "error: " << error.what() << std::endl;
  return 3;
}
