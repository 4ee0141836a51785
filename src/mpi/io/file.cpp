#include "mpi/io/file.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <map>
#include <numeric>

#include "mpi/collective/collectives.hpp"
#include "mpi/collective/unanimity.hpp"
#include "mpi/communicator/context.hpp"
#include "mpi/datatype/checked.hpp"
#include "mpi/environment/process.hpp"
#include "mpi/errors/errhandler.hpp"

namespace weft::mpi {
namespace {

using io::Direction;

// More would only queue for the host's one page cache.
constexpr int aggregators_per_host = 4;

void check_mode(AccessMode mode) {
  using enum AccessMode::Bit;
  const auto refuse_if = [](bool is_wrong, std::string_view objection) {
    if (is_wrong) raise(ErrorClass::amode, fmt::format("amode {}", objection));
  };
  refuse_if(mode.has(unknown), "must be made of the MPI_MODE_* constants for files");
  refuse_if(!std::has_single_bit(static_cast<unsigned>(mode.bits & (read_only | write_only | read_write))),
            "must have exactly one of MPI_MODE_RDONLY, MPI_MODE_WRONLY and MPI_MODE_RDWR");
  refuse_if(mode.has(read_only) && mode.has(create | exclusive),
            "cannot have MPI_MODE_RDONLY with MPI_MODE_CREATE or MPI_MODE_EXCL");
  refuse_if(mode.has(read_write) && mode.has(sequential),
            "cannot have MPI_MODE_RDWR with MPI_MODE_SEQUENTIAL");
}

int open_flags(AccessMode mode, bool may_create) noexcept {
  using enum AccessMode::Bit;
  const int access = mode.has(read_only) ? O_RDONLY : mode.has(write_only) ? O_WRONLY : O_RDWR;
  if (!may_create || !mode.has(create)) return access;
  return access | O_CREAT | (mode.has(exclusive) ? O_EXCL : 0);
}

mode_t permissions_in(const Info* info) {
  constexpr int octal = 8;
  mode_t permissions = 0666;  // The umask narrows it.
  const std::string text = info == nullptr ? "" : info->get("file_perm").value_or("");
  std::from_chars(text.data(), text.data() + text.size(), permissions, octal);
  return permissions;
}

/// For each rank, how many lower ranks are on its host.
std::vector<int> places_on_hosts(const Comm& comm) {
  std::map<int, int> seen;
  std::vector<int> places;
  for (const fabric::PeerId peer : comm.peers()) places.push_back(seen[host_of(peer)]++);
  return places;
}

std::shared_ptr<const io::View> view_of_bytes() {
  return std::make_shared<io::View>(0, Datatype::byte(), Datatype::byte(),
                                    io::Representation::named("native"), true);
}

}  // namespace

ErrorSubject& File::null() {
  static ErrorSubject* const subject = [] {
    // No handle has this predefined number, so a handler is given the null one.
    auto* made = new ErrorSubject(object_kind, 0);
    made->set_errhandler(Errhandler::predefined(Errhandler::Predefined::return_code));
    return made;
  }();
  return *subject;
}

Ref<File> File::open(Comm& comm, std::string_view name, AccessMode mode, const Info* info) {
  check_intra(comm);
  together(comm, [&] { check_mode(mode); }, {"amode", mode.bits});
  // Only one rank creates it, or MPI_MODE_EXCL would fail on the others.
  io::Storage storage;
  by_first_rank(comm, [&] { storage = io::Storage(name, open_flags(mode, true), permissions_in(info)); });
  Count start = 0;
  together(comm, [&] {
    if (comm.rank() != 0) storage = io::Storage(name, open_flags(mode, false), 0);
    if (mode.has(AccessMode::append)) start = storage.size();
  });
  auto file = make_ref<File>(comm, std::move(storage), mode, start);
  file->set_errhandler(*null().errhandler());
  file->set_hints(info);
  return file;
}

File::File(Comm& comm, io::Storage storage, AccessMode mode, Count start)
    : ErrorSubject(object_kind),
      storage_(std::move(storage)),
      mode_(mode),
      aggregators_(comm.size()),
      background_comm_(make_ref<Comm>(derive_context(comm), comm.group())),
      pointer_(start),
      setting_{view_of_bytes()},
      shared_(comm, start) {
  const std::vector<int> places = places_on_hosts(comm);
  std::iota(aggregators_.begin(), aggregators_.end(), 0);
  std::ranges::sort(aggregators_, {}, [&](int rank) { return std::pair(places[rank], rank); });
  setting_.hints.aggregators =
      std::ranges::count_if(places, [](int place) { return place < aggregators_per_host; });
  setting_.hints.most_aggregators = comm.size();
}

void File::drain() {
  independent_lane_.drain();
  collective_lane_.drain();
}

void File::close() {
  drain();
  std::optional<Problem> failure = failure_of([&] {
    together(comm(), [&] {
      const bool needs_sync = !mode_.has(AccessMode::read_only | AccessMode::delete_on_close);
      const std::optional<Problem> unsynced =
          needs_sync ? failure_of([&] { storage_.sync(); }) : std::nullopt;
      storage_.close();
      if (unsynced) throw Problem(*unsynced);
      // Nobody else will tell of it.
      if (split_ && split_->outcome.failure) throw Problem(*split_->outcome.failure);
    });
  });
  shared_.close();
  if (mode_.has(AccessMode::delete_on_close)) by_first_rank(comm(), [&] { storage_.remove(); });
  if (failure) throw std::move(*failure);
}

File::Setting File::setting() const {
  const std::scoped_lock lock(mutex_);
  return setting_;
}

void File::require(Direction direction) const {
  if (direction == Direction::write && mode_.has(AccessMode::read_only)) {
    raise(ErrorClass::read_only, fmt::format("'{}' was opened with MPI_MODE_RDONLY", storage_.name()));
  }
  if (direction == Direction::read && mode_.has(AccessMode::write_only)) {
    raise(ErrorClass::access, fmt::format("'{}' was opened with MPI_MODE_WRONLY", storage_.name()));
  }
}

void File::require_seekable() const {
  if (!mode_.has(AccessMode::sequential)) return;
  raise(ErrorClass::unsupported_operation,
        fmt::format("'{}' was opened with MPI_MODE_SEQUENTIAL, which allows only shared and ordered accesses",
                    storage_.name()));
}

void File::change_size(Count size, void (io::Storage::*change)(Count) const) {
  drain();
  const auto check = [&] {
    checked::not_negative("size", size, ErrorClass::arg);
    require(Direction::write);
    require_seekable();
  };
  together(comm(), check, {"size", size});
  by_first_rank(comm(), [&] { (storage_.*change)(size); });
}

void File::set_size(Count size) { change_size(size, &io::Storage::resize); }
void File::preallocate(Count size) { change_size(size, &io::Storage::preallocate); }

void File::sync() {
  drain();
  together(comm(), [&] {
    if (!mode_.has(AccessMode::read_only)) storage_.sync();
  });
}

void File::set_atomicity(bool is_atomic) {
  fail_together(comm(), {}, {"flag", is_atomic ? 1 : 0});
  const std::scoped_lock lock(mutex_);
  setting_.is_atomic = is_atomic;
}

Ref<Info> File::hints() const {
  auto info = make_ref<Info>();
  setting().hints.describe(*info);
  constexpr std::size_t longest_value_in_every_abi = 255;
  if (storage_.name().size() <= longest_value_in_every_abi) info->set("filename", storage_.name());
  info->set("mpi_memory_alloc_kinds", memory_kinds);
  return info;
}

void File::set_hints(const Info* info) {
  const std::scoped_lock lock(mutex_);
  setting_.hints.update(info);
}

void File::set_view(std::optional<Count> displacement, const Datatype& etype, const Datatype& filetype,
                    std::string_view representation, const Info* info) {
  const bool is_sequential = mode_.has(AccessMode::sequential);
  if (is_sequential) barrier(comm());  // Then the shared pointer is at rest.
  std::shared_ptr<const io::View> made;
  const auto make = [&] {
    if (displacement.has_value() == is_sequential) {
      raise(ErrorClass::arg,
            "disp must be MPI_DISPLACEMENT_CURRENT exactly if amode had MPI_MODE_SEQUENTIAL");
    }
    made = std::make_shared<io::View>(
        displacement ? *displacement : view()->offset_of_etype(shared_.pointer()), etype, filetype,
        io::Representation::named(representation), !mode_.has(AccessMode::read_only));
  };
  together(comm(), make, {"datarep", static_cast<Count>(std::hash<std::string_view>()(representation))});
  by_first_rank(comm(), [&] { shared_.set_pointer(0); });
  set_hints(info);
  pointer_ = 0;
  const std::scoped_lock lock(mutex_);
  setting_.view.swap(made);
}

Aint File::extent_of(const Datatype& type) const {
  return view()->representation().layout_of(type)->extent();
}

Count File::sought(Count offset, Whence whence, Count current) const {
  require_seekable();
  const Count origin = whence == Whence::set       ? 0
                       : whence == Whence::current ? current
                                                   : view()->etypes_before(size());
  const Count position = checked::add(origin, offset);
  if (position < 0) reject(ErrorClass::arg, "offset", offset, "that is before the start of the view");
  return position;
}

Count File::position() const {
  require_seekable();
  return pointer_;
}

void File::seek(Count offset, Whence whence) { pointer_ = sought(offset, whence, pointer_); }

Count File::shared_position() {
  require_seekable();
  return shared_.pointer();
}

void File::seek_shared(Count offset, Whence whence) {
  fail_together(comm(), {}, {"offset", offset});
  fail_together(comm(), {}, {"whence", static_cast<Count>(whence)});
  by_first_rank(comm(), [&] { shared_.set_pointer(sought(offset, whence, shared_.pointer())); });
}

}  // namespace weft::mpi
