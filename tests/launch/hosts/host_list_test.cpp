#include "launch/hosts/host_list.hpp"

#include <gmock/gmock.h>

#include "launch/hosts/allocation.hpp"
#include "launch/hosts/invitation.hpp"

namespace weft::launch {
namespace {

using testing::HasSubstr;

std::string text_of(const Result<HostList>& hosts) {
  if (!hosts) return hosts.error().message;
  std::string text;
  for (const Host& host : *hosts)
    text += host.name + (host.slots ? "*" + std::to_string(*host.slots) : "") + " ";
  return text;
}

TEST(HostFile, ReadsTheSameHoweverItWasSavedOrSpelt) {
  for (const char* text : {
           "a:2\nb:3\n",
           "a slots=2\nb slots=3",
           "\uFEFFa:2\r\nb:3\r\n",
           "a:2\rb:3\r",
           "# rack 1\n\n  a\tslots = 2 # fast\n\t\nb : 3\n",
           "a\nb\nA\nb:2\n",
           "a slots=2 max_slots=8\nb max-slots=3\nc slots=0\n",
           "a:2 ifhn=a-ib binding=user:0,1\nb:3 SLOTS=3\n",
       }) {
    EXPECT_EQ(text_of(parse_host_file(text)), "a*2 b*3 ") << text;
  }
  EXPECT_EQ(text_of(parse_host_file("me@a\n[fd00::1]:2\nfd00::2 slots=3\n10.0.0.1:4")),
            "me@a fd00::1*2 fd00::2*3 10.0.0.1*4 ");
  EXPECT_EQ(text_of(parse_host_list("a:2, b,,a")), "a*3 b ");
}

TEST(HostFile, ADoubtfulLineIsNamed) {
  for (const auto& [text, message] : std::vector<std::pair<std::string, const char*>>{
           {"a\r\n\r\nb 4", "line 3: what is '4'? For that many ranks, write b:4"},
           {"a b", "line 1: 'b' follows 'a'"},
           {"a,b", "line 1: 'a,b' is not the name of a host"},
           {"a:2 slots=4", "line 1: a has both 2 and 4 slots"},
           {"a:two", "'two' is not a number of ranks"},
           {"a:-1", "'-1' is not a number of ranks"},
           {"a slot=2", "'slot' is not one of"},
           {"fd00::1:4", "Write [fd00::1:4] or [fd00::1]:4"},
           {"-oProxyCommand", "is not the name of a host"},
           {"# nothing\n", "it names no host"},
           {std::string("\xFF\xFE"
                        "a\0",
                        4),
            "UTF-16"},
       }) {
    EXPECT_THAT(text_of(parse_host_file(text)), HasSubstr(message));
  }
}

std::string allocation(const std::string& nodes, const std::string& tasks) {
  Environment environment;
  environment.set("SLURM_JOB_ID", "1");
  environment.set("SLURM_JOB_NODELIST", nodes);
  environment.set("SLURM_TASKS_PER_NODE", tasks);
  return text_of(allocated_hosts(environment));
}

TEST(Allocation, SlurmsListsAreExpanded) {
  EXPECT_EQ(allocation("n[08-10,12],login", "4(x3),2,1"), "n08*4 n09*4 n10*4 n12*2 login*1 ");
  EXPECT_EQ(allocation("r[1-2]n[9-10]-ib", ""), "r1n9-ib r1n10-ib r2n9-ib r2n10-ib ");
  for (const char* bad : {"n[1-", "n[3-1]", "n[a]", "a,,b"})
    EXPECT_THAT(allocation(bad, ""), HasSubstr("is not a list of hosts"));
  EXPECT_THAT(allocation("n[0-4000000000]", ""), HasSubstr("names more than 1000000 hosts"));
}

TEST(Invitation, IsReadBackOnlyIfWholeAndOfThisVersion) {
  const Invitation sent{.key = make_random<Key>(), .guests = {{3, "far"}}};
  const std::string line = sent.to_line();
  EXPECT_EQ(Invitation::parse(line).value().key, sent.key);
  EXPECT_EQ(Invitation::parse(line).value().guests.at(0).name, "far");
  for (std::size_t size = 0; size + 1 < line.size(); ++size)
    EXPECT_FALSE(Invitation::parse(line.substr(0, size)));
  EXPECT_THAT(Invitation::parse("weft 99.0 00\n").error().message, HasSubstr("the launcher's has 99.0"));
}

}  // namespace
}  // namespace weft::launch
