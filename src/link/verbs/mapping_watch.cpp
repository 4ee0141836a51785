#include "link/verbs/mapping_watch.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <poll.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cinttypes>
#include <cstdio>
#include <optional>

#include "base/thread.hpp"
#include "link/verbs/calls.hpp"

namespace weft::link::verbs {
namespace {

using Range = MappingWatch::Range;

// Whole mappings are watched, since watching a part splits one, and mremap() then refuses to move it.
std::optional<Range> private_mappings_around(Range range) {
  const auto maps = own(std::fopen("/proc/self/maps", "re"), std::fclose);
  Range whole{range.start, range.start};
  Range line{};
  std::array<char, 5> rights{};
  std::uint64_t inode = 0;
  while (maps && std::fscanf(maps.get(), "%" SCNxPTR "-%" SCNxPTR " %4s %*s %*s %" SCNu64 "%*[^\n]",
                             &line.start, &line.end, rights.data(), &inode) == 4) {
    if (line.end <= whole.end) continue;
    if (line.start > whole.end || rights[3] != 'p' || inode != 0) break;
    whole = {std::min(whole.start, line.start), line.end};
    if (whole.covers(range)) return whole;
  }
  return std::nullopt;
}

Fd open_events() {
  // The second flag needs no privilege, but Linux 5.11.
  Fd events(static_cast<int>(::syscall(SYS_userfaultfd, O_CLOEXEC | O_NONBLOCK | UFFD_USER_MODE_ONLY)));
  uffdio_api wanted{
      .api = UFFD_API,
      .features = UFFD_FEATURE_EVENT_UNMAP | UFFD_FEATURE_EVENT_REMOVE | UFFD_FEATURE_EVENT_REMAP};
  return events && ::ioctl(events.get(), UFFDIO_API, &wanted) == 0 ? std::move(events) : Fd();
}

// The thread never ends, so its code must survive a dlclose().
void keep_this_library_loaded() noexcept {
  Dl_info library{};
  if (::dladdr(reinterpret_cast<void*>(&keep_this_library_loaded), &library) != 0 &&
      ::dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE) == nullptr) {
    ::dlerror();  // We are part of the program itself.
  }
}

}  // namespace

MappingWatch* MappingWatch::of_this_process() {
  static std::mutex mutex;
  static MappingWatch* watch = nullptr;
  static pid_t owner = 0;  // A forked child has neither the thread nor the watches.
  const std::scoped_lock lock(mutex);
  if (const pid_t self = ::getpid(); std::exchange(owner, self) != self) watch = start();
  return watch;
}

MappingWatch* MappingWatch::start() {
  Fd events = open_events();
  if (!events) return nullptr;
  std::unique_ptr<MappingWatch> watch(new MappingWatch(std::move(events)));
  const auto body = [](void* self) -> void* { static_cast<MappingWatch*>(self)->listen(); };
  const Result<pthread_t> thread = start_quiet_thread("weft-mappings", body, watch.get());
  if (!thread) return nullptr;
  ::pthread_detach(*thread);
  keep_this_library_loaded();
  return watch.release();
}

void MappingWatch::listen() noexcept {
  for (pollfd request{.fd = events_.get(), .events = POLLIN};;) {
    ::poll(&request, 1, -1);
    if ((request.revents & POLLNVAL) != 0) request.fd = -1;  // The application has closed all descriptors.
    const std::scoped_lock lock(mutex_);
    uffd_msg event{};
    if (::read(request.fd, &event, sizeof event) != sizeof event) continue;
    latest_[count_++ % latest_.size()] =
        event.event == UFFD_EVENT_REMAP
            ? Range{event.arg.remap.from, event.arg.remap.from + event.arg.remap.len}
            : Range{event.arg.remove.start, event.arg.remove.end};
  }
}

bool MappingWatch::watch(Range range) const {
  const std::optional<Range> whole = private_mappings_around(range);
  if (!whole) return false;
  // In this mode only pages that we protect would fault, and we protect none.
  uffdio_register request{.range = {whole->start, whole->end - whole->start},
                          .mode = UFFDIO_REGISTER_MODE_WP};
  return ::ioctl(events_.get(), UFFDIO_REGISTER, &request) == 0;
}

bool MappingWatch::is_settled() const noexcept {
  // One thread can map addresses anew before we hear that another has unmapped them. The kernel refuses every
  // request with EAGAIN until then, and otherwise this one for being empty.
  uffdio_writeprotect nothing{};
  return ::ioctl(events_.get(), UFFDIO_WRITEPROTECT, &nothing) != 0 && errno == EINVAL;
}

void MappingWatch::changes_since(std::uint64_t& seen, FunctionRef<void(Range)> report) {
  for (;;) {
    std::unique_lock lock(mutex_);
    if (seen == count_) return;
    const bool is_behind = count_ - seen > latest_.size();
    const Range range = is_behind ? Range{0, UINTPTR_MAX} : latest_[seen % latest_.size()];
    seen = is_behind ? count_ : seen + 1;
    lock.unlock();
    report(range);
  }
}

}  // namespace weft::link::verbs
