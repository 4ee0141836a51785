#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "fabric/buffer.hpp"
#include "mpi/common/constants.hpp"
#include "mpi/common/object.hpp"
#include "mpi/datatype/predefined.hpp"

namespace weft::mpi {

class Attributes;
struct Definition;

/// What a type map adds up to.
struct Measures {
  Count size = 0;
  Aint true_lower_bound = 0;
  Aint true_extent = 0;
  Aint lower_bound = 0;
  Aint extent = 0;
  Count basic_elements = 0;
  Count external_size = 0;  ///< In external32.
  std::uint16_t depth = 0;  ///< Levels of types that are made of others.
  std::uint8_t alignment = 1;
  /// A bound that the program set outranks the data in every type that is made from this one.
  bool has_lower_marker = false;
  bool has_upper_marker = false;
  std::optional<TypeId> underlying;
};

/// Only its name, its attributes and whether it is committed ever change.
class Datatype final : public Object {
 public:
  static constexpr Kind object_kind = Kind::datatype;

  /// These exist at all times, and predefined_number() is their TypeId.
  [[nodiscard]] static Datatype& predefined(TypeId id) noexcept;
  [[nodiscard]] static const Datatype& byte() noexcept { return predefined(TypeId::byte); }

  constexpr explicit Datatype(TypeId id) noexcept;
  explicit Datatype(Definition&& definition);
  ~Datatype() override;

  /// Bytes of data in one element.
  [[nodiscard]] Count size() const noexcept { return measures_.size; }
  [[nodiscard]] Aint lower_bound() const noexcept { return measures_.lower_bound; }
  [[nodiscard]] Aint extent() const noexcept { return measures_.extent; }
  [[nodiscard]] Aint true_lower_bound() const noexcept { return measures_.true_lower_bound; }
  [[nodiscard]] Aint true_extent() const noexcept { return measures_.true_extent; }
  [[nodiscard]] const Measures& measures() const noexcept { return measures_; }
  /// The one predefined type that all the data is of, if there is one. A pair such as MPI_2INT is one type.
  [[nodiscard]] std::optional<TypeId> underlying() const noexcept { return measures_.underlying; }
  [[nodiscard]] bool is_committed() const noexcept { return is_committed_; }
  /// Whether any number of elements is one run of bytes, in order, from true_lower_bound() on.
  [[nodiscard]] bool is_dense() const noexcept { return is_dense_; }

  /// `count` elements at `base`, which may be MPI_BOTTOM. It is valid while this committed type lives.
  [[nodiscard]] fabric::Buffer buffer(std::byte* base, Count count) const noexcept {
    if (is_dense_) [[likely]]
      return {displace(base, true_lower_bound()), static_cast<std::size_t>(count * size())};
    return scattered_buffer(base, count);
  }

  /// Pointer arithmetic that is also defined for MPI_BOTTOM, which may be null.
  template <class Byte>
  [[nodiscard]] static Byte* displace(Byte* base, Aint bytes) noexcept {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): MPI lets a displacement be an absolute address.
    return reinterpret_cast<Byte*>(reinterpret_cast<std::uintptr_t>(base) + bytes);
  }

  void commit() noexcept {
    if (!is_committed_) is_committed_ = true;  // Other threads may be reading a committed type.
  }

  [[nodiscard]] std::string name() const;
  /// The caller cuts `name` to its ABI's limit.
  void set_name(std::string_view name);
  [[nodiscard]] Attributes& attributes() const;

  /// Null for a basic type, which is a predefined one that is not a pair.
  [[nodiscard]] const Definition* definition() const noexcept;

 private:
  friend void free_type(const Datatype& type);
  friend Ref<Datatype> duplicate_type(const Datatype& old);
  struct Annotations;
  union Table;

  [[nodiscard]] fabric::Buffer scattered_buffer(std::byte* base, Count count) const noexcept;
  [[nodiscard]] Annotations& annotations() const;

  [[gnu::visibility("hidden")]] static constinit Table table;

  bool is_committed_ = false;
  bool is_dense_ = false;
  Measures measures_;
  // Both are owned. Plain pointers let the compiler lay out the predefined types.
  const Definition* definition_ = nullptr;
  mutable std::atomic<Annotations*> annotations_{nullptr};
};

/// A union, so that nothing is destroyed at exit.
union Datatype::Table {
  template <std::size_t... Id>
  constexpr explicit Table(std::index_sequence<Id...> /*ids*/) noexcept
      : types{Datatype(static_cast<TypeId>(Id))...} {}
  ~Table() {}

  std::array<Datatype, type_id_count> types;
};

inline Datatype& Datatype::predefined(TypeId id) noexcept {
  return table.types[static_cast<std::size_t>(id)];
}

/// MPI_Type_dup, which copies the attributes.
[[nodiscard]] Ref<Datatype> duplicate_type(const Datatype& old);
/// MPI_Type_free: refuses a predefined type, deletes the attributes, and takes the type from the program.
void free_type(const Datatype& type);

}  // namespace weft::mpi
