#include <gtest/gtest.h>

#include "bootstrap/inspection/picture.hpp"
#include "bootstrap/lines/message.hpp"

namespace weft::bootstrap {
namespace {

TEST(Fields, AnyByteMakesATruthValue) {
  bool flag = false;
  std::optional<int> number;
  ASSERT_TRUE(unpack(pack(std::uint8_t{7}, std::uint8_t{9}, 5), flag, number));
  EXPECT_EQ(pack(flag, number), pack(true, std::optional(5)));
}

TEST(Fields, APictureThatAReportCouldNotIndexIsRefused) {
  const auto is_read = [](const Picture& picture) {
    Picture read;
    return unpack(pack(picture), read);
  };
  EXPECT_TRUE(is_read({.size = 2, .ranks = {{.rank = 0, .links = {{.peers = Ranks(1)}}}, {.rank = 1}}}));
  EXPECT_FALSE(is_read({.size = 2, .ranks = {{.rank = 0, .links = {{.peers = Ranks(2)}}}, {.rank = 1}}}));
  EXPECT_FALSE(is_read({.size = 2, .ranks = {{.rank = 0}}}));
  EXPECT_FALSE(is_read({.size = 1, .ranks = {{.rank = 1}}}));
  EXPECT_FALSE(is_read({.size = 1, .ranks = {{.state = Portrait::State{99}}}}));
  EXPECT_FALSE(is_read({.size = 1, .ranks = {{.receives = {{.kind = Need::Kind{99}}}}}}));
  EXPECT_FALSE(is_read({.deadlock = Deadlock{3}}));
}

}  // namespace
}  // namespace weft::bootstrap
