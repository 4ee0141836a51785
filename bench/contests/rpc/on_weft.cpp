// With its default options. Blocks travel as bulk data.

#include <weft/rpc.hpp>

#include "race.hpp"

namespace {

namespace rpc = weft::rpc;
using race::Kind;
using race::Note;

constexpr rpc::Method<Note, Note> method{"race.call"};

void serve(const auto& announce) {
  std::array<race::Block, race::bulk_depth> blocks;
  const auto handler = [&](Note note, const rpc::Call& call) {
    if (note.kind == Kind::write) {
      call.read(0, blocks[note.lane].words).value();
      if (!blocks[note.lane].has_stamp(note.stamp)) return Note{};
    } else if (note.kind == Kind::read) {
      blocks[note.lane].stamp(note.stamp);
      call.write(0, blocks[note.lane].words).value();
    }
    ++note.stamp;
    return note;
  };
  const rpc::Server server = rpc::Server::listen("tcp://127.0.0.1:0").value();
  server.serve(method, handler).value();
  server.start().value();
  announce(server.address());
  for (;;) ::pause();
}

class Client {
 public:
  Client(std::string address, const race::Row& row) : address_(std::move(address)), calls_(row.depth) {}

  void start(const Note& note) {
    rpc::CallOptions options;
    if (note.kind == Kind::write) {
      blocks_[note.lane].stamp(note.stamp);
      options.source = blocks_[note.lane].words;
    } else if (note.kind == Kind::read) {
      options.sink = blocks_[note.lane].words;
    }
    calls_[note.lane] = client_.start(address_, method, note, options);
  }

  bool finish(const Note& note) {
    return calls_[note.lane]->wait().value().stamp == note.stamp + 1 &&
           (note.kind != Kind::read || blocks_[note.lane].has_stamp(note.stamp));
  }

 private:
  std::string address_;
  rpc::Client client_ = rpc::Client::open().value();
  std::array<race::Block, race::bulk_depth> blocks_;
  std::vector<std::optional<rpc::Pending<Note>>> calls_;
};

}  // namespace

int main(int argc, char** argv) {
  return race::main<Client>(argc, argv, [](const auto& announce) { serve(announce); });
}
