#include <array>

#include "mpi/datatype/data.hpp"
#include "mpi/datatype/walk.hpp"

namespace weft::mpi {
namespace {

/// Where some equal blocks are.
template <class Byte>
struct Strided {
  Byte* first;
  Aint stride;

  Byte* operator[](Count index) const noexcept { return first + index * stride; }
};

template <class Byte>
struct Listed {
  Byte* base;
  const Aint* offsets;

  Byte* operator[](Count index) const noexcept { return Datatype::displace(base, offsets[index]); }
};

/// Packed bytes that are read are usually a link's, and so in another core's cache. Between the accesses to
/// scattered memory few of those misses would overlap, so they are asked for this far ahead.
constexpr std::size_t read_ahead = 2 * kib;

// The loops are bound by their instructions, so the packed side goes a line at a time, at constant offsets.
template <std::size_t Size, class Target, class Source>
void copy_exactly(Target to, Source from, Count count) noexcept {
  constexpr Count size = Size;
  constexpr Count batch = std::min<Count>(cache_line / Size, 8);
  Count index = 0;
  if constexpr (requires { to.stride; }) {
    for (; to.stride == size && index + batch <= count; index += batch) {
#pragma GCC unroll 8
      for (Count next = 0; next < batch; ++next)
        std::memcpy(to.first + (index + next) * size, from[index + next], Size);
    }
  }
  if constexpr (requires { from.stride; }) {
    for (; from.stride == size && index + batch <= count; index += batch) {
      const std::byte* packed = from.first + index * size;
      if ((count - index) * size > Count{read_ahead}) __builtin_prefetch(packed + read_ahead);
#pragma GCC unroll 8
      for (Count next = 0; next < batch; ++next) std::memcpy(to[index + next], packed + next * size, Size);
    }
  }
  for (; index < count; ++index) std::memcpy(to[index], from[index], Size);
}

/// For blocks of between `Half` and twice as many bytes, as two moves that overlap.
template <std::size_t Half, class Target, class Source>
void copy_ends(Target to, Source from, Count size, Count count) noexcept {
  const auto second = static_cast<std::size_t>(size) - Half;
  for (Count index = 0; index < count; ++index) {
    std::byte* target = to[index];
    const std::byte* source = from[index];
    std::memcpy(target, source, Half);
    std::memcpy(target + second, source + second, Half);
  }
}

template <class Target, class Source>
[[gnu::noinline]] void copy_blocks(Target to, Source from, Count size, Count count) noexcept {
  switch (size) {
    case 1:
      return copy_exactly<1>(to, from, count);
    case 2:
      return copy_exactly<2>(to, from, count);
    case 3:
      return copy_ends<2>(to, from, size, count);
    case 4:
      return copy_exactly<4>(to, from, count);
    case 8:
      return copy_exactly<8>(to, from, count);
    case 16:
      return copy_exactly<16>(to, from, count);
    default:
      if (size < 8) return copy_ends<4>(to, from, size, count);
      if (size < 16) return copy_ends<8>(to, from, size, count);
      if (size <= 32) return copy_ends<16>(to, from, size, count);
      if (size <= 64) return copy_ends<32>(to, from, size, count);
      if (size <= 128) return copy_ends<64>(to, from, size, count);
      for (Count index = 0; index < count; ++index) std::memcpy(to[index], from[index], size);
  }
}

/// Moves whole passes between the program's memory and the packed bytes. Whichever is const is the source.
template <class MemoryByte, class PackedByte>
class Copier {
 public:
  Copier(MemoryByte* base, PackedByte* packed) noexcept : base_(base), packed_(packed) {}

  bool operator()(const Loop& loop, Aint at, Count passes) noexcept {
    if (loop.body == nullptr) {
      packed_ = copy_leaf(loop, at, passes, packed_);
    } else if (loop.body->is_record && passes >= 4) {
      copy_records(loop, at, passes);
    } else if (!loop.body->table.empty()) {
      for (Count pass = 0; pass < passes; ++pass) by_table(*loop.body, at + pass * loop.stride, 0, loop.size);
    } else {
      for (Count pass = 0; pass < passes; ++pass) copy_body(*loop.body, at + pass * loop.stride);
    }
    return true;
  }

