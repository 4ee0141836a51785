#include <gtest/gtest.h>

#include <weft/rpc/encoding.hpp>

namespace weft::rpc::detail {
namespace {

struct Old {
  std::string name;
  auto fields() { return std::tie(name); }
};

struct New {
  std::string name;
  std::map<std::string, std::vector<std::optional<std::int16_t>>> lists;
  std::vector<bool> flags;
  int added = 7;

  friend bool operator==(const New&, const New&) = default;
  auto fields() { return std::tie(name, lists, flags, added); }
};

const New sample{"a", {{"x", {1, std::nullopt}}, {"y", {}}}, {true, false}, 9};

template <class T>
std::optional<T> read(std::string_view bytes) {
  return decode<T>(bytes.data(), bytes.size());
}

TEST(Encoding, KeepsItsLayout) {
  using namespace std::string_literals;
  EXPECT_EQ(encode(std::pair(Old{"hi"}, std::optional<std::uint16_t>(258))), "\6\0\0\0\2\0\0\0hi\1\2\1"s);
}

TEST(Encoding, BringsBackWhatWasSent) { EXPECT_EQ(read<New>(encode(sample)), sample); }

TEST(Encoding, LetsAStructureGrowAtItsEnd) {
  EXPECT_EQ(read<New>(encode(Old{"b"})), New{"b"});
  EXPECT_EQ(read<std::vector<Old>>(encode(std::vector{sample, New{"c"}})).value().at(1).name, "c");
}

TEST(Encoding, RefusesWhatIsCutShortTooLongOrClaimsTooMuch) {
  const std::string bytes = encode(sample);
  for (std::size_t size = 0; size < bytes.size(); ++size)
    EXPECT_FALSE(read<New>(bytes.substr(0, size))) << size;
  EXPECT_FALSE(read<New>(bytes + "x"));
  EXPECT_FALSE(read<std::vector<double>>("\xff\xff\xff\xffsome"));
  EXPECT_FALSE(read<std::vector<std::string>>("\xff\xff\xff\xffsome"));
}

}  // namespace
}  // namespace weft::rpc::detail
