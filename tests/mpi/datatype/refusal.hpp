#pragma once

#include <gtest/gtest.h>

#include "base/function_ref.hpp"
#include "mpi/common/problem.hpp"

namespace weft::test {

inline testing::AssertionResult refuses(FunctionRef<void()> call, mpi::ErrorClass expected,
                                        std::string_view words) {
  try {
    call();
  } catch (const mpi::Problem& problem) {
    if (problem.error_class == expected && problem.message.find(words) != std::string::npos)
      return testing::AssertionSuccess();
    return testing::AssertionFailure()
           << "class " << static_cast<int>(problem.error_class) << ": " << problem.message;
  }
  return testing::AssertionFailure() << "it was accepted";
}

}  // namespace weft::test

#define EXPECT_REFUSED(call, error_class, words) \
  EXPECT_TRUE(                                   \
      weft::test::refuses([&] { static_cast<void>(call); }, weft::mpi::ErrorClass::error_class, words))
