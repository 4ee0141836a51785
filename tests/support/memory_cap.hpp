#pragma once

#include <gtest/gtest.h>
#include <sys/resource.h>
#include <unistd.h>

#include <fstream>

namespace weft::test {

/// While it lives, a process can have only `mebibytes` more of private memory, as under `ulimit -d`. A child
/// that it starts meanwhile gets the same total for good. It does nothing under a sanitizer, which maps
/// terabytes.
class MemoryCap {
 public:
  explicit MemoryCap(rlim_t mebibytes, pid_t process = ::getpid()) : process_(process) {
    std::ifstream status("/proc/" + std::to_string(process) + "/status");
    for (std::string word; status >> word && word != "VmData:";) {
    }
    rlim_t kibibytes = 0;
    EXPECT_TRUE(status >> kibibytes);
    ::prlimit(process_, RLIMIT_DATA, nullptr, &before_);
    const bool is_sanitized = kibibytes > rlim_t{1} << 30;
    const rlimit capped{is_sanitized ? before_.rlim_cur : (kibibytes + mebibytes * 1024) * 1024,
                        before_.rlim_max};
    EXPECT_EQ(::prlimit(process_, RLIMIT_DATA, &capped, nullptr), 0);
  }
  MemoryCap(const MemoryCap&) = delete;
  ~MemoryCap() { ::prlimit(process_, RLIMIT_DATA, &before_, nullptr); }

 private:
  pid_t process_;
  rlimit before_{};
};

}  // namespace weft::test