  /// Moves any part of one pass.
  bool by_table(const LoopBody& body, Aint at, Count first, Count size) noexcept {
    PackedByte* packed = std::exchange(packed_, packed_ + size);
    const Aint* next = &body.table[first / body.unit];
    if (const Count skipped = first % body.unit; skipped != 0) {
      const Count taken = std::min(size, body.unit - skipped);
      move(memory(at + *next++ + skipped), packed, taken);
      packed += taken;
      size -= taken;
    }
    const Count whole = size / body.unit;
    move(Listed<MemoryByte>{memory(at), next}, {packed, body.unit}, body.unit, whole);
    if (const Count rest = size % body.unit; rest != 0)
      move(memory(at + next[whole]), packed + size - rest, rest);
    return true;
  }

 private:
  static constexpr bool gathers = std::is_const_v<MemoryByte>;

  [[nodiscard]] MemoryByte* memory(Aint at) const noexcept { return Datatype::displace(base_, at); }

  static void move(MemoryByte* memory, PackedByte* packed, Count size) noexcept {
    if constexpr (gathers) {
      copy_bytes(packed, memory, size);
    } else {
      copy_bytes(memory, packed, size);
    }
  }

  template <class Blocks>
  static void move(Blocks memory, Strided<PackedByte> packed, Count size, Count count) noexcept {
    if constexpr (gathers) {
      copy_blocks(packed, memory, size, count);
    } else {
      copy_blocks(memory, packed, size, count);
    }
  }

  [[gnu::always_inline]] PackedByte* copy_leaf(const Loop& loop, Aint at, Count passes,
                                               PackedByte* packed) const noexcept {
    const Count size = loop.size;
    if (passes == 1) {
      move(memory(at), packed, size);
    } else {
      move(Strided<MemoryByte>{memory(at), loop.stride}, {packed, size}, size, passes);
    }
    return packed + size * passes;
  }

  void copy_body(const LoopBody& body, Aint at) noexcept {
    PackedByte* packed = packed_;
    for (const Loop& inner : body.loops) {
      if (inner.body == nullptr) {
        packed = copy_leaf(inner, at + inner.offset, inner.count, packed);
      } else {
        packed_ = packed;
        (*this)(inner, at + inner.offset, inner.count);
        packed = packed_;
      }
    }
    packed_ = packed;
  }

  // A member at a time, so that the size is decided once for many blocks, in batches that stay in the cache.
  void copy_records(const Loop& loop, Aint at, Count passes) noexcept {
    constexpr Count batch = 64;
    for (Count done = 0; done < passes; done += batch) {
      const Count records = std::min(batch, passes - done);
      PackedByte* column = packed_;
      for (const Loop& member : loop.body->loops) {
        for (Count block = 0; block < member.count; ++block, column += member.size) {
          move(Strided<MemoryByte>{memory(at + done * loop.stride + member.offset + block * member.stride),
                                   loop.stride},
               {column, loop.size}, member.size, records);
        }
      }
      packed_ += records * loop.size;
    }
  }

  MemoryByte* base_;
  PackedByte* packed_;
};

}  // namespace

void LoopLayout::gather(const std::byte* base, std::size_t offset, MutableBytes to) const noexcept {
  Copier copier(base, to.data());
  walk(message_, 0, static_cast<Count>(offset), std::ssize(to), copier);
}

void LoopLayout::scatter(std::byte* base, std::size_t offset, Bytes from) const noexcept {
  for (std::size_t at = 0; at < std::min(from.size(), read_ahead); at += cache_line)
    __builtin_prefetch(&from[at]);
  Copier copier(base, from.data());
  walk(message_, 0, static_cast<Count>(offset), std::ssize(from), copier);
}

void copy(const fabric::Buffer& from, const fabric::Buffer& to) noexcept {
  if (from.is_contiguous()) return to.write(0, {from.base, from.size});
  if (to.is_contiguous()) return from.read(0, {to.base, from.size});
  std::array<std::byte, 4 * kib> staging;
  for (std::size_t done = 0; done < from.size; done += staging.size()) {
    const MutableBytes piece(staging.data(), std::min(staging.size(), from.size - done));
    from.read(done, piece);
    to.write(done, piece);
  }
}

}  // namespace weft::mpi
