#pragma once

#include <gmock/gmock.h>

#include <cstdlib>
#include <filesystem>
#include <weft/weft.hpp>

namespace weft::test {

/// A user with a new, empty home and no settings.
class User {
 public:
  User() {
    EXPECT_NE(::mkdtemp(home.data()), nullptr);
    ::setenv("HOME", home.c_str(), 1);
    for (const char* setting : {"WEFT_KEY_FILE", "WEFT_LINKS", "WEFT_PRETEND_HOST"}) ::unsetenv(setting);
  }
  explicit User(const std::string& links) : User() { ::setenv("WEFT_LINKS", links.c_str(), 1); }
  User(const User&) = delete;
  ~User() { std::filesystem::remove_all(home); }

  std::string home = testing::TempDir() + "weft-user-XXXXXX";
};

inline const std::string free_port = "tcp://127.0.0.1:0";

template <class T>
testing::AssertionResult fails(const Result<T>& result, Errc code, std::string_view saying = "") {
  if (result) return testing::AssertionFailure() << "it succeeded";
  const Error& error = result.error();
  return testing::AssertionResult(error.code == code && error.message.find(saying) != std::string::npos)
         << "code " << static_cast<int>(error.code) << ": " << error.message;
}

}  // namespace weft::test
