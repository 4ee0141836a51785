// fmt's own definitions, for the target weft_own_runtime: its shared library would load the C++ one after
// all.

// Weft's messages use no locale, and that would bring in much of the C++ library.
#define FMT_STATIC_THOUSANDS_SEPARATOR ','
#include <fmt/format-inl.h>

template fmt::detail::thousands_sep_result<char> fmt::detail::thousands_sep_impl<char>(locale_ref);
template char fmt::detail::decimal_point_impl<char>(locale_ref);
