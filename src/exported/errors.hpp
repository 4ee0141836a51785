#pragma once

#include <weft/abi.h>

#include <new>

#include "base/error.hpp"

namespace weft::exported {

[[nodiscard]] weft_error number_of(Errc code) noexcept;

/// Makes it this thread's last error, and returns its number in the ABI.
int report(int code, std::string_view message) noexcept;
inline int report(Errc code, std::string_view message) noexcept { return report(number_of(code), message); }
inline int report(const Error& error) noexcept { return report(error.code, error.message); }

/// No exception crosses the C interface, and a failed allocation is the only one there can be.
template <class Body>
int guarded(const Body& body) noexcept {
  try {
    return body();
  } catch (const std::bad_alloc&) {
    return report(Errc::no_memory, "there is no memory left");
  }
}

}  // namespace weft::exported
