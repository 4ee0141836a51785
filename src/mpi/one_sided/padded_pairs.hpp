#pragma once

#include <algorithm>

#include "fabric/buffer.hpp"

namespace weft::mpi::one_sided {

/// MPI_SHORT_INT has a hole between its members, which a message leaves out but the core's arithmetic
/// expects. This shows a buffer of such pairs with their holes put back.
class PaddedPairs final : public fabric::Layout {
 public:
  static constexpr std::size_t value_size = sizeof(short);
  static constexpr std::size_t packed_size = value_size + sizeof(int);
  static constexpr std::size_t padded_size = 2 * sizeof(int);

  [[nodiscard]] static std::size_t padded(std::size_t size) noexcept {
    return size / packed_size * padded_size;
  }

  /// The result is valid while this object lives.
  [[nodiscard]] fabric::Buffer wrap(const fabric::Buffer& packed) noexcept {
    packed_ = packed;
    return {packed.base, padded(packed.size), this};
  }

  void gather(const std::byte* /*base*/, std::size_t offset, MutableBytes to) const noexcept override {
    std::ranges::fill(to, std::byte{0});
    for_each_member(offset, to, [&](std::size_t at, MutableBytes part) { packed_.read(at, part); });
  }
  void scatter(std::byte* /*base*/, std::size_t offset, Bytes from) const noexcept override {
    for_each_member(offset, from, [&](std::size_t at, Bytes part) { packed_.write(at, part); });
  }

 private:
  template <class Byte>
  static void for_each_member(std::size_t offset, std::span<Byte> bytes, const auto& visit) noexcept {
    constexpr std::size_t hole = padded_size - packed_size;
    for (std::size_t done = 0; done < bytes.size();) {
      const std::size_t pair = (offset + done) / padded_size * packed_size;
      const std::size_t within = (offset + done) % padded_size;
      const std::size_t end = within < value_size          ? value_size
                              : within < value_size + hole ? value_size + hole
                                                           : padded_size;
      const std::span<Byte> part = bytes.subspan(done, std::min(end - within, bytes.size() - done));
      if (end == value_size) visit(pair + within, part);
      if (end == padded_size) visit(pair + within - hole, part);
      done += part.size();
    }
  }

  fabric::Buffer packed_;
};

}  // namespace weft::mpi::one_sided
