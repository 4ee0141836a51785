#include "mpi/io/representation.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <list>
#include <map>
#include <mutex>

#include "mpi/datatype/checked.hpp"
#include "mpi/datatype/definition.hpp"
#include "mpi/datatype/elements.hpp"
#include "mpi/datatype/external32.hpp"

namespace weft::mpi::io {
namespace {

constexpr std::size_t longest_name = 127;  // MPI_MAX_DATAREP_STRING in every ABI, less the null.

constinit std::mutex registry_mutex;

std::list<Representation>& registry() {
  static auto* const known = [] {
    auto* made = new std::list<Representation>();
    made->emplace_back("native", Representation::Style::native);
    made->emplace_back("internal", Representation::Style::native);
    made->emplace_back("external32", Representation::Style::external32);
    return made;
  }();
  return *known;
}

// The displacements of the other constructors count elements, so they grow and shrink with those.
bool counts_in_bytes(Combiner combiner) noexcept {
  using enum Combiner;
  return combiner == hvector || combiner == hindexed || combiner == hindexed_block || combiner == structure ||
         combiner == resized;
}

/// Builds a type again, with as many bytes in the place of each predefined type as that takes in the file.
class Rebuilder {
 public:
  explicit Rebuilder(const Representation& representation) noexcept : representation_(representation) {}

  const Datatype& rebuilt(const Datatype& type) {
    Ref<const Datatype>& known = rebuilt_[&type];
    if (type.is_predefined() && type.size() == 0) known = type;  // MPI_LB and MPI_UB.
    if (!known) {
      known = type.is_predefined()
                  ? contiguous_type(representation_.size_of(type), Datatype::byte(), Form::large_count)
                  : make_ref<Datatype>(redefined(*type.definition()));
    }
    return *known;
  }

 private:
  Definition redefined(const Definition& old) {
    const auto scaled = [&](Aint bytes, const Datatype& unit) {
      if (counts_in_bytes(old.contents.combiner) || unit.extent() == 0) return bytes;
      return checked::multiply(bytes / unit.extent(), rebuilt(unit).extent());
    };
    Definition made;
    for (const Part& part : old.parts) {
      const Datatype& type = rebuilt(*part.type);
      made.parts.push_back({&type, scaled(part.displacement, *part.type), part.length, part.blocks,
                            scaled(part.stride, *part.type)});
      std::vector<Ref<const Datatype>>& kept = made.contents.types;
      if (kept.empty() || kept.back().get() != &type) kept.emplace_back(type);
    }
    if (old.bounds) {
      const Datatype& unit = *old.parts.front().type;
      made.bounds = Bounds{scaled(old.bounds->lower, unit), scaled(old.bounds->extent, unit)};
    }
    return made;
  }

  const Representation& representation_;
  std::map<const Datatype*, Ref<const Datatype>> rebuilt_;
};

}  // namespace

const Representation& Representation::named(std::string_view name) {
  const std::scoped_lock lock(registry_mutex);
  const auto found = std::ranges::find(registry(), name, &Representation::name);
  if (found != registry().end()) return *found;
  reject(ErrorClass::unsupported_datarep, "datarep", fmt::format("'{}'", name),
         "it must be 'native', 'internal', 'external32' or one given to MPI_Register_datarep");
}

void Representation::add(std::string_view name, Conversions conversions) {
  const std::string quoted = fmt::format("'{}'", name);
  if (name.empty() || name.size() > longest_name) {
    reject(ErrorClass::arg, "datarep", quoted, fmt::format("it must have 1 to {} characters", longest_name));
  }
  const std::scoped_lock lock(registry_mutex);
  if (std::ranges::count(registry(), name, &Representation::name) != 0) {
    reject(ErrorClass::dup_datarep, "datarep", quoted, "there is one of that name already");
  }
  registry().emplace_back(name, Style::custom, std::move(conversions));
}

void Representation::fail(std::string_view cause) const {
  raise(ErrorClass::conversion, fmt::format("the data representation '{}' {}", name_, cause));
}

Count Representation::size_of(const Datatype& type) const {
  if (is_native() || type.size() == 0) return type.size();
  if (!is_custom()) return type.measures().external_size;
  const Definition* definition = type.definition();
  if (definition == nullptr) {
    Aint extent = 0;
    if (!conversions_.extent(type, extent) || extent <= 0) fail("gave no extent for " + type.name());
    return extent;
  }
  Count size = 0;
  for (const Part& part : definition->parts) {
    if (part.is_empty() || part.type->size() == 0) continue;
    size = checked::add(size, checked::multiply(part.length * part.blocks, size_of(*part.type)));
  }
  return size;
}

Ref<const Datatype> Representation::layout_of(const Datatype& type) const {
  if (is_native()) return type;
  return Rebuilder(*this).rebuilt(type);
}

/// Visits the slices of `data` that fit into `size` bytes of the file: whole elements, then the next one's
/// start.
template <class Visit>
void Representation::for_each_within(const Data& data, Count size, const Visit& visit) const {
  if (size == 0) return;
  const Count element_size = size_of(*data.type);
  const Count whole = size / element_size;
  visit(data.slice(0, whole));
  Count left = size % element_size;
  if (left == 0) return;
  for_each_array(*data.type, whole * data.type->extent(), 1, [&](TypeId id, Aint offset, Count count) {
    if (left == 0) return;
    const Datatype& basic = Datatype::predefined(id);
    const Count each = size_of(basic);
    const Count fitting = std::min(count, left / each);
    visit(Data{Datatype::displace(data.base, offset), fitting, &basic});
    left = fitting == count ? left - count * each : 0;
  });
}

Count Representation::native_size(const Data& data, Count size) const {
  Count native = 0;
  for_each_within(data, size, [&](const Data& slice) { native += static_cast<Count>(slice.size()); });
  return native;
}

void Representation::call(const Conversions::Convert& convert, const Data& data, Count native_bytes,
                          std::byte* in_file) const {
  const Count total = basic_elements_in(native_bytes, *data.type);
  if (total == 0) return;
  const Count per_element = data.type->measures().basic_elements;
  const Count elements_per_call = conversions_.largest_count / per_element;
  if (elements_per_call == 0) fail("needs MPI_Register_datarep_c for so large a datatype");
  for (Count position = 0; position < total;) {
    const Count count = std::min(total - position, elements_per_call * per_element);
    if (!convert(data, count, in_file + position / per_element * size_of(*data.type), position)) {
      fail("failed to convert the data");
    }
    position += count;
  }
}

void Representation::encode(const Data& data, std::byte* to) const {
  if (!is_custom()) {
    to_external32(data, to);
  } else if (conversions_.write) {
    call(conversions_.write, data, static_cast<Count>(data.size()), to);
  } else {
    if (size_of(*data.type) != data.type->size()) fail("changes sizes, but has no write_conversion_fn");
    data.buffer().read(0, {to, data.size()});
  }
}

void Representation::decode(MutableBytes from, const Data& data) const {
  if (!is_custom()) {
    const std::byte* next = from.data();
    for_each_within(data, std::ssize(from), [&](const Data& slice) {
      from_external32(next, slice);
      next += slice.count * size_of(*slice.type);
    });
  } else if (conversions_.read) {
    call(conversions_.read, data, native_size(data, std::ssize(from)), from.data());
  } else {
    if (size_of(*data.type) != data.type->size()) fail("changes sizes, but has no read_conversion_fn");
    data.buffer().write(0, from);
  }
}

}  // namespace weft::mpi::io
