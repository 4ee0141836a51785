#pragma once

#include <array>
#include <string_view>

#include "mpi/common/object.hpp"
#include "mpi/datatype/data.hpp"
#include "mpi/reduction/kernel.hpp"

namespace weft::mpi {

/// The program's function, with the adapter that knows its signature and its ABI's handles.
struct UserFunction {
  using Erased = void (*)();

  Erased function = nullptr;
  void (*call)(Erased function, void* in, void* in_out, Count count, const Datatype& type) = nullptr;
  /// What the function's `len` can hold. More elements come in pieces.
  Count largest_count = std::numeric_limits<int>::max();
};

class Op final : public Object {
 public:
  static constexpr Kind object_kind = Kind::op;

  /// These exist at all times, and predefined_number() is their OpId.
  [[nodiscard]] static Op& predefined(OpId id) noexcept;

  constexpr explicit Op(OpId id) noexcept
      : Object(object_kind, static_cast<int>(id)), is_commutative_(id < OpId::replace) {}
  /// MPI_Op_create is make_ref<Op>(function, commute).
  Op(UserFunction function, bool is_commutative) noexcept
      : Object(object_kind), is_commutative_(is_commutative), function_(function) {}

  [[nodiscard]] bool is_commutative() const noexcept { return is_commutative_; }
  [[nodiscard]] const UserFunction& function() const noexcept { return function_; }
  /// For messages.
  [[nodiscard]] std::string_view name() const noexcept;

 private:
  union Table;
  [[gnu::visibility("hidden")]] static constinit Table table;

  bool is_commutative_;
  UserFunction function_;
};

/// A union, so that nothing is destroyed at exit.
union Op::Table {
  template <std::size_t... Id>
  constexpr explicit Table(std::index_sequence<Id...> /*ids*/) noexcept : ops{Op(static_cast<OpId>(Id))...} {}
  ~Table() {}

  std::array<Op, op_id_count> ops;
};

inline Op& Op::predefined(OpId id) noexcept { return table.ops[static_cast<std::size_t>(id)]; }

/// An operation on one datatype. It is valid while both live.
class Reducer {
 public:
  /// Raises MPI_ERR_OP, naming both, if the operation is not defined for the type or is only for one-sided
  /// calls. A predefined operation also takes a derived type whose data is all of one predefined type.
  Reducer(const Op& op, const Datatype& type);

  [[nodiscard]] const Op& op() const noexcept { return *op_; }
  [[nodiscard]] const Datatype& type() const noexcept { return *type_; }
  /// Null unless the operation and the type are both predefined. Elements then lie extent() apart.
  [[nodiscard]] Kernel kernel() const noexcept { return kernel_; }
  [[nodiscard]] bool is_commutative() const noexcept { return op_->is_commutative(); }

  /// right[i] = left[i] op right[i], for any operation. It may run the program's code, so call it
  /// on the program's thread, with the engine not held.
  void combine(const std::byte* left, std::byte* right, Count count) const;

 private:
  const Op* op_;
  const Datatype* type_;
  Kernel kernel_ = nullptr;
};

/// MPI_Op_free: refuses a predefined operation, and takes any other from the program.
void free_op(const Op& op);
/// MPI_Reduce_local. Both have the same count and type.
void reduce_local(const Data& in, const Data& in_out, const Op& op);

}  // namespace weft::mpi
