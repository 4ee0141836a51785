// Writes blocks to block_server with blocking calls, and reads them back with coroutines, all at once.
//
//     block_client tcp://node1:7000

#include <cstdio>
#include <numeric>

#include "blocks.hpp"

namespace rpc = weft::rpc;

namespace {

constexpr blocks::Id count = 16;

std::vector<blocks::Id> contents_of(blocks::Id id) {
  std::vector<blocks::Id> words((1 << 20) / sizeof id);
  std::iota(words.begin(), words.end(), id << 32);
  return words;
}

rpc::Task<bool> is_intact(const rpc::Client& client, std::string server, blocks::Id id) {
  std::vector<blocks::Id> words(blocks::largest / sizeof id);
  const rpc::Pending<std::uint64_t> reading = client.start(server, blocks::read, id, {.sink = words});
  words.resize((co_await reading).value() / sizeof id);
  co_return words == contents_of(id);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) throw std::invalid_argument("give the server's address, such as tcp://node1:7000");
  const std::string server = argv[1];
  const rpc::Client client = rpc::Client::open().value();
  for (blocks::Id id = 0; id < count; ++id) {
    const std::vector<blocks::Id> words = contents_of(id);
    client.call(server, blocks::write, id, {.source = words}).value();
  }

  std::vector<rpc::Task<bool>> checks;
  checks.reserve(count);
  for (blocks::Id id = 0; id < count; ++id) checks.push_back(is_intact(client, server, id));
  unsigned intact = 0;
  for (const rpc::Task<bool>& check : checks) intact += check.wait() ? 1 : 0;
  std::printf("%u of %zu blocks came back intact over %s\n", intact, checks.size(),
              std::string(client.link_to(server)).c_str());
  return intact == count ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "block_client: %s\n", error.what());
  return 1;
}
