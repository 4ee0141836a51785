#pragma once

#include "mpi/common/constants.hpp"

namespace weft::mpi {

struct AttachedBuffer {
  void* address = nullptr;
  Count size = 0;
};

void attach_buffer(AttachedBuffer buffer);
/// Waits until every buffered message has left.
[[nodiscard]] AttachedBuffer detach_buffer();

}  // namespace weft::mpi
