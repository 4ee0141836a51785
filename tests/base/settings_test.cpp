#include "base/settings.hpp"

#include <gtest/gtest.h>

#include "base/bytes.hpp"

namespace weft {
namespace {

Result<Settings> read(std::vector<const char*> environment) {
  environment.push_back(nullptr);
  return read_settings(environment.data());
}

testing::AssertionResult mentions(const std::string& text, std::initializer_list<std::string_view> parts) {
  for (const std::string_view part : parts) {
    if (text.find(part) == std::string::npos) return testing::AssertionFailure() << text << " lacks " << part;
  }
  return testing::AssertionSuccess();
}

TEST(Settings, AnAbsentOrEmptyVariableMeansTheDefault) {
  for (const auto& settings :
       {read_settings(nullptr), read({"WEFT_LINKS=", "WEFT_EAGER_BUDGET=", "WEFTY=1", "X"})}) {
    EXPECT_EQ(settings.value().links.front(), "shm");
    EXPECT_EQ(settings.value().links.back(), "tcp");
    EXPECT_EQ(settings.value().eager_budget, 16 * mib);
    EXPECT_EQ(settings.value().log, LogLevel::warning);
    EXPECT_TRUE(settings.value().warnings.empty());
  }
}

TEST(Settings, CaseAndSpacesDoNotMatter) {
  const Settings settings = read({"WEFT_LINKS=TCP , shm", "WEFT_LOG= Info"}).value();
  EXPECT_EQ(settings.links, (std::vector<std::string>{"tcp", "shm"}));
  EXPECT_EQ(settings.log, LogLevel::info);
}

TEST(Settings, SizesTakeAUnit) {
  EXPECT_EQ(read({"WEFT_EAGER_BUDGET=0"}).value().eager_budget, 0);
  EXPECT_EQ(read({"WEFT_EAGER_BUDGET=3k"}).value().eager_budget, 3072);
  EXPECT_EQ(read({"WEFT_EAGER_BUDGET=2 MiB"}).value().eager_budget, 2 * mib);
  EXPECT_EQ(read({"WEFT_EAGER_BUDGET=5GB"}).value().eager_budget, 5120 * mib);
}

TEST(Settings, ABadSizeIsNamedWithAnExample) {
  for (const char* entry : {"WEFT_EAGER_BUDGET=-1", "WEFT_EAGER_BUDGET=1.5M", "WEFT_EAGER_BUDGET=M",
                            "WEFT_EAGER_BUDGET=99999999999G", "WEFT_EAGER_BUDGET=99999999999999999999"}) {
    const Result<Settings> settings = read({entry});
    ASSERT_FALSE(settings) << entry;
    EXPECT_TRUE(mentions(settings.error().message, {entry, "16M"}));
  }
}

TEST(Settings, PortsAreARangeOrOnePort) {
  for (const char* entry : {"WEFT_PORTS=5000-5010", "WEFT_PORTS=5000:5010", "WEFT_PORTS= 5000 - 5010"}) {
    EXPECT_EQ(read({entry}).value().ports.first, 5000);
    EXPECT_EQ(read({entry}).value().ports.last, 5010);
  }
  EXPECT_EQ(read({"WEFT_PORTS=65535"}).value().ports.first, 65535);
  for (const char* entry :
       {"WEFT_PORTS=0-5", "WEFT_PORTS=9-8", "WEFT_PORTS=1-65536", "WEFT_PORTS=1-2-3", "WEFT_PORTS=5-"})
    EXPECT_TRUE(mentions(read({entry}).error().message, {entry, "50000-50100"}));
}

TEST(Settings, TheHostTimeoutIsInSeconds) {
  EXPECT_EQ(read({}).value().host_timeout, Settings().host_timeout);
  EXPECT_EQ(read({"WEFT_HOST_TIMEOUT=0.5 s"}).value().host_timeout, std::chrono::milliseconds(500));
  for (const char* entry :
       {"WEFT_HOST_TIMEOUT=0", "WEFT_HOST_TIMEOUT=nan", "WEFT_HOST_TIMEOUT=5m", "WEFT_HOST_TIMEOUT=1e99"})
    EXPECT_TRUE(mentions(read({entry}).error().message, {entry, "seconds"}));
}

TEST(Settings, RdmaPolicyIsReadAndKeptInRange) {
  const RdmaSettings rdma = read({"WEFT_DEVICES=mlx5_0:2, Irdma1", "WEFT_MTU=1k", "WEFT_PARTITION_KEY=0x8001",
                                  "WEFT_TRAFFIC_CLASS=106"})
                                .value()
                                .rdma;
  ASSERT_EQ(rdma.devices.size(), 2);
  EXPECT_TRUE(rdma.devices[0].name == "mlx5_0" && rdma.devices[0].port == 2);
  EXPECT_TRUE(rdma.devices[1].name == "Irdma1" && !rdma.devices[1].port);
  EXPECT_TRUE(rdma.mtu == 1024 && rdma.partition_key == 0x8001 && rdma.traffic_class == 106 &&
              !rdma.gid_index);
  for (const char* entry : {"WEFT_DEVICES=a,", "WEFT_DEVICES=a:0", "WEFT_DEVICES=a:1:2", "WEFT_MTU=1500",
                            "WEFT_MTU=8192", "WEFT_SERVICE_LEVEL=16", "WEFT_GID_INDEX=-1",
                            "WEFT_ACK_TIMEOUT=0", "WEFT_RETRY_COUNT=7", "WEFT_PARTITION_KEY=0x"}) {
    const Result<Settings> settings = read({entry});
    ASSERT_FALSE(settings) << entry;
    EXPECT_TRUE(mentions(settings.error().message, {entry, "expected"}));
  }
}

TEST(Settings, ABadChoiceIsNamedWithTheValidOnes) {
  EXPECT_TRUE(
      mentions(read({"WEFT_LINKS=shm,udp"}).error().message, {"WEFT_LINKS=shm,udp", "'udp'", "shm", "tcp"}));
  EXPECT_TRUE(mentions(read({"WEFT_LOG=loud"}).error().message, {"WEFT_LOG=loud", "error, warning, info"}));
  EXPECT_FALSE(read({"WEFT_LINKS=shm,"}));
}

TEST(Settings, ACommandIsASettingLikeAnyOther) {
  for (const std::string name : {"WEFT_CC", "WEFT_CXX", "WEFT_FC", "WEFT_RSH"}) {
    EXPECT_TRUE(read({(name + "=ccache cc").c_str()}));
    EXPECT_TRUE(mentions(read({(name + "= ").c_str()}).error().message, {name, "expected a command"}));
  }
  EXPECT_TRUE(mentions(read({"WEFT_CXXX=g++"}).value().warnings.at(0), {"Did you mean WEFT_CXX?"}));
}

TEST(Settings, AMisspeltNameGetsAWarningWithAGuessOnlyIfOneIsNear) {
  const Settings settings = read({"WEFT_LINK=tcp", "WEFT_RANK=3", "WEFT_QUITE_UNHEARD_OF=1"}).value();
  ASSERT_EQ(settings.warnings.size(), 2);
  EXPECT_TRUE(mentions(settings.warnings[0], {"WEFT_LINK is not", "Did you mean WEFT_LINKS?"}));
  EXPECT_TRUE(mentions(settings.warnings[1], {"WEFT_QUITE_UNHEARD_OF", "WEFT_EAGER_BUDGET"}));
  EXPECT_FALSE(mentions(settings.warnings[1], {"Did you mean"}));
  EXPECT_EQ(settings.links.front(), "shm");
}

}  // namespace
}  // namespace weft
