#include "mpi/datatype/definition.hpp"

#include <algorithm>

#include "mpi/datatype/checked.hpp"

namespace weft::mpi {
namespace {

// Walking and freeing a type take stack for each level.
constexpr int deepest = 10'000;

/// The least or the greatest of some bounds. One that is a marker outranks all that are not.
template <class Compare>
class Extreme {
 public:
  void add(Aint bound, bool is_marker = false) noexcept {
    if (is_marker_ && !is_marker) return;
    if (is_empty_ || is_marker != is_marker_ || Compare{}(bound, value_)) value_ = bound;
    is_empty_ = false;
    is_marker_ = is_marker;
  }

  [[nodiscard]] Aint value() const noexcept { return value_; }
  [[nodiscard]] bool is_marker() const noexcept { return is_marker_; }

 private:
  Aint value_ = 0;
  bool is_empty_ = true;
  bool is_marker_ = false;
};

using Least = Extreme<std::less<>>;
using Greatest = Extreme<std::greater<>>;

/// The lowest and the highest displacement of a part's elements. A stride or an extent may be negative.
std::pair<Aint, Aint> reach_of(const Part& part) {
  const Aint within = checked::multiply(part.length - 1, part.type->extent());
  const Aint between = checked::multiply(part.blocks - 1, part.stride);
  const auto from_start = [&](Aint first, Aint second) {
    return checked::add(part.displacement, checked::add(first, second));
  };
  return {from_start(std::min<Aint>(within, 0), std::min<Aint>(between, 0)),
          from_start(std::max<Aint>(within, 0), std::max<Aint>(between, 0))};
}

void add_data(Measures& total, const Part& part) {
  const Measures& each = part.type->measures();
  const Count copies = checked::multiply(part.length, part.blocks);
  total.underlying = total.size == 0 || total.underlying == each.underlying ? each.underlying : std::nullopt;
  total.size = checked::add(total.size, checked::multiply(copies, each.size));
  // Neither of these exceeds the size.
  total.basic_elements += copies * each.basic_elements;
  total.external_size += copies * each.external_size;
  total.alignment = std::max(total.alignment, each.alignment);
}

std::uint16_t depth_of(const Definition& definition) {
  int depth = definition.inner ? definition.inner->measures().depth : 0;
  for (const auto& type : definition.contents.types) depth = std::max<int>(depth, type->measures().depth);
  for (const Part& part : definition.parts) depth = std::max<int>(depth, part.type->measures().depth);
  if (depth >= deepest) {
    raise(ErrorClass::type,
          "the old type is nested " + std::to_string(deepest) +
              " levels deep, which is the limit; one call with all the pieces needs only one level");
  }
  return static_cast<std::uint16_t>(depth + 1);
}

}  // namespace

Measures measure(const Definition& definition) {
  Measures total;
  total.depth = depth_of(definition);
  Least lower;
  Greatest upper;
  Least true_lower;
  Greatest true_upper;
  for (const Part& part : definition.parts) {
    const Measures& each = part.type->measures();
    // A type with no data is still of its old type's kind, so an empty reduction or accumulation is valid.
    if (total.size == 0) total.underlying = each.underlying;
    if (part.is_empty()) continue;
    const auto [lowest, highest] = reach_of(part);
    lower.add(checked::add(lowest, each.lower_bound), each.has_lower_marker);
    upper.add(checked::add(highest, each.lower_bound + each.extent), each.has_upper_marker);
    if (each.size == 0) continue;
    true_lower.add(checked::add(lowest, each.true_lower_bound));
    true_upper.add(checked::add(highest, each.true_lower_bound + each.true_extent));
    add_data(total, part);
  }
  if (const auto& bounds = definition.bounds) {
    (lower = {}).add(bounds->lower, true);
    (upper = {}).add(checked::add(bounds->lower, bounds->extent), true);
  }

  total.true_lower_bound = true_lower.value();
  total.true_extent = checked::subtract(true_upper.value(), true_lower.value());
  total.has_lower_marker = lower.is_marker();
  total.has_upper_marker = upper.is_marker();
  total.lower_bound = lower.value();
  total.extent = checked::subtract(upper.value(), lower.value());
  if (!upper.is_marker()) {
    // The padding that a compiler gives a struct.
    const Aint padding = (total.alignment - total.extent % total.alignment) % total.alignment;
    total.extent = checked::subtract(checked::add(upper.value(), padding), lower.value());
  }
  return total;
}

void for_each_array(const Datatype& type, Aint offset, Count count,
                    FunctionRef<void(TypeId id, Aint offset, Count count)> visit) {
  if (count == 0 || type.size() == 0) return;
  if (const auto id = type.underlying()) {
    const Datatype& element = Datatype::predefined(*id);
    if (&element == &type || (type.is_dense() && element.is_dense())) {
      visit(*id, offset + type.true_lower_bound(), count * (type.size() / element.size()));
      return;
    }
  }
  for (Count index = 0; index < count; ++index) {
    for (const Part& part : type.definition()->parts) {
      if (part.is_empty() || part.type->size() == 0) continue;
      const Aint start = offset + index * type.extent() + part.displacement;
      for (Count block = 0; block < part.blocks; ++block) {
        for_each_array(*part.type, start + block * part.stride, part.length, visit);
      }
    }
  }
}

std::string describe(const Datatype& type) {
  std::string name = type.name();
  return name.empty() ? "a derived datatype" : name;
}

}  // namespace weft::mpi
