#include "base/error.hpp"

#include <fmt/core.h>

#include <cerrno>
#include <system_error>

namespace weft {

Failure fail(Errc code, std::string message) { return Failure(Error{code, std::move(message)}); }

Failure fail_errno(std::string_view what) {
  const int number = errno;
  const char* advice = number == EMFILE ? " (raise the limit with `ulimit -n`)" : "";
  return fail(number == ENOMEM || number == ENOBUFS ? Errc::no_memory : Errc::system,
              fmt::format("{}: {}{}", what, std::generic_category().message(number), advice));
}

}  // namespace weft
