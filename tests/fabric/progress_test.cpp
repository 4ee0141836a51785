#include <gtest/gtest.h>

#include <numeric>
#include <thread>

#include "fabric/engine.hpp"

namespace weft::fabric {
namespace {

class RealLink : public testing::TestWithParam<std::string> {};

std::unique_ptr<Engine> make_engine(const std::string& link) {
  return Engine::create({.links = allowed_links({.links = {link}})}).value();
}

void swap_messages_of_every_size(Engine& engine, PeerId peer) {
  Entry entry = engine.enter();
  for (std::size_t count = 0; count < 2'000'000; count = count * 3 + 1) {
    std::vector<int> sent(count);
    std::vector<int> got(count);
    std::iota(sent.begin(), sent.end(), 7);
    Send send{.envelope = {1, count, 0}, .data = Buffer::of(sent.data(), count * sizeof(int)), .peer = peer};
    Receive receive{.pattern = {1, count, 0, 0}, .data = Buffer::of(got.data(), count * sizeof(int))};
    engine.post(send);
    engine.post(receive);
    engine.wait(entry, send);
    engine.wait(entry, receive);
    EXPECT_EQ(send.outcome, Errc::ok);
    EXPECT_EQ(receive.outcome, Errc::ok);
    EXPECT_TRUE(got == sent) << count << " integers";
  }
  engine.close(entry);
}

TEST_P(RealLink, EnginesThatDialEachOtherAtOnceSwapMessagesOfEverySize) {
  const auto one = make_engine(GetParam());
  const auto other = make_engine(GetParam());
  const PeerId to_other = one->add_peer(other->address());
  const PeerId to_one = other->add_peer(one->address());
  ASSERT_TRUE(one->start_helper() && other->start_helper());

  std::thread second([&] { swap_messages_of_every_size(*other, to_one); });
  swap_messages_of_every_size(*one, to_other);
  second.join();

  const Entry entry = one->enter();
  EXPECT_EQ(one->link_to(to_other), GetParam());
}

INSTANTIATE_TEST_SUITE_P(, RealLink, testing::Values("shm", "tcp"),
                         [](const auto& run) { return run.param; });

}  // namespace
}  // namespace weft::fabric
