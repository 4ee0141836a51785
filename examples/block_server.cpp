// Keeps blocks in memory until it is interrupted.
//
//     block_server tcp://0.0.0.0:7000

#include <csignal>
#include <cstdio>

#include "blocks.hpp"

namespace rpc = weft::rpc;

namespace {

class Shelf {
 public:
  weft::Result<rpc::Nothing> write(blocks::Id id, const rpc::Call& call) {
    if (call.source_size() > blocks::largest) return rpc::failure("a block has at most 4 MiB");
    auto block = std::make_shared<Block>(call.source_size());
    if (const weft::Result<> moved = call.read(0, *block); !moved) return moved.error();
    const std::scoped_lock lock(mutex_);
    blocks_[id] = std::move(block);
    return rpc::Nothing();
  }

  weft::Result<std::uint64_t> read(blocks::Id id, const rpc::Call& call) {
    const std::shared_ptr<const Block> block = find(id);
    if (!block) return rpc::failure("there is no block " + std::to_string(id));
    if (const weft::Result<> moved = call.write(0, *block); !moved) return moved.error();
    return block->size();
  }

 private:
  using Block = std::vector<std::byte>;

  // A block is replaced and never changed, so the lock is not held while data moves.
  std::shared_ptr<const Block> find(blocks::Id id) {
    const std::scoped_lock lock(mutex_);
    const auto found = blocks_.find(id);
    return found != blocks_.end() ? found->second : nullptr;
  }

  std::mutex mutex_;
  std::map<blocks::Id, std::shared_ptr<const Block>> blocks_;
};

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) throw std::invalid_argument("give an address, such as tcp://0.0.0.0:7000");
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);

  Shelf shelf;
  const rpc::Server server = rpc::Server::listen(argv[1], {.threads = 4}).value();
  server.serve(blocks::write, [&](blocks::Id id, const rpc::Call& call) { return shelf.write(id, call); })
      .value();
  server.serve(blocks::read, [&](blocks::Id id, const rpc::Call& call) { return shelf.read(id, call); })
      .value();
  server.start().value();
  std::printf("%s\n", server.address().c_str());
  std::fflush(stdout);

  int signal = 0;
  sigwait(&signals, &signal);
  server.stop();
} catch (const std::exception& error) {
  std::fprintf(stderr, "block_server: %s\n", error.what());
  return 1;
}
