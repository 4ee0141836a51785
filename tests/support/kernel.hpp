#pragma once

#include <sys/uio.h>
#include <unistd.h>

namespace weft::test {

/// It cannot under qemu-user, nor if it was built without CONFIG_CROSS_MEMORY_ATTACH.
[[nodiscard]] inline bool kernel_copies_between_processes() {
  return ::process_vm_readv(::getpid(), nullptr, 0, nullptr, 0, 0) == 0;
}

}  // namespace weft::test
