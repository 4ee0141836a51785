#pragma once

#include "mpi/abi/entry/handles.hpp"

namespace weft::mpi::abi {

/// What the shortcuts need of the predefined datatypes that have no holes, one comparison away from the
/// handle. A miss proves nothing, since handles may collide.
class PlainTypes {
 public:
  [[nodiscard]] bool has(MPI_Datatype type) const noexcept { return slot_of(type).bits == bits_of(type); }
  /// For one that it has.
  [[nodiscard]] std::size_t size_of(MPI_Datatype type) const noexcept { return slot_of(type).size; }
  /// Null unless it has the type, and the operation is predefined and defined for it.
  [[nodiscard]] Kernel kernel_for(MPI_Op handle, MPI_Datatype type) const noexcept {
    const Op* op = quick_ops.find(bits_of(handle));
    return op != nullptr && has(type) ? kernels_[slot_of(type).number][op->predefined_number()] : nullptr;
  }

  /// After quick_datatypes.
  void fill() {
    // An empty slot has the bits of a type that lies elsewhere.
    slots_.fill(slot_for(bits_of(MPI_BYTE), Datatype::byte()));
    for (const PredefinedHandle& handle : predefined_handles(Kind::datatype)) {
      const Datatype* type = quick_datatypes.find(handle.bits);
      if (type == nullptr || !type->is_dense()) continue;
      const Slot& slot = slots_[position(handle.bits)] = slot_for(handle.bits, *type);
      for (std::size_t op = 0; op < op_id_count; ++op)
        kernels_[slot.number][op] = find_kernel(static_cast<OpId>(op), static_cast<TypeId>(slot.number));
    }
  }

 private:
  struct Slot {
    std::uint64_t bits;
    std::uint32_t size;
    std::uint32_t number;
  };
  static constexpr std::size_t slot_count = 256;

  [[nodiscard]] static Slot slot_for(std::uint64_t bits, const Datatype& type) noexcept {
    return {bits, static_cast<std::uint32_t>(type.size()),
            static_cast<std::uint32_t>(type.predefined_number())};
  }
  [[nodiscard]] static std::size_t position(std::uint64_t bits) noexcept {
    return spread(Kind::datatype, bits) % slot_count;
  }
  [[nodiscard]] const Slot& slot_of(MPI_Datatype type) const noexcept {
    return slots_[position(bits_of(type))];
  }

  std::array<Slot, slot_count> slots_{};
  std::array<std::array<Kernel, op_id_count>, type_id_count> kernels_{};
};

/// MPI_Init fills it, and nothing changes it after that.
inline constinit PlainTypes plain_types;

}  // namespace weft::mpi::abi
