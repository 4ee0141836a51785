#include "scarcity/famine.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <bit>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <tuple>
#include <utility>

namespace {

enum class Resource : std::uint8_t { none, allocations, calls, descriptors };

Resource scarce = Resource::none;
long first_to_fail = 0;
long last_to_fail = 0;
std::atomic<long> uses;
std::atomic<bool>* has_struck = nullptr;  // Shared with forked children.

void announce(std::string_view function) {
  if (has_struck->exchange(true)) return;
  const auto part = [](std::string_view text) { return iovec{const_cast<char*>(text.data()), text.size()}; };
  const std::array line{part(weft::test::famine_mark), part(function), part("\n")};
  std::ignore = ::writev(STDERR_FILENO, line.data(), line.size());
}

bool refuses(Resource resource, std::string_view function, int error) {
  if (resource != scarce) return false;
  if (const long use = ++uses; use < first_to_fail || use > last_to_fail) return false;
  announce(function);
  errno = error;
  return true;
}

// How often a socket is polled in vain is a matter of timing.
bool has_news(long socket) {
  pollfd request{.fd = static_cast<int>(socket), .events = POLLIN};
  return scarce == Resource::calls && ::poll(&request, 1, 0) > 0;
}

// Every function that can be made to fail takes at most six integers or pointers.
using Function = long (*)(long, long, long, long, long, long);

void note_real_failure(std::string_view function, bool has_failed) {
  if (has_failed && scarce == Resource::descriptors) announce(function);
}

[[gnu::constructor]] void prepare() {
  has_struck = static_cast<std::atomic<bool>*>(
      ::mmap(nullptr, sizeof *has_struck, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  if (std::getenv("WEFT_RANK") == nullptr) famine_cast_as("launcher");
}

}  // namespace

void famine_cast_as(const char* role) {
  const char* plan = std::getenv("FAMINE");
  std::array<char, 16> victim{};
  std::array<char, 16> resource{};
  if (plan == nullptr ||
      std::sscanf(plan, "%15s %15s %ld %ld", victim.data(), resource.data(), &first_to_fail, &last_to_fail) !=
          4 ||
      std::strcmp(victim.data(), role) != 0) {
    return;
  }
  const std::string_view name = resource.data();
  scarce = name == "allocations" ? Resource::allocations
           : name == "calls"     ? Resource::calls
                                 : Resource::descriptors;
  const rlimit limit{static_cast<rlim_t>(first_to_fail), static_cast<rlim_t>(first_to_fail)};
  if (scarce == Resource::descriptors) ::setrlimit(RLIMIT_NOFILE, &limit);
}

bool famine_is_here_to_stay() { return *has_struck && last_to_fail == LONG_MAX; }

// The labels give these the C library's names, without its declarations.
#define STAND_IN(label, name)                                                                         \
  extern "C" [[gnu::visibility("default")]] long name(long, long, long, long, long, long) asm(label); \
  long name([[maybe_unused]] long a, [[maybe_unused]] long b, [[maybe_unused]] long c,                \
            [[maybe_unused]] long d, [[maybe_unused]] long e, [[maybe_unused]] long f)

#define ALLOCATOR(name, real, failure)                                                       \
  extern "C" long real_##name(long, long, long) asm(real);                                   \
  STAND_IN(#name, scarce_##name) {                                                           \
    return refuses(Resource::allocations, #name, ENOMEM) ? (failure) : real_##name(a, b, c); \
  }

#define CALL_IF(name, takes_resource, error, failure)                                 \
  STAND_IN(#name, scarce_##name) {                                                    \
    static const auto real = std::bit_cast<Function>(::dlsym(RTLD_NEXT, #name));      \
    if ((takes_resource) && refuses(Resource::calls, #name, error)) return (failure); \
    const int before = std::exchange(errno, 0);                                       \
    const long result = real(a, b, c, d, e, f);                                       \
    note_real_failure(#name, errno == EMFILE);                                        \
    if (errno == 0) errno = before;                                                   \
    return result;                                                                    \
  }
#define CALL(name, error) CALL_IF(name, true, error, -1)

ALLOCATOR(malloc, "__libc_malloc", 0)
ALLOCATOR(calloc, "__libc_calloc", 0)
ALLOCATOR(realloc, "__libc_realloc", 0)
ALLOCATOR(aligned_alloc, "__libc_memalign", 0)

STAND_IN("posix_memalign", scarce_posix_memalign) {
  const long memory = scarce_aligned_alloc(b, c, 0, 0, 0, 0);
  if (memory != 0) *std::bit_cast<long*>(a) = memory;
  return memory != 0 ? 0 : ENOMEM;
}

CALL(accept4, EMFILE)
CALL(bind, ENOMEM)
CALL(connect, ENOBUFS)
CALL(dup, EMFILE)
CALL(epoll_create1, EMFILE)
CALL(eventfd, EMFILE)
CALL(ftruncate, ENOMEM)
CALL(getifaddrs, EMFILE)
CALL(listen, ENOMEM)
CALL(memfd_create, EMFILE)
CALL(mmap, ENOMEM)
CALL(open, EMFILE)
CALL(openat, EMFILE)
CALL(pipe2, EMFILE)
CALL(posix_openpt, EMFILE)
CALL(process_vm_readv, ENOMEM)
CALL(process_vm_writev, ENOMEM)
CALL(send, ENOBUFS)
CALL(sendmsg, ENOBUFS)
CALL(signalfd, EMFILE)
CALL(socket, EMFILE)
CALL(socketpair, EMFILE)
CALL(timerfd_create, EMFILE)
CALL_IF(epoll_ctl, static_cast<int>(b) == EPOLL_CTL_ADD, ENOMEM, -1)
CALL_IF(fcntl, static_cast<int>(b) == F_DUPFD_CLOEXEC, EMFILE, -1)
CALL_IF(fopen, true, EMFILE, 0)
CALL_IF(fopen64, true, EMFILE, 0)
CALL_IF(opendir, true, EMFILE, 0)
CALL_IF(posix_fallocate, true, ENOSPC, ENOSPC)
CALL_IF(pthread_create, true, EAGAIN, EAGAIN)
CALL_IF(recv, has_news(a), ENOMEM, -1)
CALL_IF(syscall, a == SYS_pidfd_open, EMFILE, -1)

STAND_IN("recvmsg", scarce_recvmsg) {
  static const auto real = std::bit_cast<Function>(::dlsym(RTLD_NEXT, "recvmsg"));
  if (has_news(a) && refuses(Resource::calls, "recvmsg", ENOMEM)) return -1;
  const long count = real(a, b, c, d, e, f);
  note_real_failure("recvmsg", count > 0 && (std::bit_cast<msghdr*>(b)->msg_flags & MSG_CTRUNC) != 0);
  return count;
}

// The child of a vfork must not return from a function in between, so the real one is jumped to.
extern "C" [[gnu::used]] void* vfork_or_refusal() {
  static void* const real = ::dlsym(RTLD_NEXT, "vfork");
  return refuses(Resource::calls, "vfork", EAGAIN) ? std::bit_cast<void*>(+[] { return -1; }) : real;
}
#if defined(__x86_64__)
asm(".pushsection .text\n.globl vfork\n.type vfork, @function\n"
    "vfork: push %rax\ncall vfork_or_refusal\npop %rcx\njmp *%rax\n.popsection");
#endif
