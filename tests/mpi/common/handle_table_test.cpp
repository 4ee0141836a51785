#include <gtest/gtest.h>

#include "mpi/common/object.hpp"

namespace weft::mpi {
namespace {

TEST(AHandleTable, RefusesOneHandleTooMany) {
  static HandleTable table;
  const Object object(Kind::info);
  for (int count = 0; count < 1 << 25; ++count) table.add(object);
  EXPECT_EQ(table.find((1 << 25) - 1), &object);
  EXPECT_THROW(table.add(object), std::bad_alloc);
}

}  // namespace
}  // namespace weft::mpi
