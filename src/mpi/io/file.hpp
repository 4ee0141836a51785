#pragma once

#include <mutex>

#include "mpi/io/hints.hpp"
#include "mpi/io/lane.hpp"
#include "mpi/io/shared_state.hpp"
#include "mpi/io/storage.hpp"
#include "mpi/io/view.hpp"

namespace weft::mpi {

/// Its bits are the standard ABI's.
struct AccessMode {
  enum Bit : std::uint16_t {
    append = 1,
    create = 2,
    delete_on_close = 4,
    exclusive = 8,
    read_only = 16,
    read_write = 32,
    sequential = 64,
    unique_open = 128,
    write_only = 256,
    unknown = 512,  ///< Stands for all that is none of the ABI's modes.
  };

  [[nodiscard]] bool has(int any_of) const noexcept { return (bits & any_of) != 0; }

  int bits = 0;
};

enum class Whence : std::uint16_t { current = 401, end, set };

/// An open file. What the standard makes collective fails on all ranks or on none. Reading and writing are in
/// accesses.hpp.
class File final : public ErrorSubject {
 public:
  static constexpr Kind object_kind = Kind::file;

  /// What an access keeps from its start to its end.
  struct Setting {
    std::shared_ptr<const io::View> view;
    io::Hints hints;
    bool is_atomic = false;
  };

  /// A split collective between its two calls.
  struct Split {
    std::string_view call;
    io::Outcome outcome;
  };

  [[nodiscard]] static Ref<File> open(Comm& comm, std::string_view name, AccessMode mode, const Info* info);
  /// MPI_FILE_NULL, whose error handler new files inherit, and which gets the errors of calls with no file.
  [[nodiscard]] static ErrorSubject& null();

  /// For open().
  File(Comm& comm, io::Storage storage, AccessMode mode, Count start);
  /// Waits for this rank's pending accesses. The file is closed even if it raises.
  void close();

  [[nodiscard]] AccessMode mode() const noexcept { return mode_; }
  [[nodiscard]] Ref<const Group> group() const noexcept { return comm().group(); }
  [[nodiscard]] Setting setting() const;

  [[nodiscard]] Count size() const { return storage_.size(); }
  void set_size(Count size);
  void preallocate(Count size);
  void sync();
  void set_atomicity(bool is_atomic);
  /// MPI_File_get_info: a new object.
  [[nodiscard]] Ref<Info> hints() const;
  void set_hints(const Info* info);

  /// No displacement is MPI_DISPLACEMENT_CURRENT.
  void set_view(std::optional<Count> displacement, const Datatype& etype, const Datatype& filetype,
                std::string_view representation, const Info* info);
  [[nodiscard]] std::shared_ptr<const io::View> view() const { return setting().view; }
  [[nodiscard]] Aint extent_of(const Datatype& type) const;

  // The file pointers count etypes.
  [[nodiscard]] Count position() const;
  void seek(Count offset, Whence whence);
  [[nodiscard]] Count shared_position();
  void seek_shared(Count offset, Whence whence);

  // For accesses.
  void require(io::Direction direction) const;
  void require_seekable() const;
  [[nodiscard]] std::atomic<Count>& pointer() noexcept { return pointer_; }
  [[nodiscard]] const io::Storage& storage() const noexcept { return storage_; }
  [[nodiscard]] io::SharedState& shared() noexcept { return shared_; }
  /// Every rank, in the order in which they are chosen as aggregators.
  [[nodiscard]] std::span<const int> aggregators() const noexcept { return aggregators_; }
  [[nodiscard]] std::optional<Split>& split() noexcept { return split_; }
  /// For the collectives that the program's threads run.
  [[nodiscard]] Comm& comm() const noexcept { return shared_.comm(); }
  /// For those that collective_lane() runs.
  [[nodiscard]] Comm& background_comm() const noexcept { return *background_comm_; }
  /// There are two, so that an independent access never queues behind one that waits for other ranks.
  [[nodiscard]] io::Lane& collective_lane() noexcept { return collective_lane_; }
  [[nodiscard]] io::Lane& independent_lane() noexcept { return independent_lane_; }

 private:
  void change_size(Count size, void (io::Storage::*change)(Count) const);
  [[nodiscard]] Count sought(Count offset, Whence whence, Count current) const;
  void drain();

  io::Storage storage_;
  AccessMode mode_;
  std::vector<int> aggregators_;
  Ref<Comm> background_comm_;
  std::atomic<Count> pointer_;
  std::optional<Split> split_;
  io::Lane collective_lane_;
  io::Lane independent_lane_;
  mutable std::mutex mutex_;
  Setting setting_;  // Guarded by the mutex.
  io::SharedState shared_;
};

}  // namespace weft::mpi
