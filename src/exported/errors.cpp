#include "exported/errors.hpp"

#include <array>

namespace weft::exported {
namespace {

// It needs no allocation, which may be what has failed, and no destructor.
thread_local std::array<char, 1024> last_error;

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
  last_error[message.copy(last_error.data(), last_error.size() - 1)] = '\0';
  return code;
}

}  // namespace weft::exported

const char* weft_last_error() { return weft::exported::last_error.data(); }
