#include "base/shared_memory.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

namespace weft {

Result<Fd> create_shared_memory(const char* label, std::size_t size) {
  // Past this limit ftruncate raises SIGXFSZ, which kills.
  if (rlimit limit{}; ::getrlimit(RLIMIT_FSIZE, &limit) == 0 && size > limit.rlim_cur) {
    return fail(Errc::no_memory, fmt::format("{} bytes of shared memory exceed `ulimit -f`", size));
  }
  Fd memory(::memfd_create(label, MFD_CLOEXEC | MFD_ALLOW_SEALING));
  if (!memory) return fail_errno("memfd_create");
  if (::ftruncate(memory.get(), static_cast<off_t>(size)) != 0) return fail_errno("sizing shared memory");
  if (::fcntl(memory.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_SEAL) != 0) {
    return fail_errno("sealing shared memory");
  }
  return memory;
}

Result<Mapping> Mapping::of(const Fd& memory) {
  const int seals = ::fcntl(memory.get(), F_GET_SEALS);
  if (seals < 0 || (seals & F_SEAL_SHRINK) == 0) {
    return fail(Errc::bad_frame, "the shared memory is missing, or not sealed against shrinking");
  }
  struct stat status{};
  if (::fstat(memory.get(), &status) != 0) return fail_errno("fstat of shared memory");
  const auto size = static_cast<std::size_t>(status.st_size);
  void* start = ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, memory.get(), 0);
  if (start == MAP_FAILED) return fail_errno("mapping shared memory");
  // A core dump would make every untouched page real.
  ::madvise(start, size, MADV_DONTDUMP);
  return Mapping({static_cast<std::byte*>(start), size});
}

Mapping::~Mapping() {
  if (!bytes_.empty()) ::munmap(bytes_.data(), bytes_.size());
}

}  // namespace weft
