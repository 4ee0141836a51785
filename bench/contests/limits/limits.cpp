// limits ROW: times the machine with no library, and prints "row ROW MICROSECONDS".

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string_view>
#include <vector>

namespace {

constexpr std::size_t mib = 1 << 20;
constexpr int batches = 5;

void require(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "limits: %s failed: %s\n", what, std::strerror(errno));
  std::_Exit(1);
}

/// Two lines long, since a processor may fetch lines in pairs.
struct alignas(128) Line {
  std::atomic<long> value;

  void await(long wanted) const {
    while (value.load(std::memory_order_acquire) < wanted) {
    }
  }
  void await_yielding(long wanted) const {
    while (value.load(std::memory_order_acquire) < wanted) sched_yield();
  }
  void set(long next) { value.store(next, std::memory_order_release); }
};

/// Two, which the processes that are forked later share.
Line* shared_lines() {
  void* page = mmap(nullptr, 2 * sizeof(Line), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  require(page != MAP_FAILED, "mmap");
  return static_cast<Line*>(page);
}

void keep_to_core(int index) {
  cpu_set_t cores;
  require(sched_getaffinity(0, sizeof cores, &cores) == 0, "sched_getaffinity");
  index %= CPU_COUNT(&cores);
  for (int core = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &cores) && index-- != 0) CPU_CLR(core, &cores);
  }
  require(sched_setaffinity(0, sizeof cores, &cores) == 0, "sched_setaffinity");
}

/// Microseconds for one `step`, in the median batch. Steps are numbered from 1.
double time_steps(long per_batch, auto step) {
  std::array<double, batches> times{};
  long number = 0;
  for (double& time : times) {
    const auto start = std::chrono::steady_clock::now();
    for (long i = 0; i < per_batch; ++i) step(++number);
    const std::chrono::duration<double, std::micro> taken = std::chrono::steady_clock::now() - start;
    time = taken.count() / static_cast<double>(per_batch);
  }
  std::ranges::sort(times);
  return times[batches / 2];
}

/// Runs `play(index)` in so many processes, dealt out over so many cores, and gives the result of the first.
double in_processes(int processes, int cores, auto play) {
  for (int index = 1; index < processes; ++index) {
    const pid_t child = fork();
    require(child >= 0, "fork");
    if (child > 0) continue;
    keep_to_core(index % cores);
    play(index);
    std::_Exit(0);
  }
  keep_to_core(0);
  const double time = play(0);
  for (int status = 0; wait(&status) > 0;) require(status == 0, "a child");
  return time;
}

