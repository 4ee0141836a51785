#include "link/verbs/fake/fabric.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <cinttypes>
#include <cstdio>
#include <cstdlib>

#include "base/key.hpp"

namespace weft::fake {
namespace {

int fabric_file = -1;

Tables* map_tables() {
  const char* path = std::getenv("FAKE_VERBS_FABRIC");
  Fd file(path != nullptr ? ::open(path, O_RDWR | O_CLOEXEC) : ::memfd_create("fake-verbs", MFD_CLOEXEC));
  require(file && ::lockf(file.get(), F_LOCK, 0) == 0, "the fabric's file can be opened");
  const bool is_new = ::lseek(file.get(), 0, SEEK_END) == 0;
  require(::ftruncate(file.get(), sizeof(Tables)) == 0, "the fabric's file can grow");
  void* start = ::mmap(nullptr, sizeof(Tables), PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
  require(start != MAP_FAILED, "the fabric's file can be mapped");
  auto* mapped = static_cast<Tables*>(start);
  if (is_new) {
    pthread_mutexattr_t kind;
    ::pthread_mutexattr_init(&kind);
    ::pthread_mutexattr_setpshared(&kind, PTHREAD_PROCESS_SHARED);
    ::pthread_mutexattr_setrobust(&kind, PTHREAD_MUTEX_ROBUST);
    ::pthread_mutex_init(&mapped->mutex, &kind);
    mapped->pairs[0].is_used = true;  // No real pair has this number.
  }
  require(::lseek(file.get(), 0, SEEK_SET) == 0 && ::lockf(file.get(), F_ULOCK, 0) == 0,
          "the fabric's file can be unlocked");
  fabric_file = file.release();
  ::prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);  // Other processes play our card.
  return mapped;
}

sockaddr_un address_of(BellName name) {
  sockaddr_un address{.sun_family = AF_UNIX};
  std::snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "fake-verbs/%" PRIx64, name);
  return address;
}

int open_socket() { return ::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0); }

}  // namespace

// Neither is ever destroyed, since a link may still be at work while the process exits.
Controls& controls() {
  static Controls& ours = *new Controls;
  return ours;
}

Tables& tables() {
  static Tables* const mapped = map_tables();
  return *mapped;
}

std::string fabric_variable() {
  std::ignore = tables();
  return "FAKE_VERBS_FABRIC=/proc/" + std::to_string(::getpid()) + "/fd/" + std::to_string(fabric_file);
}

Lock::Lock() {
  if (::pthread_mutex_lock(&tables().mutex) == EOWNERDEAD) ::pthread_mutex_consistent(&tables().mutex);
}

Lock::~Lock() { ::pthread_mutex_unlock(&tables().mutex); }

void require(bool is_kept, const char* rule) {
  if (is_kept) return;
  std::fprintf(stderr, "The fake card's rule is broken that %s.\n", rule);
  std::abort();
}

bool call_fails() {
  errno = EIO;
  return ++controls().calls == controls().failing_call;
}

Bell::Bell() : name(make_random<BellName>()), socket_(open_socket()) {
  const sockaddr_un address = address_of(name);
  require(::bind(fd(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0,
          "a bell can be bound");
}

void Bell::ring(BellName name) {
  const sockaddr_un address = address_of(name);
  const Fd sender(open_socket());
  ::sendto(sender.get(), "", 1, 0, reinterpret_cast<const sockaddr*>(&address), sizeof address);
}

void Bell::silence() const {
  for (char ring = 0; ::recv(fd(), &ring, 1, 0) == 1;) {
  }
}

std::array<std::string, 2> cards_for(std::string_view one, std::string_view other) {
  const char* wire = one == "iwarp" || other == "iwarp" ? "_iwarp"
                     : one == "mlx5" && other == one    ? "_ib"
                                                        : "_roce";
  return {std::string(one) + wire, std::string(other) + wire};
}

}  // namespace weft::fake
