#include "mpi/abi/entry/buffers.hpp"

namespace weft::mpi::abi {
namespace {

const Datatype& committed_type(Given<MPI_Datatype> datatype) {
  const Datatype& type = from::object<Datatype>(datatype);
  if (!type.is_committed()) {
    reject(ErrorClass::type, datatype.name, "a derived datatype", "MPI_Type_commit was not called on it");
  }
  return type;
}

bool is_addressable(Count count, const Datatype& type) noexcept {
  Count bytes = 0;
  return !__builtin_mul_overflow(count, type.size(), &bytes) &&
         !__builtin_mul_overflow(count, type.extent(), &bytes);
}

[[noreturn, gnu::cold]] void reject_overflow(std::string_view name, Count count) {
  reject(ErrorClass::count, name, count, "that many elements have more bytes than 63 bits can count");
}

/// NULL is also MPI_BOTTOM, so it is wrong only if the data would really start at address zero.
void require_memory(GivenBuffer buffer, Count count, const Datatype& type, Aint displacement = 0) {
  if (count == 0 || type.size() == 0) return;
  if (buffer.value == MPI_IN_PLACE) {
    reject(ErrorClass::buffer, buffer.name, "MPI_IN_PLACE", "the call does not allow that for this argument");
  }
  if (buffer.value == nullptr && displacement == 0 && type.true_lower_bound() == 0) {
    reject_null(buffer.name, ErrorClass::buffer);
  }
}

}  // namespace

Data checked_data(GivenBuffer buffer, Given<Count> count, Given<MPI_Datatype> datatype, Count repeats) {
  // MPICH's programs give no type where there is no data.
  if (count.value == 0 && datatype.value == MPI_DATATYPE_NULL) return Data::of_bytes(buffer.value, 0);
  const Datatype& type = committed_type(datatype);
  Count total = 0;
  if (__builtin_mul_overflow(from::count(count), repeats, &total) || !is_addressable(total, type)) {
    reject_overflow(count.name, count.value);
  }
  require_memory(buffer, total, type);
  return {base_of(buffer.value), count.value, &type};
}

Data checked_sum(GivenBuffer buffer, Given<Numbers> counts, Given<MPI_Datatype> datatype) {
  Count sum = 0;
  for (std::size_t i = 0; i < counts.value.size(); ++i) {
    if (__builtin_add_overflow(sum, counts.value[i], &sum)) {
      reject_overflow(element_name(counts.name, i), counts.value[i]);
    }
  }
  return checked_data(buffer, {sum, counts.name}, datatype);
}

Blocks checked_blocks(GivenBuffer buffer, Given<Numbers> counts, Given<Numbers> displacements,
                      Given<MPI_Datatype> datatype) {
  const Datatype& type = committed_type(datatype);
  for (std::size_t i = 0; i < counts.value.size(); ++i) {
    const Count count = counts.value[i];
    const Count displacement = displacements.value[i];
    if (!is_addressable(count, type)) reject_overflow(element_name(counts.name, i), count);
    if (!is_addressable(displacement, type))
      reject_overflow(element_name(displacements.name, i), displacement);
    require_memory(buffer, count, type, displacement);
  }
  return {base_of(buffer.value), counts.value, displacements.value, type};
}

MutableBytes checked_bytes(GivenBuffer buffer, Given<Count> size) {
  require_memory(buffer, not_negative(size, ErrorClass::arg), Datatype::byte());
  return {base_of(buffer.value), static_cast<std::size_t>(size.value)};
}

TypedBlocks::TypedBlocks(GivenBuffer buffer, Given<Numbers> counts, Numbers displacements,
                         Given<const MPI_Datatype*> types)
    : base_(base_of(buffer.value)), counts_(counts.value), displacements_(displacements) {
  types_.reserve(counts_.size());
  for (const MPI_Datatype handle : from::array(types, static_cast<Count>(counts_.size()))) {
    const std::size_t i = types_.size();
    // Programs leave the type of an empty block null, or unset.
    const auto* type = counts_[i] == 0
                           ? &Datatype::byte()
                           : static_cast<const Datatype*>(find_object(Kind::datatype, bits_of(handle)));
    if (type == nullptr || !type->is_committed())
      type = &committed_type({handle, element_name(types.name, i).c_str()});
    if (!is_addressable(counts_[i], *type)) reject_overflow(element_name(counts.name, i), counts_[i]);
    require_memory(buffer, counts_[i], *type, displacements[i]);
    types_.push_back(type);
  }
}

}  // namespace weft::mpi::abi