/// One way, between two cores.
double ping_pong_on_lines(int count) {
  Line* lines = shared_lines();
  return in_processes(2, 2, [&](int index) {
    Line& out = lines[index % count];
    const Line& in = lines[(index + 1) % count];
    const auto round_trip = [&](long trip) {
      if (index == 0) out.set(2 * trip - 1);
      in.await(2 * trip - index);
      if (index == 1) out.set(2 * trip);
    };
    return time_steps(10'000, round_trip) / 2;
  });
}

std::array<int, 2> loopback_connection() {
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t length = sizeof address;
  const int listener = socket(AF_INET, SOCK_STREAM, 0);
  const int client = socket(AF_INET, SOCK_STREAM, 0);
  require(bind(listener, generic, length) == 0 && listen(listener, 1) == 0 &&
              getsockname(listener, generic, &length) == 0 && connect(client, generic, length) == 0,
          "connecting");
  const std::array ends{client, accept(listener, nullptr, nullptr)};
  const int yes = 1;
  for (const int end : ends)
    require(setsockopt(end, IPPROTO_TCP, TCP_NODELAY, &yes, sizeof yes) == 0, "accepting");
  return ends;
}

/// `call` is send or recv, and is spun on.
void move_all(auto call, int end, std::vector<char>& data) {
  for (std::size_t done = 0; done < data.size();) {
    const ssize_t moved = call(end, &data[done], data.size() - done, MSG_DONTWAIT);
    require(moved > 0 || (moved < 0 && errno == EAGAIN), "the connection");
    if (moved > 0) done += static_cast<std::size_t>(moved);
  }
}

/// One way.
double ping_pong_on_tcp(std::size_t bytes, long trips) {
  const std::array ends = loopback_connection();
  return in_processes(2, 2, [&](int index) {
    std::vector<char> data(bytes);
    const auto round_trip = [&](long) {
      if (index == 0) move_all(send, ends[index], data);
      move_all(recv, ends[index], data);
      if (index == 1) move_all(send, ends[index], data);
    };
    return time_steps(trips, round_trip) / 2;
  });
}

/// Each MiB is copied once, in the order of its filling, so that the rest has pushed it out of the caches.
double copy_cold(bool between_processes) {
  constexpr long copies = 8;
  constexpr std::size_t bytes = 128 * mib;
  Line* lines = shared_lines();  // The owner's process id, once it has the data, and then the end.
  auto* from = static_cast<char*>(
      mmap(nullptr, 2 * bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  require(from != MAP_FAILED, "mmap");
  char* to = from + bytes;
  const int owner = between_processes ? 1 : 0;
  return in_processes(owner + 1, 2, [&](int index) {
    if (index == owner) {
      std::memset(from, 1, bytes);
      lines[0].set(getpid());
    }
    if (index == 1) {
      lines[1].await_yielding(1);
      return 0.0;
    }
    std::memset(to, 0, bytes);
    lines[0].await_yielding(1);
    const auto process = static_cast<pid_t>(lines[0].value.load());
    const double time = time_steps(copies, [&](long step) {
      const iovec source{from + step * mib, mib};
      const iovec target{to + step * mib, mib};
      if (between_processes) {
        require(process_vm_readv(process, &target, 1, &source, 1, 0) == ssize_t{mib}, "process_vm_readv");
      } else {
        std::memcpy(target.iov_base, source.iov_base, mib);
      }
    });
    lines[1].set(1);
    require(std::count(to, to + bytes, 1) == copies * batches * ssize_t{mib}, "the copy");
    return time;
  });
}

/// Four processes on each of two cores, which yield while they wait.
double crowded_barrier() {
  constexpr int processes = 8;
  Line& arrivals = *shared_lines();
  return in_processes(processes, 2, [&](int) {
    return time_steps(300, [&](long barrier) {
      arrivals.value.fetch_add(1);
      arrivals.await_yielding(barrier * processes);
    });
  });
}

double uncontended_atomic_add() {
  Line& counter = *shared_lines();
  return time_steps(200'000, [&](long) { counter.value.fetch_add(1); });
}

/// Two processes on one core hand it to each other with sched_yield.
double context_switch() {
  Line& turn = *shared_lines();
  return in_processes(2, 1, [&](int index) {
    const auto there_and_back = [&](long trip) {
      turn.await_yielding(2 * (trip - 1) + index);
      turn.set(2 * trip - 1 + index);
    };
    return time_steps(1000, there_and_back) / 2;
  });
}

struct Limit {
  std::string_view name;
  double (*time)();
};

constexpr std::array limits{
    Limit{"line-bounced", [] { return ping_pong_on_lines(1); }},
    Limit{"line-each-way", [] { return ping_pong_on_lines(2); }},
    Limit{"tcp-8", [] { return ping_pong_on_tcp(8, 300); }},
    Limit{"tcp-1m", [] { return ping_pong_on_tcp(mib, 8); }},
    Limit{"memcpy-1m", [] { return copy_cold(false); }},
    Limit{"readv-1m", [] { return copy_cold(true); }},
    Limit{"barrier-8", crowded_barrier},
    Limit{"atomic-add", uncontended_atomic_add},
    Limit{"context-switch", context_switch},
};

}  // namespace

int main(int argc, char** argv) {
  const auto* limit = std::ranges::find(limits, std::string_view(argc == 2 ? argv[1] : ""), &Limit::name);
  if (limit == limits.end()) {
    std::fputs("usage: limits ROW\n", stderr);
    return 2;
  }
  std::printf("row %s %f\n", argv[1], limit->time());
}
