// A shared-memory connection whose peer writes anything into both segments, and sends any notes.

#include <unistd.h>

#include "base/unix_socket.hpp"
#include "fuzz/harness/puppets.hpp"
#include "link/shm/shm_connection.hpp"

namespace weft::fuzz {
namespace {

using namespace link::shm;

enum class Step : std::uint8_t { write_theirs, write_ours, note, send, age, close, count };

constexpr link::Capabilities agreed{.max_frame = Segment::max_frame, .shares_memory = true};
// The segment's header, the first ring's, and its first slots. Blocks hold nothing that the link reads.
constexpr std::size_t watched = 2 * kib;

// The first record's code picks one. A peer's segment need not be as large as ours.
constexpr std::array their_sizes{18 * mib, 20 * kib, 4096 * mib};

struct End {
  End(Fd socket, bool we_dialled) {
    const RingPlace ring = commons.segment.take_ring();
    connection = commons.connections
                     .emplace_back(std::make_unique<ShmConnection>(commons, agreed, std::move(socket),
                                                                   ::getpid(), ring, we_dialled))
                     .get();
    header = commons.segment.mapping().at<RingHeader>(ring.offset);
    connection->open(host.sinks.emplace_back(*connection));
  }

  void turn() {
    header->placing = 0;  // Otherwise an end waits for seconds, by design.
    host.poller.dispatch();
    connection->poll();
    connection->poll();
  }

  [[nodiscard]] std::byte* memory() const { return commons.segment.mapping().data(); }

  Host host;
  Commons commons{.poller = host.poller, .segment = Segment::create().value()};
  ShmConnection* connection;
  RingHeader* header;
};

// A record is an offset, and a line to go there.
void write(const Record& record, std::byte* memory) {
  WireReader in(record.bytes);
  const std::size_t offset = in.get<std::uint64_t>() % watched / cache_line * cache_line;
  const Bytes line = in.get_raw(cache_line);
  copy_bytes(memory + offset, line.data(), line.size());
}

void record_changes(Step step, const Blob& before, const std::byte* now, Input& input) {
  for (std::uint64_t offset = 0; offset < watched; offset += cache_line) {
    if (std::memcmp(&before[offset], now + offset, cache_line) != 0)
      input.emplace_back(step, WireWriter().put(offset).put_raw({now + offset, cache_line}).bytes());
  }
}

// A negative size is a frame of ours.
Input converse(std::uint8_t size_choice, std::initializer_list<int> sizes) {
  SocketPair sockets;
  End ours(std::move(sockets.ours), false);
  End theirs(std::move(sockets.theirs), true);
  const Note attach{Note::Kind::attach, std::bit_cast<std::uint64_t>(Segment::create()->take_ring())};
  Input input{size_choice, {Step::note, bytes_of(attach)}};
  ours.turn();
  theirs.turn();
  for (const int size : sizes) {
    if (size < 0) {
      ours.host.sinks.front().send(-size);
      input.emplace_back(Step::send, bytes_of<std::uint16_t>(-size));
    }
    const Blob our_lines(ours.memory(), ours.memory() + watched);
    const Blob their_lines(theirs.memory(), theirs.memory() + watched);
    size < 0 ? theirs.turn() : theirs.host.sinks.front().send(size);
    record_changes(Step::write_theirs, their_lines, theirs.memory(), input);
    record_changes(Step::write_ours, our_lines, ours.memory(), input);
    ours.turn();
  }
  require(ours.host.sinks.front().frames_heard != 0, "the seeds carry frames");
  input.insert(input.end(), {Step::age, {Step::note, bytes_of(Note{Note::Kind::memory, 1})}, Step::close});
  return input;
}

}  // namespace

std::vector<Input> seeds() {
  return {converse(0, {8, 8, 8, -8, 40}), converse(0, {200, -200, 200, -200, 5000, -5000}),
          converse(1, {8, -8, 8}), converse(2, {-200, -8, 200, 200, -200, -200}),
          converse(0, {100, 100, 100, 100, 100, 100, 100, 100, 100, 100, -100})};
}

void run(const Input& input) {
  SocketPair sockets;
  End end(std::move(sockets.ours), false);
  Sink& sink = end.host.sinks.front();
  const Fd memory =
      create_shared_memory("fuzz", their_sizes[input.front().code % their_sizes.size()]).value();
  const Mapping theirs = Mapping::of(memory).value();
  for (const Record& record : std::span(input).subspan(1)) {
    const Step step = record.as<Step>();
    if (step == Step::write_theirs) write(record, theirs.data());
    if (step == Step::write_ours) write(record, end.memory());
    if (step == Step::note) send_with_fd(sockets.theirs.get(), record.bytes, memory.get());
    if (step == Step::send) sink.send(record.value<std::uint16_t>());
    if (step == Step::close) sink.close();
    if (step == Step::age && !end.commons.polled.empty() && !end.connection->has_ended() &&
        !end.connection->age())
      end.connection->rouse();
    end.turn();
  }
}

}  // namespace weft::fuzz
