#include "launch/streams/line_merger.hpp"

#include <gmock/gmock.h>

#include <random>

#include "support/command.hpp"

namespace weft::launch {
namespace {

class Merging : public testing::Test {
 protected:
  std::string feed(std::size_t stream, std::string_view text) {
    merger.feed(stream, text, now);
    return merger.take(now);
  }
  std::string wait_until_due() {
    now = merger.next_due().value();
    return merger.take(now);
  }

  LineMerger merger;
  std::size_t plain = merger.add_stream("");
  std::size_t tagged = merger.add_stream("[1] ");
  Instant now;
};

TEST_F(Merging, AnUnfinishedLineKeepsNoWholeOneWaiting) {
  EXPECT_EQ(feed(plain, "one\ntw"), "one\n");
  EXPECT_EQ(feed(tagged, "a\n\nb\n"), "[1] a\n[1] \n[1] b\n");
  EXPECT_EQ(feed(plain, "o\n"), "two\n");
  EXPECT_EQ(merger.next_due(), std::nullopt);
}

TEST_F(Merging, APromptIsShownAndItsLineStaysWhole) {
  EXPECT_EQ(feed(tagged, "Name? "), "");
  EXPECT_EQ(wait_until_due(), "[1] Name? ");
  EXPECT_EQ(feed(plain, "other\n"), "");
  EXPECT_EQ(feed(tagged, "Thanks\n"), "Thanks\nother\n");
}

TEST_F(Merging, ARowOfDotsDoesNotHideTheOthersForGood) {
  feed(plain, "...");
  EXPECT_EQ(wait_until_due(), "...");
  const Instant start = now;
  feed(tagged, "news\n");
  EXPECT_EQ(wait_until_due(), "\n[1] news\n");
  EXPECT_EQ(now - start, LineMerger::longest_wait);
}

TEST_F(Merging, ALastLineWithoutAnEndIsNeitherChangedNorJoinedToAnother) {
  merger.feed(plain, "last", now);
  merger.close(plain);
  EXPECT_EQ(merger.take(now), "last");
  EXPECT_EQ(feed(tagged, "next\n"), "\n[1] next\n");
}

TEST_F(Merging, ALineTooLongToHoldIsStreamedWhileTheOthersFillUp) {
  const std::string much(LineMerger::most_held, 'x');
  EXPECT_EQ(feed(plain, much).size(), much.size());
  EXPECT_EQ(feed(tagged, much + "\n"), "");
  EXPECT_TRUE(merger.is_full(tagged));
  EXPECT_TRUE(feed(plain, "\n") == "\n[1] " + much + "\n");
}

TEST(RandomMerging, EveryLineComesOutWholeAndInOrder) {
  for (unsigned seed = 0; seed < 50; ++seed) {
    std::mt19937 random(seed);
    LineMerger merger;
    std::array<std::string, 4> texts;
    for (std::size_t stream = 0; stream < texts.size(); ++stream) {
      merger.add_stream("");
      for (int line = 0; line < 30; ++line)
        texts[stream] += std::string(1 + (random() % 20), 'a' + stream) + '\n';
    }

    std::string out;
    Instant now;
    for (auto rest = texts; rest != decltype(rest)();) {
      const std::size_t stream = random() % texts.size();
      const std::size_t size = 1 + (random() % 15);
      merger.feed(stream, rest[stream].substr(0, size), now);
      rest[stream].erase(0, size);
      now += std::chrono::milliseconds(random() % 40);
      out += merger.take(now);
    }

    decltype(texts) sorted;
    for (const std::string& line : test::lines_of(out)) sorted.at(line.at(0) - 'a') += line + '\n';
    EXPECT_EQ(sorted, texts) << "seed " << seed;
  }
}

}  // namespace
}  // namespace weft::launch
