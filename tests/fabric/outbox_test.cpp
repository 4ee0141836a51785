#include "fabric/protocol/outbox.hpp"

#include <gtest/gtest.h>

#include "sim/message.hpp"

namespace weft::fabric {
namespace {

// A link that takes a few frames at a time, and puts their data where they say.
struct Collector final : link::Connection {
  explicit Collector(std::size_t size)
      : Connection({.max_frame = header_size + 32 * kib, .shares_memory = true}), message(size) {}

  std::byte* reserve(std::size_t size) noexcept override {
    if (room == 0) return nullptr;
    --room;
    frame.resize(size);
    return frame.data();
  }
  void commit(link::Delivery /*delivery*/) noexcept override {
    const auto header = load<DataHeader>(frame.data());
    if (header.kind != FrameKind::data) return;
    const Bytes data = Bytes(frame).subspan(header_size);
    if (fits(header.offset, data.size(), message.size()))
      copy_bytes(&message[header.offset], data.data(), data.size());
    received += data.size();
  }
  void close() noexcept override {}
  void drop() noexcept override {}

  int room = 1;
  Blob frame;
  Blob message;
  std::size_t received = 0;
};

TEST(AnOutbox, SendsEachByteOnceThoughTheLinkFillsAndACrowdComesAndGoes) {
  for (const std::size_t size : {600 * kib + 64, last_cache_size() / 8 + 64, last_cache_size() / 4 + 64}) {
    const Blob data = sim::payload(1, size);
    Exchange exchange;
    Collector link(size);
    Outbox outbox(exchange);
    outbox.open(link);
    Send send;
    send.data = Buffer::of(data.data(), size);
    outbox.post(send, link::Delivery::now);
    outbox.pump();
    ASSERT_TRUE(outbox.on_pull({.kind = FrameKind::pull, .send = send.ticket, .length = size}));
    while (!outbox.is_drained() && link.received <= size) {
      link.room = 3;
      outbox.pump();
      exchange.is_crowded = !exchange.is_crowded;
    }
    EXPECT_EQ(link.received, size);
    EXPECT_TRUE(link.message == data) << size;
    outbox.end(Errc::peer_closed);
  }
}

}  // namespace
}  // namespace weft::fabric
