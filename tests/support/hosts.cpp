#include "support/hosts.hpp"

#include <fmt/core.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <fstream>

#include "base/text.hpp"

namespace weft::test {
namespace {

constexpr std::string_view system_path = "PATH=/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin";

void require(bool succeeded, const char* step) {
  if (!succeeded) throw std::system_error(errno, std::generic_category(), step);
}

/// Root stays itself, since servers such as sshd change to other users.
void become_root() {
  if (::getuid() == 0) return;
  const std::string user = fmt::format("0 {} 1", ::getuid());
  const std::string group = fmt::format("0 {} 1", ::getgid());
  require(::unshare(CLONE_NEWUSER) == 0, "making a user namespace");
  std::ofstream("/proc/self/setgroups") << "deny";
  std::ofstream("/proc/self/uid_map") << user;
  std::ofstream("/proc/self/gid_map") << group;
}

void become_head(int count) {
  become_root();
  require(::unshare(CLONE_NEWNET | CLONE_NEWNS | CLONE_NEWUTS) == 0, "making namespaces");
  require(::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0, "making the mounts private");
  require(::mount("hosts", "/run", "tmpfs", 0, "mode=755") == 0, "mounting /run");
  const std::string name = Hosts::name(Hosts::head);
  require(::sethostname(name.data(), name.size()) == 0, "naming the head");

  std::string names = "127.0.0.1 localhost\n";
  for (int host = Hosts::head; host < count; ++host)
    names += fmt::format("{} {}\n", Hosts::address(host), Hosts::name(host));
  std::ofstream("/run/hosts") << names;
  require(::mount("/run/hosts", "/etc/hosts", nullptr, MS_BIND, nullptr) == 0, "mounting /etc/hosts");
}

void write_rsh() {
  std::ofstream(Hosts::rsh()) << fmt::format(R"(#!/bin/sh
host=$1
shift
[ -e "/run/netns/$host" ] || {{ echo "rsh: $host: no such host" >&2; exit 255; }}
cd /
exec env -i {} HOME=/run nsenter --net="/run/netns/$host" --uts="/run/$host.uts" setsid -fw sh -c "$*"
)",
                                             system_path);
  std::filesystem::permissions(Hosts::rsh(), std::filesystem::perms::owner_all);
}

ino_t identity_of(const std::string& network_namespace) {
  struct stat status{};
  return ::stat(network_namespace.c_str(), &status) == 0 ? status.st_ino : 0;
}

}  // namespace

std::string Hosts::obstacle() {
  Command probe{.words = {"unshare", "--net", "--mount", "sh", "-ec",
                          "ip link add br0 type bridge; ip link add type veth; nft add table inet probe"},
                .environment = {std::string(system_path)}};
  if (::getuid() != 0) probe.words.insert(probe.words.begin() + 1, "--map-root-user");
  const Outcome outcome = run(probe);
  return outcome.status == 0 ? "" : "needs network namespaces, iproute2 and nftables: " + outcome.err;
}

Hosts::Hosts(int count) : count_(count) {
  become_head(count);
  write_rsh();
  std::string script = fmt::format(
      "ip link set lo up; ip link add br0 type bridge; ip address add {}/24 dev br0; ip link set br0 up\n",
      address(head));
  for (int host = 0; host < count; ++host) {
    script += fmt::format(R"(ip netns add {0}; : >/run/{0}.uts; unshare --uts=/run/{0}.uts hostname {0}
ip link add {0} up master br0 type veth peer name eth0 netns {0}
printf 'link set lo up\naddress add {1}/24 dev eth0\nlink set eth0 up\n' | nsenter --net=/run/netns/{0} ip -batch -
)",
                          name(host), address(host));
  }
  shell(head, script);
}

Hosts::~Hosts() {
  for (int host = 0; host < count_; ++host) {
    for (const pid_t pid : processes_on(host)) ::kill(pid, SIGKILL);
  }
}

std::string Hosts::name(int host) { return host == head ? "head" : fmt::format("host{}", host); }
std::string Hosts::address(int host) { return fmt::format("10.77.0.{}", host + 2); }
std::string Hosts::rsh() { return "/run/rsh"; }

std::string Hosts::list(int ranks_each) const {
  std::string text;
  for (int host = 0; host < count_; ++host)
    text += fmt::format("{}{}:{}", host == 0 ? "" : ",", name(host), ranks_each);
  return text;
}

Command Hosts::on(int host, Command command) {
  if (host == head) return command;
  command.words.insert(command.words.begin(),
                       {"nsenter", "--net=/run/netns/" + name(host), "--uts=/run/" + name(host) + ".uts"});
  return command;
}

std::string Hosts::shell(int host, const std::string& script) const {
  const Outcome outcome =
      run(on(host, {.words = {"sh", "-ec", script}, .environment = {std::string(system_path)}}));
  if (outcome.status != 0)
    throw std::runtime_error(fmt::format("on {}: {}: {}", name(host), script, outcome.err));
  return outcome.out;
}

// Both ways at the entry of an interface, since a sender is told of a drop in its own output.
void Hosts::cut(int host) const {
  constexpr std::string_view rules =
      "nft 'add table netdev cut_{0}; add chain netdev cut_{0} entry "
      "{{ type filter hook ingress device {0} priority 0; policy drop; }}'";
  shell(host, fmt::format(rules, "eth0"));
  shell(head, fmt::format(rules, name(host)));
}

void Hosts::mend(int host) const {
  shell(head, "nft delete table netdev cut_" + name(host));
  shell(host, "nft delete table netdev cut_eth0");
}

int Hosts::reset_connections(int host) const {
  return static_cast<int>(lines_of(shell(host, "ss --kill --tcp --no-header state established")).size());
}

std::vector<pid_t> Hosts::processes_on(int host) {
  const ino_t network = identity_of("/run/netns/" + name(host));
  std::vector<pid_t> pids;
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    const auto pid = to_number(entry.path().filename().string());
    if (pid && network != 0 && identity_of(entry.path() / "ns/net") == network) pids.push_back(*pid);
  }
  return pids;
}

bool Hosts::empties(int host, std::chrono::seconds limit) {
  const auto deadline = std::chrono::steady_clock::now() + limit;
  while (!processes_on(host).empty()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    ::usleep(10'000);
  }
  return true;
}

}  // namespace weft::test
