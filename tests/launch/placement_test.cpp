#include "cli/placement_options.hpp"
#include "launch/jobs.hpp"
#include "launch/placement/cpus.hpp"
#include "launch/placement/plan.hpp"

namespace weft::launch {
namespace {

using test::Words;
using testing::HasSubstr;

/// Two packages of four cores. As on Intel's, core c has the hardware threads c and c + 8.
class Planning : public testing::Test {
 protected:
  static Topology synthetic(const std::string& usable) {
    ::setenv("HWLOC_SYNTHETIC",
             "pack:2 [numa] l3:2 core:2 pu:2(indexes=0,8,1,9,2,10,3,11,4,12,5,13,6,14,7,15)", 1);
    Topology topology = discover_topology(parse_cpus(usable).value()).value();
    ::unsetenv("HWLOC_SYNTHETIC");
    return topology;
  }

  Words plan(const Policy& policy, int ranks, std::optional<int> threads = std::nullopt) const {
    Words lists;
    for (const Cpus& cpus :
         plan_bindings(synthetic(usable), parse_cpus(free).value(), policy, {ranks, threads})) {
      lists.push_back(format_list(cpus));
    }
    return lists;
  }

  std::string usable = "0-15";
  std::string free = "0-15";
};

TEST_F(Planning, RanksWithUnknownThreadsShareOutTheMachine) {
  EXPECT_EQ(plan({}, 2), (Words{"0-3,8-11", "4-7,12-15"}));
  EXPECT_EQ(plan({}, 3), (Words{"0-1,8-9", "2-4,10-12", "5-7,13-15"}));
}

TEST_F(Planning, EachThreadGetsACore) {
  EXPECT_EQ(plan({}, 2, 1), (Words{"0,8", "1,9"}));
  EXPECT_EQ(plan({}, 4, 1), (Words{"0,8", "2,10", "4,12", "6,14"}));
  EXPECT_EQ(plan({}, 2, 3), (Words{"0-2,8-10", "3-5,11-13"}));
}

TEST_F(Planning, NothingIsBoundUnaskedIfThatWouldStackThreads) {
  EXPECT_EQ(plan({}, 9), Words());
  EXPECT_EQ(plan({}, 3, 3), Words());
  EXPECT_EQ(plan({.map_by = Level::core}, 9), Words());
}

TEST_F(Planning, AnotherJobsCoresAreAvoided) {
  free = "1-7,10-15";  // Core 1 is half taken.
  EXPECT_EQ(plan({}, 2, 1), (Words{"2,10", "3,11"}));
  EXPECT_EQ(plan({.bind_to = Level::core}, 2), (Words{"2,10", "3,11"}));
  EXPECT_EQ(plan({}, 7, 1), Words());
  EXPECT_EQ(plan({}, 2), Words());
}

TEST_F(Planning, ItStaysInsideTheCpuset) {
  usable = "2-5";
  EXPECT_EQ(plan({}, 2), (Words{"2-3", "4-5"}));
  EXPECT_EQ(plan({.bind_to = Level::package}, 2), (Words{"2-3", "4-5"}));
  EXPECT_EQ(plan({.bind_to = Level::core}, 6), (Words{"2", "3", "4", "5", "2", "3"}));
}

TEST_F(Planning, OrdersAreFollowed) {
  const auto told = [&](std::string_view map_by, std::string_view bind_to, int ranks) {
    Policy policy;
    EXPECT_TRUE(map_by.empty() || cli::parse_map_by(map_by, policy));
    EXPECT_TRUE(bind_to.empty() || cli::parse_bind_to(bind_to, policy));
    return plan(policy, ranks);
  };
  EXPECT_EQ(told("", "hwthread", 3), (Words{"0", "8", "1"}));
  EXPECT_EQ(told("", "core:2", 2), (Words{"0-1,8-9", "2-3,10-11"}));
  EXPECT_EQ(told("", "l3cache", 2), (Words{"0-1,8-9", "2-3,10-11"}));
  EXPECT_EQ(told("numa", "", 3), (Words{"0-3,8-11", "4-7,12-15", "0-3,8-11"}));
  EXPECT_EQ(told("socket", "core", 4), (Words{"0,8", "4,12", "1,9", "5,13"}));
  EXPECT_EQ(told("core", "socket", 2), (Words{"0-3,8-11", "0-3,8-11"}));
  EXPECT_EQ(told("slot:PE=3", "", 2), (Words{"0-2,8-10", "3-5,11-13"}));
  EXPECT_EQ(told("ppr:2:socket:PE=2", "", 3), (Words{"0-1,8-9", "2-3,10-11", "4-5,12-13"}));
  EXPECT_EQ(told("ppr:2:core", "", 3), (Words{"0,8", "0,8", "1,9"}));
  EXPECT_EQ(told("socket", "none", 2), Words());
}

TEST(CpuLists, RoundTripAndRefuseNonsense) {
  EXPECT_EQ(format_list(parse_cpus("8,0-3,2,10-11").value()), "0-3,8,10-11");
  for (const char* bad : {"", "a", "3-1", "1-2-3", "-1", "0,", "99999999"})
    EXPECT_FALSE(parse_cpus(bad)) << bad;
}

TEST(CpuQuota, IsTheTightestOnTheWayUpInEitherVersion) {
  const test::Scratch root;
  root.write("proc/self/cgroup", "0::/pods/ours\n");
  root.write("sys/fs/cgroup/pods/ours/cpu.max", "max 100000\n");
  EXPECT_EQ(cpu_quota(root.path()), std::nullopt);
  root.write("sys/fs/cgroup/cpu.max", "800000 100000\n");
  root.write("sys/fs/cgroup/pods/cpu.max", "250000 100000\n");
  EXPECT_EQ(cpu_quota(root.path()), 2.5);

  root.write("proc/self/cgroup", "3:cpuset:/\n2:cpu,cpuacct:/hidden/from/us\n");
  root.write("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
  root.write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
  EXPECT_EQ(cpu_quota(root.path()), std::nullopt);
  root.write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "50000\n");
  EXPECT_EQ(cpu_quota(root.path()), 0.5);
}

/// Real jobs on two processors. Their own namespaces hide other jobs' claims and the machine's quota.
class Binding : public testing::Test {
 protected:
  void SetUp() override {
    if (cpus.size() < 2) GTEST_SKIP() << "needs two processors";
    cpus.resize(2);
    if (test::run({.words = {"unshare", "-rnm", "true"}}).status != 0)
      GTEST_SKIP() << "needs user namespaces";
  }

