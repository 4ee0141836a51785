#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>

#include "base/bytes.hpp"
#include "base/net/socket.hpp"
#include "cli/doctor/checks.hpp"
#include "launch/placement/cpus.hpp"

namespace weft::cli {
namespace {

using enum Finding::Grade;

rlimit limit_on(decltype(RLIMIT_NOFILE) resource) {
  rlimit limit{};
  ::getrlimit(resource, &limit);
  return limit;
}

Finding check_ports(net::PortRange ports, long cpus) {
  const bool is_any = ports.first == 0;
  const long wanted = is_any ? 1 : cpus + 1;
  std::vector<net::Listener> held;
  while (std::ssize(held) < wanted) {
    auto listener = net::listen_everywhere(ports);
    if (!listener && held.empty())
      return {problem, "ports", listener.error().message + ". Set WEFT_PORTS to a free range"};
    if (!listener) break;
    held.push_back(std::move(*listener));
  }
  if (is_any) return {ok, "ports", "any that the kernel chooses"};
  const std::string range = fmt::format("WEFT_PORTS={}-{}", ports.first, ports.last);
  if (std::ssize(held) == wanted) return {ok, "ports", range};
  return {warning, "ports",
          fmt::format("{} has {} free, and a rank on each processor and a launcher need {}. Widen it", range,
                      held.size(), wanted)};
}

Finding check_memlock() {
  const rlim_t limit = limit_on(RLIMIT_MEMLOCK).rlim_cur;
  if (limit == RLIM_INFINITY) return {ok, "memlock", "unlimited"};
  std::error_code none;
  if (std::filesystem::is_empty("/sys/class/infiniband", none) || none)
    return {ok, "memlock", fmt::format("{} KiB, which is enough with no RDMA device", limit / kib)};
  return {warning, "memlock",
          fmt::format(
              "{} KiB, which RDMA will soon use up. Set memlock to unlimited in /etc/security/limits.conf, "
              "and LimitMEMLOCK=infinity for slurmd",
              limit / kib)};
}

// As between ranks, the reader is no ancestor of the owner, which has allowed a process above both.
Finding check_cross_memory() {
  const pid_t owner = ::getpid();
  ::prctl(PR_SET_PTRACER, owner, 0, 0, 0);
  const pid_t reader = ::fork();
  if (reader == 0) {
    int original = 0;
    int copy = 0;
    const iovec from{&original, sizeof original};
    const iovec to{&copy, sizeof copy};
    ::_exit(::process_vm_readv(owner, &to, 1, &from, 1, 0) < 0 ? errno : 0);
  }
  int status = 0;
  if (reader < 0 || ::waitpid(reader, &status, 0) != reader)
    return {problem, "cross-memory", "no process can be started to try it. Raise `ulimit -u`"};
  if (status == 0) return {ok, "cross-memory", "ranks can copy from one another's memory"};
  return {
      warning, "cross-memory",
      fmt::format(
          "process_vm_readv fails ({}), so large messages take an extra copy. Set kernel.yama.ptrace_scope "
          "to 0 or 1, or allow the call in the container's seccomp profile",
          WIFEXITED(status) ? std::generic_category().message(WEXITSTATUS(status)) : "it kills its caller")};
}

Finding check_descriptors(long cpus) {
  const rlim_t limit = limit_on(RLIMIT_NOFILE).rlim_max;
  if (limit >= std::max<rlim_t>(4096, 16 * cpus)) return {ok, "descriptors", fmt::format("up to {}", limit)};
  return {warning, "descriptors",
          fmt::format(
              "at most {}, and a rank needs one for each peer on another host and two for each here. Raise "
              "nofile in /etc/security/limits.conf (see `ulimit -Hn`)",
              limit)};
}

Finding check_quota(long cpus) {
  const std::optional<double> quota = launch::cpu_quota();
  if (!quota || *quota >= static_cast<double>(cpus))
    return {ok, "cpu quota", fmt::format("all of {} processors", cpus)};
  return {warning, "cpu quota",
          fmt::format(
              "the time of {:g} processors out of {}, so waiting ranks are throttled. Run no more ranks than "
              "that, or give the container a cpuset in place of the quota",
              *quota, cpus)};
}

}  // namespace

Findings check_host(const Settings& settings) {
  const long cpus = std::ssize(launch::allowed_cpus());
  return {{ok, "version", "Weft " WEFT_VERSION},
          check_ports(settings.ports, cpus),
          check_memlock(),
          check_cross_memory(),
          check_descriptors(cpus),
          check_quota(cpus)};
}

}  // namespace weft::cli
