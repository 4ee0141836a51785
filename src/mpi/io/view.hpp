#pragma once

#include "mpi/datatype/runs.hpp"
#include "mpi/io/outcome.hpp"
#include "mpi/io/representation.hpp"

namespace weft::mpi::io {

/// Some of the bytes that a view shows, counted with no regard to its holes.
struct Range {
  Count first = 0;
  Count size = 0;

  [[nodiscard]] Count end() const noexcept { return first + size; }
  [[nodiscard]] Range after(Count done) const noexcept { return {first + done, size - done}; }
};

/// Which bytes of a file a rank sees. It never changes, and is never flattened: finding a byte takes a search
/// of the filetype's loops. An *offset* counts the file's bytes, and a *position* those that the view shows.
class View {
 public:
  View(Count displacement, const Datatype& etype, const Datatype& filetype,
       const Representation& representation, bool is_writable);

  [[nodiscard]] Count displacement() const noexcept { return displacement_; }
  [[nodiscard]] const Ref<const Datatype>& etype() const noexcept { return etype_; }
  [[nodiscard]] const Ref<const Datatype>& filetype() const noexcept { return filetype_; }
  [[nodiscard]] const Representation& representation() const noexcept { return representation_; }

  /// The bytes that `data` takes in the file. They must be whole etypes.
  [[nodiscard]] Count size_of(const Data& data) const;
  /// Rounds up.
  [[nodiscard]] Count etypes_in(Count size) const noexcept { return (size + etype_size_ - 1) / etype_size_; }
  /// `size` bytes from an etype on. It raises unless the view has them, and they may be accessed that way.
  [[nodiscard]] Range range_at(Count etype, Count size, Direction direction) const;
  [[nodiscard]] Count offset_of_etype(Count etype) const;
  /// Where MPI_SEEK_END is.
  [[nodiscard]] Count etypes_before(Count offset) const;

  // These take what range_at() has checked.
  [[nodiscard]] Count offset_of(Count position) const;
  /// The runs count from the start of the file. See for_each_run().
  Count for_each_run(Range range, FunctionRef<bool(const Run&)> visit) const;
  /// Whether each byte lies after the one before. Only a filetype that overlaps breaks that.
  [[nodiscard]] bool ascends(Range range) const noexcept;
  /// How much of an ascending range lies before `offset`.
  [[nodiscard]] Count size_before(Range range, Count offset) const;

  /// The mean length of a block. It is huge if there are no holes.
  [[nodiscard]] Count usual_block() const noexcept { return usual_block_; }

 private:
  [[nodiscard]] Count last_position() const noexcept;

  Count displacement_;
  Ref<const Datatype> etype_;
  Ref<const Datatype> filetype_;
  const Representation& representation_;
  Ref<const Datatype> tile_;  // The filetype, as it lies in the file.
  Count etype_size_;
  Count usual_block_ = std::numeric_limits<Count>::max();
  bool overlaps_itself_ = false;
};

}  // namespace weft::mpi::io
