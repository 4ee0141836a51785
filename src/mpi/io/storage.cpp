#include "mpi/io/storage.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>

#include "base/error.hpp"
#include "mpi/common/problem.hpp"

namespace weft::mpi::io {
namespace {

ErrorClass class_of_errno(int number) noexcept {
  switch (number) {
    case EACCES:
    case EPERM:
      return ErrorClass::access;
    case ENOENT:
      return ErrorClass::no_such_file;
    case EEXIST:
      return ErrorClass::file_exists;
    case EISDIR:
    case ELOOP:
    case ENAMETOOLONG:
    case ENOTDIR:
      return ErrorClass::bad_file;
    case EBUSY:
    case ETXTBSY:
      return ErrorClass::file_in_use;
    case ENOSPC:
      return ErrorClass::no_space;
    case EDQUOT:
      return ErrorClass::quota;
    case EROFS:
      return ErrorClass::read_only;
    case ENOMEM:
      return ErrorClass::no_mem;
    default:
      return ErrorClass::io;
  }
}

[[noreturn]] void raise_errno(std::string_view verb, std::string_view name, int number = errno) {
  const std::string what = fmt::format("cannot {} '{}'", verb, name);
  errno = number;
  raise(class_of_errno(number), fail_errno(what).value().message);
}

template <class Call>
auto uninterrupted(const Call& call) {
  for (;;) {
    if (const auto result = call(); result >= 0 || errno != EINTR) return result;
  }
}

// Programs written for ROMIO name a driver. These are the ones whose files the kernel serves.
std::string path_in(std::string_view name) {
  for (const std::string_view prefix : {"ufs:", "nfs:", "xfs:", "lustre:", "gpfs:", "panfs:", "beegfs:"}) {
    const auto is_same = [](char wanted, char given) {
      return wanted == given || wanted == given - 'A' + 'a';
    };
    if (std::ranges::equal(prefix, name.substr(0, prefix.size()), is_same)) {
      return std::string(name.substr(prefix.size()));
    }
  }
  return std::string(name);
}

std::string from_root(const std::string& path) {
  std::array<char, PATH_MAX> here{};
  if (path.starts_with('/') || ::getcwd(here.data(), here.size()) == nullptr) return path;
  return fmt::format("{}/{}", here.data(), path);
}

}  // namespace

Storage::Storage(std::string_view name, int flags, mode_t permissions) : name_(name) {
  const std::string path = path_in(name);
  full_path_ = from_root(path);
  fd_ = Fd(uninterrupted([&] { return ::open(path.c_str(), flags | O_CLOEXEC | O_NOCTTY, permissions); }));
  struct stat status{};
  if (!fd_ || ::fstat(fd_.get(), &status) != 0) raise_errno("open", name_);
  if (S_ISDIR(status.st_mode)) raise_errno("open", name_, EISDIR);
  is_regular_ = S_ISREG(status.st_mode);
  is_stream_ = !is_regular_ && ::lseek(fd_.get(), 0, SEEK_CUR) < 0;
}

bool Storage::read(Count offset, MutableBytes to, Count& done) const {
  while (!to.empty()) {
    const ssize_t moved = uninterrupted([&] {
      return is_stream_ ? ::read(fd_.get(), to.data(), to.size())
                        : ::pread(fd_.get(), to.data(), to.size(), offset);
    });
    if (moved < 0) raise_errno("read", name_);
    if (moved == 0) return false;
    to = to.subspan(moved);
    offset += moved;
    done += moved;
  }
  return true;
}

void Storage::write(Count offset, Bytes from, Count& done) const {
  while (!from.empty()) {
    const ssize_t moved = uninterrupted([&] {
      return is_stream_ ? ::write(fd_.get(), from.data(), from.size())
                        : ::pwrite(fd_.get(), from.data(), from.size(), offset);
    });
    if (moved <= 0) raise_errno("write", name_, moved == 0 ? ENOSPC : errno);
    from = from.subspan(moved);
    offset += moved;
    done += moved;
  }
}

Count Storage::size() const {
  struct stat status{};
  if (::fstat(fd_.get(), &status) != 0) raise_errno("measure", name_);
  return status.st_size;
}

void Storage::resize(Count size) const {
  if (uninterrupted([&] { return ::ftruncate(fd_.get(), size); }) != 0) raise_errno("resize", name_);
}

void Storage::preallocate(Count size) const {
  int number = size == 0 ? 0 : EINTR;
  while (number == EINTR) number = ::posix_fallocate(fd_.get(), 0, size);
  if (number != 0) raise_errno("preallocate", name_, number);
}

void Storage::sync() const {
  // EINVAL is the answer of what stores nothing, such as /dev/null.
  if (uninterrupted([&] { return ::fdatasync(fd_.get()); }) != 0 && errno != EINVAL)
    raise_errno("sync", name_);
}

// A network file system may report a write's failure only now.
void Storage::close() {
  if (::close(fd_.release()) != 0 && errno != EINTR) raise_errno("close", name_);
}

void Storage::remove() const {
  if (::unlink(full_path_.c_str()) != 0 && errno != ENOENT) raise_errno("delete", name_);
}

void remove_file(std::string_view name) {
  const std::string path = path_in(name);
  if (::unlink(path.c_str()) != 0) raise_errno("delete", name);
}

}  // namespace weft::mpi::io
