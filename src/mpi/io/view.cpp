#include "mpi/io/view.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "mpi/datatype/checked.hpp"
#include "mpi/datatype/definition.hpp"

namespace weft::mpi::io {
namespace {

// It leaves room for sums of offsets, and no file system goes further.
constexpr Count largest_offset = Count{1} << 62;

/// What a sequence of blocks is like, found without visiting each.
struct Survey {
  static Survey of(const Loop& loop) {
    Survey pass{.end = loop.size};
    if (loop.body != nullptr) {
      pass = of(loop.body->loops.front());
      for (const Loop& inner : std::span(loop.body->loops).subspan(1)) pass.append(of(inner));
    }
    Survey all = pass;
    if (loop.count > 1) all.append(pass.moved(loop.stride));
    const Survey last = pass.moved(loop.offset + (loop.count - 1) * loop.stride);
    return {pass.start + loop.offset, last.last_start, last.end,
            pass.blocks * loop.count, all.goes_back,   all.overlaps};
  }

  [[nodiscard]] Survey moved(Aint by) const noexcept {
    return {start + by, last_start + by, end + by, blocks, goes_back, overlaps};
  }

  void append(const Survey& next) noexcept {
    goes_back |= next.goes_back || next.start < last_start;
    overlaps |= next.overlaps || next.start < end;
    last_start = next.last_start;
    end = next.end;
    blocks += next.blocks;
  }

  Aint start = 0;
  Aint last_start = 0;
  Aint end = 0;
  Count blocks = 1;
  bool goes_back = false;
  bool overlaps = false;
};

void require_committed(std::string_view name, const Datatype& type) {
  if (!type.is_committed()) reject(ErrorClass::type, name, describe(type), "it has not been committed");
}

/// The classes are ROMIO's, which programs may test for.
Survey checked_survey(std::string_view name, const Datatype& given, const Datatype& in_file,
                      bool is_writable) {
  const auto refuse_if = [&](bool is_wrong, std::string_view objection) {
    if (is_wrong) reject(ErrorClass::io, name, describe(given), objection);
  };
  refuse_if(in_file.true_lower_bound() < 0 || in_file.extent() < 0,
            "it reaches backwards from the displacement");
  if (in_file.is_dense()) return {};
  const Survey survey = Survey::of(in_file.definition()->layout.element());
  refuse_if(survey.goes_back, "its displacements must not decrease");
  refuse_if(survey.overlaps && is_writable, "it overlaps itself, which needs MPI_MODE_RDONLY");
  return survey;
}

}  // namespace

View::View(Count displacement, const Datatype& etype, const Datatype& filetype,
           const Representation& representation, bool is_writable)
    : displacement_(displacement),
      etype_(etype),
      filetype_(filetype),
      representation_(representation),
      tile_(representation.layout_of(filetype)),
      etype_size_(representation.size_of(etype)) {
  checked::not_negative("disp", displacement, ErrorClass::arg);
  if (displacement > largest_offset) reject(ErrorClass::arg, "disp", displacement, "no file is that long");
  require_committed("etype", etype);
  require_committed("filetype", filetype);
  if (etype_size_ == 0) reject(ErrorClass::type, "etype", describe(etype), "it holds no data");
  checked_survey("etype", etype, *representation.layout_of(etype), is_writable);
  if (tile_->size() == 0) return;
  if (tile_->size() % etype_size_ != 0) {
    reject(ErrorClass::type, "filetype", describe(filetype),
           fmt::format("its {} bytes are not whole etypes of {}", tile_->size(), etype_size_));
  }
  const Survey survey = checked_survey("filetype", filetype, *tile_, is_writable);
  overlaps_itself_ = survey.overlaps;
  if (!tile_->is_dense()) usual_block_ = tile_->size() / survey.blocks;
}

Count View::size_of(const Data& data) const {
  const Count size = checked::multiply(data.count, representation_.size_of(*data.type));
  if (size % etype_size_ != 0) {
    raise(ErrorClass::type,
          fmt::format("count and datatype give {} bytes, but the view's etype has {}", size, etype_size_));
  }
  return size;
}

Count View::last_position() const noexcept {
  if (tile_->size() == 0) return 0;
  const Count room = largest_offset - displacement_ - tile_->true_lower_bound();
  const Count tiles = room < tile_->true_extent()
                          ? 0
                          : (room - tile_->true_extent()) / std::max<Aint>(tile_->extent(), 1) + 1;
  return std::min(tiles, largest_offset / tile_->size()) * tile_->size();
}

Range View::range_at(Count etype, Count size, Direction direction) const {
  checked::not_negative("offset", etype, ErrorClass::arg);
  if (size == 0 || (tile_->size() == 0 && direction == Direction::read)) return {};
  if (tile_->size() == 0) raise(ErrorClass::io, "there is data to write, but the view's filetype is empty");
  if (size > last_position() || etype > (last_position() - size) / etype_size_) {
    reject(ErrorClass::arg, "offset", etype, "no file is that long");
  }
  return {etype * etype_size_, size};
}

Count View::offset_of_etype(Count etype) const {
  const Range range = range_at(etype, etype_size_, Direction::read);
  return range.size == 0 ? displacement_ : offset_of(range.first);
}

Count View::etypes_before(Count offset) const { return etypes_in(size_before({0, last_position()}, offset)); }

Count View::offset_of(Count position) const {
  Count offset = 0;
  for_each_run({position, 1}, [&](const Run& run) {
    offset = run.offset;
    return true;
  });
  return offset;
}

Count View::for_each_run(Range range, FunctionRef<bool(const Run&)> visit) const {
  return mpi::for_each_run(*tile_, range.first, range.size, [&](const Run& run) {
    return visit({displacement_ + run.offset, run.length, run.stride, run.count});
  });
}

bool View::ascends(Range range) const noexcept {
  if (range.size == 0) return true;
  const bool is_in_one_tile = range.first / tile_->size() == (range.end() - 1) / tile_->size();
  return !overlaps_itself_ && (is_in_one_tile || tile_->extent() >= tile_->true_extent());
}

Count View::size_before(Range range, Count offset) const {
  if (range.size == 0 || offset_of(range.end() - 1) < offset) return range.size;
  Count low = 0;
  for (Count high = range.size - 1; low < high;) {
    const Count middle = low + (high - low) / 2;
    if (offset_of(range.first + middle) < offset) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

}  // namespace weft::mpi::io
