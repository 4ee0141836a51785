// A library that makes allocations or system calls fail, in a process that preloads it. FAMINE says which:
//
//     FAMINE="VICTIM RESOURCE FIRST LAST"
//
// The victim is `launcher`, or the role that a program gives to famine_cast_as() before it calls Weft. Its
// uses of the resource count from 1, over all its threads, and those from FIRST to LAST fail. The resource is
// `allocations` or `calls`; or else `descriptors`, for which FIRST becomes the real limit.
#pragma once

#include <string_view>

namespace weft::test {

/// Starts the line on standard error that tells of the first failure.
inline constexpr std::string_view famine_mark = "famine strikes ";

}  // namespace weft::test

extern "C" {
[[gnu::visibility("default")]] void famine_cast_as(const char* role);
/// Whether failures have begun that will never end, in this process or one that a fork joins it with.
[[gnu::visibility("default")]] bool famine_is_here_to_stay();
}
