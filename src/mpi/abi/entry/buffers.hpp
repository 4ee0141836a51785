#pragma once

#include <vector>

#include "base/bytes.hpp"
#include "mpi/abi/entry/handles.hpp"
#include "mpi/abi/entry/values.hpp"
#include "mpi/collective/blocks.hpp"
#include "mpi/common/problem.hpp"
#include "mpi/pt2pt/attached_buffer.hpp"

// A buffer together with the counts, displacements and datatypes that describe it.
namespace weft::mpi::abi {

using GivenBuffer = Given<const void*>;

[[nodiscard]] inline Count peer_count(const Comm& comm) noexcept { return std::ssize(comm.peers()); }

[[nodiscard]] inline std::byte* base_of(const void* buffer) noexcept {
  return static_cast<std::byte*>(const_cast<void*>(buffer));
}

/// Checks all that Data promises, for a buffer that holds `repeats` times the count.
[[nodiscard]] Data checked_data(GivenBuffer buffer, Given<Count> count, Given<MPI_Datatype> datatype,
                                Count repeats = 1);
/// For the sum of the counts.
[[nodiscard]] Data checked_sum(GivenBuffer buffer, Given<Numbers> counts, Given<MPI_Datatype> datatype);
[[nodiscard]] Blocks checked_blocks(GivenBuffer buffer, Given<Numbers> counts, Given<Numbers> displacements,
                                    Given<MPI_Datatype> datatype);
[[nodiscard]] MutableBytes checked_bytes(GivenBuffer buffer, Given<Count> size);

/// The `w` form, which needs a home for its converted datatypes.
class TypedBlocks {
 public:
  TypedBlocks() = default;
  TypedBlocks(GivenBuffer buffer, Given<Numbers> counts, Numbers displacements,
              Given<const MPI_Datatype*> types);

  operator Blocks() const noexcept {
    return types_.empty() ? Blocks() : Blocks(base_, counts_, displacements_, types_);
  }

 private:
  std::byte* base_ = nullptr;
  Numbers counts_;
  Numbers displacements_;
  std::vector<const Datatype*> types_;
};

/// What this rank receives in MPI_Reduce_scatter, with every rank's count.
struct Share : Data {
  Numbers counts;
};

/// A reduction's `send`, or MPI_IN_PLACE if it is `receive` and this ABI's programs mean that by it.
[[nodiscard]] inline const Data& unaliased(const Data& send, const Data& receive) noexcept {
  static constexpr Data in_place;
  return forgives_aliases && !receive.is_absent() && send.base == receive.base ? in_place : send;
}

template <class Size>
void give_back(const AttachedBuffer& buffer, void*& address, Size& size) {
  address = buffer.address;
  size = buffer.size;
}

namespace from {

template <class Void, std::integral N>
[[nodiscard, gnu::always_inline]] inline Data data(Given<Void*> buffer, Given<N> count,
                                                   Given<MPI_Datatype> datatype) {
  // A predefined type is committed, and too small for this many to overflow.
  constexpr std::uint64_t safe_count = std::uint64_t{1} << 31;
  // NULL is 0, and MPI_IN_PLACE is 1 or -1.
  const bool is_ordinary = bits_of(buffer.value) + 1 > 2;
  const Datatype* type = quick_datatypes.find(bits_of(datatype.value));
  if (type == nullptr || bits_of(count.value) >= safe_count || !is_ordinary) [[unlikely]] {
    return checked_data({buffer.value, buffer.name}, {count.value, count.name}, datatype);
  }
  return {base_of(buffer.value), count.value, type};
}

template <class Void, std::integral N>
[[nodiscard]] Blocks blocks(Given<Void*> buffer, Given<N> count, Given<MPI_Datatype> datatype, Count ranks) {
  return Blocks(checked_data({buffer.value, buffer.name}, {count.value, count.name}, datatype, ranks));
}

template <class Void, class N, class D>
[[nodiscard]] Blocks blocks(Given<Void*> buffer, Given<N*> each, Given<D*> displacements,
                            Given<MPI_Datatype> datatype, Count ranks) {
  return checked_blocks({buffer.value, buffer.name}, {counts(each, ranks), each.name},
                        {numbers(displacements, ranks), displacements.name}, datatype);
}

template <class Void, class N, class D>
[[nodiscard]] TypedBlocks blocks(Given<Void*> buffer, Given<N*> each, Given<D*> displacements,
                                 Given<const MPI_Datatype*> types, Count ranks) {
  return {
      {buffer.value, buffer.name}, {counts(each, ranks), each.name}, numbers(displacements, ranks), types};
}

template <std::integral N>
[[nodiscard]] Data shares(GivenBuffer buffer, Given<N> count, Given<MPI_Datatype> datatype, Count ranks) {
  return checked_data(buffer, {count.value, count.name}, datatype, ranks);
}

template <class N>
[[nodiscard]] Data shares(GivenBuffer buffer, Given<N*> each, Given<MPI_Datatype> datatype, Count ranks) {
  return checked_sum(buffer, {counts(each, ranks), each.name}, datatype);
}

template <class N>
[[nodiscard]] Share share(Given<void*> buffer, Given<N*> each, Given<MPI_Datatype> datatype,
                          const Comm& comm) {
  const Numbers all = counts(each, comm.size());
  return {checked_data({buffer.value, buffer.name}, {all[comm.rank()], each.name}, datatype), all};
}

template <class Void, class N>
[[nodiscard]] MutableBytes packed(Given<Void*> buffer, Given<N> size) {
  return checked_bytes({buffer.value, buffer.name}, {size.value, size.name});
}

template <class N>
[[nodiscard]] AttachedBuffer attached_buffer(Given<void*> buffer, Given<N> size) {
  if (buffer.value == MPI_BUFFER_AUTOMATIC) return {buffer.value, 0, true};
  return {buffer.value, std::ssize(packed(buffer, size))};
}

}  // namespace from
}  // namespace weft::mpi::abi
