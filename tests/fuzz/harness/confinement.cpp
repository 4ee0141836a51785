// An input may name any address or host. The linker sends the calls that would reach one here.

#include <netdb.h>
#include <sys/socket.h>

#include <cerrno>

#include "fuzz/harness/fuzzer.hpp"

namespace {

thread_local bool is_own_call = false;

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the names are the linker's.
extern "C" {

int __real_connect(int socket, const sockaddr* address, socklen_t size);
int __real_getaddrinfo(const char* host, const char* service, const addrinfo* hints, addrinfo** found);

int __wrap_connect(int socket, const sockaddr* address, socklen_t size) {
  const bool disconnects = address->sa_family == AF_UNSPEC;
  if (is_own_call || disconnects) return __real_connect(socket, address, size);
  errno = ECONNREFUSED;
  return -1;
}

int __wrap_getaddrinfo(const char* host, const char* service, const addrinfo* hints, addrinfo** found) {
  addrinfo only_numbers = hints != nullptr ? *hints : addrinfo{};
  only_numbers.ai_flags = (only_numbers.ai_flags & ~AI_ADDRCONFIG) | AI_NUMERICHOST | AI_NUMERICSERV;
  return __real_getaddrinfo(host, service, &only_numbers, found);
}
}
// NOLINTEND(readability-identifier-naming)

weft::fuzz::OwnCall::OwnCall() noexcept { is_own_call = true; }

weft::fuzz::OwnCall::~OwnCall() { is_own_call = false; }