  /// In the script, $run is `weft run`, and $show prints a rank and its processors.
  test::Outcome script(const std::string& text) const {
    const test::Scratch scratch;
    const std::string show =
        scratch.write("show", "echo $WEFT_RANK $(grep Cpus_allowed_list /proc/self/status | cut -f2)", true);
    return test::run({.words = {"unshare", "-rnm", "taskset", "-c", both(), "sh", "-ec",
                                "mount -t tmpfs none /sys/fs/cgroup; " + text},
                      .environment = {"run=" + test::staged("bin/mpiexec"), "show=" + show,
                                      "actor=" + test::built("actor"), "OMP_NUM_THREADS",
                                      "HWLOC_SYNTHETIC=core:" + std::to_string(cpus[1] + 1) + " pu:1"}});
  }
  [[nodiscard]] std::string both() const { return format_list(cpus); }
  [[nodiscard]] Words bound() const {
    return {"0 " + std::to_string(cpus[0]), "1 " + std::to_string(cpus[1])};
  }
  [[nodiscard]] Words unbound() const { return {"0 " + both(), "1 " + both()}; }

  Cpus cpus = allowed_cpus();
};

TEST_F(Binding, TwoRanksGetACoreEach) {
  EXPECT_TRUE(test::printed(script("$run -n 2 $show"), bound()));
  EXPECT_THAT(script("$run -n 2 --report-bindings true").err,
              HasSubstr("rank 1 is bound to CPUs " + std::to_string(cpus[1])));
}

TEST_F(Binding, ThreadsAndOrdersKeepRanksUnbound) {
  EXPECT_TRUE(test::printed(script("OMP_NUM_THREADS=2,1 $run -n 2 $show"), unbound()));
  EXPECT_TRUE(test::printed(script("$run -n 2 --bind-to none $show"), unbound()));
}

TEST_F(Binding, ASecondJobKeepsOffTheFirstOnesCoresOnlyWhileItRuns) {
  EXPECT_TRUE(test::printed(script("{ $run -n 2 sh -c 'echo $PPID; exec sleep 20' 2>/dev/null || true; } | { "
                                   "read first; $run -n 2 $show; kill $first; cat >/dev/null; }"),
                            unbound()));
  EXPECT_TRUE(test::printed(script("$run -n 2 true; $run -n 2 $show"), bound()));
}

TEST_F(Binding, ACpuSetConfinesEvenUnboundRanks) {
  const std::string last = std::to_string(cpus[1]);
  EXPECT_TRUE(test::printed(script("$run -n 2 --cpu-set " + last + " $show"), {"0 " + last, "1 " + last}));
  EXPECT_TRUE(test::failed_with(script("$run --cpu-set 60000 true"), 2, "only the processors " + both()));
}

TEST_F(Binding, RanksPerPartImplyTheirNumber) {
  EXPECT_TRUE(test::printed(script("$run --map-by ppr:1:core $show"), bound()));
}

TEST_F(Binding, AJobIsCrowdedByItsAffinityMaskOrItsQuota) {
  const std::string ask = " $actor join exchange 0:crowded leave";
  EXPECT_TRUE(test::printed(script("$run -n 2" + ask), {"roomy"}));
  EXPECT_TRUE(test::printed(script("$run -n 3" + ask), {"crowded"}));
  const std::string quota =
      "cd /sys/fs/cgroup; mkdir cpu; echo 100 100 >cpu.max; echo 100 | tee cpu/cpu.cfs_quota_us "
      ">cpu/cpu.cfs_period_us; ";
  EXPECT_TRUE(test::printed(script(quota + "$run -n 2" + ask), {"crowded"}));
  EXPECT_TRUE(test::printed(script(quota + "$run -n 2 $show"), unbound()));
}

}  // namespace
}  // namespace weft::launch
