#include "exported/errors.hpp"

#include <pthread.h>

namespace weft::exported {
namespace {

constexpr std::size_t longest_error = 1023;

// The text lies elsewhere, to keep thread-local storage small: see base/static_tls.cpp.
constinit thread_local const char* last_error = "";

// The C library ends the process if it has no memory to note a thread_local's destructor, but not a key's.
char* room_for_error() noexcept {
  static pthread_key_t key;
  static const bool has_key = ::pthread_key_create(&key, [](void* room) {
                                last_error = "";
                                delete[] static_cast<char*>(room);
                              }) == 0;
  if (!has_key) return nullptr;
  if (void* room = ::pthread_getspecific(key)) return static_cast<char*>(room);
  char* room = new (std::nothrow) char[longest_error + 1];
  if (::pthread_setspecific(key, room) == 0) return room;
  delete[] room;
  return nullptr;
}

}  // namespace

weft_error number_of(Errc code) noexcept {
  switch (code) {
    case Errc::truncated:
      return WEFT_TRUNCATED;
    case Errc::cancelled:
      return WEFT_CANCELLED;
    case Errc::peer_failed:
    case Errc::bad_frame:
      return WEFT_PEER_FAILED;
    case Errc::peer_closed:
      return WEFT_PEER_CLOSED;
    case Errc::unreachable:
    case Errc::try_again:
      return WEFT_UNREACHABLE;
    case Errc::denied:
      return WEFT_DENIED;
    case Errc::invalid:
      return WEFT_INVALID;
    case Errc::no_memory:
      return WEFT_NO_MEMORY;
    case Errc::stale_key:
      return WEFT_STALE_KEY;
    case Errc::out_of_range:
      return WEFT_OUT_OF_RANGE;
    default:
      return WEFT_SYSTEM;
  }
}

int report(int code, std::string_view message) noexcept {
  char* room = room_for_error();
  if (room != nullptr) room[message.copy(room, longest_error)] = '\0';
  last_error = room != nullptr ? room : "there is no memory left to say what has failed";
  return code;
}

}  // namespace weft::exported

const char* weft_last_error() { return weft::exported::last_error; }
