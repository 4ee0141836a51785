#include "mpi/fortran/section_type.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "mpi/common/problem.hpp"
#include "mpi/datatype/constructors.hpp"
#include "mpi/datatype/definition.hpp"

namespace weft::mpi {
namespace {

/// The arguments of MPI_Type_create_struct.
class Fields {
 public:
  /// Joins it to the last one if it can.
  void add(const Datatype& type, Aint displacement) {
    if (!types_.empty() && types_.back() == &type &&
        displacements_.back() + lengths_.back() * type.extent() == displacement) {
      ++lengths_.back();
      return;
    }
    types_.push_back(&type);
    displacements_.push_back(displacement);
    lengths_.push_back(1);
  }

  [[nodiscard]] Ref<Datatype> type() const {
    return struct_type({lengths_.data(), lengths_.size()}, {displacements_.data(), displacements_.size()},
                       types_, Form::large_count);
  }

 private:
  std::vector<const Datatype*> types_;
  std::vector<Aint> displacements_;
  std::vector<Count> lengths_;
};

void require_within(const Section& section, Count count, const Datatype& type, std::string_view name) {
  Count span = 0;
  if (__builtin_mul_overflow(count - 1, type.extent(), &span) ||
      type.true_lower_bound() < -std::min<Count>(span, 0) ||
      std::max<Count>(span, 0) > section.size() - type.true_lower_bound() - type.true_extent()) {
    reject(ErrorClass::buffer, name, fmt::format("an array section of {} bytes", section.size()),
           fmt::format("{} of {} reach beyond that", count, describe(type)));
  }
}

bool tiles_an_element(const Datatype& type, const Section& section) noexcept {
  return type.extent() > 0 && section.element_size % type.extent() == 0 && type.true_lower_bound() >= 0 &&
         type.true_lower_bound() + type.true_extent() <= type.extent();
}

/// The usual case, whose cost does not grow with the count: whole planes, then whole rows, then what is left.
Ref<Datatype> nest_vectors(const Section& section, Count count, const Datatype& type) {
  std::vector<Section::Dimension> dimensions{{section.element_size / type.extent(), type.extent()}};
  dimensions.insert(dimensions.end(), section.dimensions().begin(), section.dimensions().end());
  dimensions.push_back({std::numeric_limits<Count>::max(), 0});

  std::vector<std::pair<Ref<Datatype>, Aint>> pieces;
  Ref<const Datatype> whole(type);
  for (const auto& [extent, stride] : dimensions) {
    if (const Count some = count % extent; some != 0) {
      pieces.emplace_back(hvector_type(some, 1, stride, *whole, Form::large_count), some * stride);
    }
    count /= extent;
    if (count == 0) break;
    if (extent > 1) whole = hvector_type(extent, 1, stride, *whole, Form::large_count);
  }
  if (pieces.size() == 1) return pieces.front().first;

  Fields fields;
  Aint displacement = 0;
  std::reverse(pieces.begin(), pieces.end());
  for (const auto& piece : pieces) {
    fields.add(*piece.first, displacement);
    displacement += piece.second;
  }
  return fields.type();
}

Ref<Datatype> place_each_value(const Section& section, Count count, const Datatype& type,
                               std::string_view name) {
  Fields fields;
  for_each_array(type, 0, count, [&](TypeId id, Aint first, Count values) {
    const Datatype& basic = Datatype::predefined(id);
    const Aint last_byte = basic.true_extent() - 1;
    for (Aint position = first; position < first + values * basic.extent(); position += basic.extent()) {
      const Aint offset = section.offset_of(position);
      if (section.offset_of(position + last_byte) != offset + last_byte) {
        reject(ErrorClass::type, name,
               fmt::format("an array section with elements of {} bytes", section.element_size),
               fmt::format("a value of {} would lie across a gap in it", describe(basic)));
      }
      fields.add(basic, offset);
    }
  });
  return fields.type();
}

}  // namespace

Ref<Datatype> section_type(const Section& section, Count count, const Datatype& type, std::string_view name) {
  require_within(section, count, type, name);
  Ref<Datatype> made = tiles_an_element(type, section) ? nest_vectors(section, count, type)
                                                       : place_each_value(section, count, type, name);
  made->commit();
  return made;
}

}  // namespace weft::mpi
