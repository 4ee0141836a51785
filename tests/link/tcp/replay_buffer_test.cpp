#include "link/tcp/replay_buffer.hpp"

#include <gtest/gtest.h>

#include "sim/dice.hpp"
#include "sim/message.hpp"

namespace weft::link::tcp {
namespace {

// The stream is kept whole beside the buffer, which must give the same bytes from wherever it is told to go
// on.
TEST(ReplayBuffer, GivesBackTheStreamFromAnyPositionThatIsNotAcknowledged) {
  sim::Dice dice(1);
  const Blob source = sim::payload(1, 200 * kib);
  ReplayBuffer buffer;
  Blob stream;
  std::size_t written = 0;
  std::size_t acknowledged = 0;
  std::size_t refusals = 0;
  for (int step = 0; step < 6000; ++step) {
    const Bytes bytes = Bytes(source).subspan(dice.below(100 * kib), 1 + dice.below(64 * kib));
    const std::size_t action = dice.below(40);
    if (action < 20) {
      std::byte* room = buffer.reserve(bytes.size());
      if (room == nullptr) {
        ++refusals;
        ASSERT_GT(stream.size() - acknowledged, ReplayBuffer::capacity - 2 * (64 * kib + 1));
        continue;
      }
      copy_bytes(room, bytes.data(), bytes.size());
      buffer.commit(bytes.size());
      stream.insert(stream.end(), bytes.begin(), bytes.end());
    } else if (action < 23 && buffer.takes_body()) {
      buffer.append_body(bytes);
      stream.insert(stream.end(), bytes.begin(), bytes.end());
    } else if (action < 38) {
      std::array<iovec, 3> parts{};
      for (const iovec& part : std::span(parts).first(buffer.gather(parts))) {
        const std::size_t count = std::min(part.iov_len, 3 * bytes.size());
        ASSERT_EQ(std::memcmp(part.iov_base, &stream[written], count), 0) << step;
        buffer.note_written(count);
        written += count;
        if (count != part.iov_len) break;
      }
    } else {
      ASSERT_FALSE(buffer.acknowledge(written + 1) || buffer.rewind(written + 1));
      acknowledged += dice.below(written - acknowledged + 1);
      if (action == 39) written = acknowledged;
      ASSERT_TRUE(action == 39 ? buffer.rewind(acknowledged) : buffer.acknowledge(acknowledged));
      ASSERT_TRUE(acknowledged == 0 || !buffer.rewind(acknowledged - 1));
    }
    ASSERT_EQ(buffer.unwritten(), stream.size() - written);
  }
  EXPECT_GT(refusals, 0);
  EXPECT_GT(stream.size(), 20 * ReplayBuffer::capacity);
}

}  // namespace
}  // namespace weft::link::tcp
