#include <array>
#include <map>

#include "mpi/harness/harness.hpp"

namespace weft::test {
namespace {

using Words = std::vector<std::string>;

std::string value_of(MPI_Info info, const char* key, int room = MPI_MAX_INFO_VAL) {
  std::string value(room + 1, '?');
  int is_set = 0;
  MPI_Info_get(info, key, room, value.data(), &is_set);
  return is_set != 0 ? value.substr(0, value.find('\0')) : "not set";
}

Words keys_of(MPI_Info info) {
  int count = 0;
  MPI_Info_get_nkeys(info, &count);
  Words keys;
  for (int n = 0; n < count; ++n) {
    std::array<char, MPI_MAX_INFO_KEY + 1> key{};
    MPI_Info_get_nthkey(info, n, key.data());
    keys.emplace_back(key.data());
  }
  return keys;
}

class Infos : public Ranks {
 protected:
  Infos() {
    MPI_Info_create(info.out());
    MPI_Info_set(info, "warp", "linen");
    MPI_Info_set(info, "loom", "upright");
  }

  OwnedInfo info;
};

TEST_F(Infos, KeepKeysInOrderAndReplaceValues) {
  MPI_Info_set(info, "warp", "wool");
  EXPECT_EQ(keys_of(info), (Words{"warp", "loom"}));
  EXPECT_EQ(value_of(info, "warp"), "wool");
  EXPECT_EQ(value_of(info, "WARP"), "not set");
}

TEST_F(Infos, ADuplicateIsIndependent) {
  OwnedInfo copy;
  MPI_Info_dup(info, copy.out());
  MPI_Info_delete(info, "warp");
  EXPECT_EQ(keys_of(info), Words{"loom"});
  EXPECT_EQ(keys_of(copy), (Words{"warp", "loom"}));
}

TEST_F(Infos, AValueIsCutToTheRoomGiven) {
  EXPECT_EQ(value_of(info, "loom", 2), "up");
  int length = 0;
  int is_set = 0;
  MPI_Info_get_valuelen(info, "loom", &length, &is_set);
  EXPECT_EQ(length, 7);

  std::array<char, 3> value{};
  length = value.size();
  MPI_Info_get_string(info, "loom", &length, value.data(), &is_set);
  EXPECT_STREQ(value.data(), "up");
  EXPECT_EQ(length, 8);
}

TEST_F(Infos, TheEnvironmentDescribesTheJob) {
  EXPECT_EQ(value_of(MPI_INFO_ENV, "maxprocs"), std::to_string(size));
  EXPECT_EQ(value_of(MPI_INFO_ENV, "thread_level"), "MPI_THREAD_MULTIPLE");

  std::array<std::string, 3> words{"weave", "-n", "3"};
  std::array arguments{words[0].data(), words[1].data(), words[2].data()};
  OwnedInfo described;
  MPI_Info_create_env(arguments.size(), arguments.data(), described.out());
  EXPECT_EQ(value_of(described, "command"), "weave");
  EXPECT_EQ(value_of(described, "argv"), "-n 3");
}

std::map<std::string, std::string> description_of_environment() {
  OwnedInfo described;
  MPI_Info_create_env(0, nullptr, described.out());
  std::map<std::string, std::string> entries;
  for (const std::string& key : keys_of(described)) entries[key] = value_of(described, key.c_str());
  return entries;
}

const auto description_before_init = description_of_environment();

TEST_F(Infos, DescribeTheEnvironmentAlikeBeforeAndAfterInit) {
  EXPECT_EQ(description_of_environment(), description_before_init);
  EXPECT_EQ(description_before_init.at("maxprocs"), std::to_string(size));
}

TEST_F(Infos, RefuseWrongKeysAndValues) {
  const ReturnErrors returning;
  std::string long_text(MPI_MAX_INFO_VAL + 1, 'x');
  EXPECT_TRUE(failed_with(MPI_Info_set(info, long_text.c_str(), "v"), MPI_ERR_INFO_KEY, "length of key"));
  EXPECT_TRUE(failed_with(MPI_Info_set(info, "k", long_text.c_str()), MPI_ERR_INFO_VALUE, "length of value"));
  EXPECT_TRUE(failed_with(MPI_Info_delete(info, "shuttle"), MPI_ERR_INFO_NOKEY, "key is \"shuttle\""));
  EXPECT_TRUE(failed_with(MPI_Info_get_nthkey(info, 2, long_text.data()), MPI_ERR_ARG, "n is 2"));
  EXPECT_EQ(keys_of(info), (Words{"warp", "loom"}));
}

}  // namespace
}  // namespace weft::test
