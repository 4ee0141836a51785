#pragma once

#include <span>

#include "mpi/common/numbers.hpp"
#include "mpi/datatype/datatype.hpp"

// These check the values of all their arguments; the arrays of one call are equally long. The caller gives
// the new type to the program. An old type need not be committed.
namespace weft::mpi {

/// Whether the program called the `_c` form, which decides how MPI_Type_get_contents gives the arguments.
enum class Form : std::uint8_t { classic, large_count };

// These are as wide as the program's int, so that a wrong value survives until it is reported.
enum class Order : int { c = 12, fortran = 15 };
enum class Distribution : int { none = 16, block = 17, cyclic = 18 };
enum class TypeClass : int { logical = 191, integer = 192, real = 193, complex = 194 };
/// MPI_DISTRIBUTE_DFLT_DARG, as the constructor takes it and Contents gives it. It is not the standard ABI's
/// 19, which in the other ABIs is a block size like any other.
inline constexpr int default_block = std::numeric_limits<int>::min();

[[nodiscard]] Ref<Datatype> contiguous_type(Count count, const Datatype& old, Form form);
[[nodiscard]] Ref<Datatype> vector_type(Count count, Count length, Count stride, const Datatype& old,
                                        Form form);
[[nodiscard]] Ref<Datatype> hvector_type(Count count, Count length, Aint stride, const Datatype& old,
                                         Form form);
[[nodiscard]] Ref<Datatype> indexed_type(Numbers lengths, Numbers displacements, const Datatype& old,
                                         Form form);
[[nodiscard]] Ref<Datatype> hindexed_type(Numbers lengths, Numbers displacements, const Datatype& old,
                                          Form form);
[[nodiscard]] Ref<Datatype> indexed_block_type(Count length, Numbers displacements, const Datatype& old,
                                               Form form);
[[nodiscard]] Ref<Datatype> hindexed_block_type(Count length, Numbers displacements, const Datatype& old,
                                                Form form);
[[nodiscard]] Ref<Datatype> struct_type(Numbers lengths, Numbers displacements,
                                        std::span<const Datatype* const> types, Form form);
[[nodiscard]] Ref<Datatype> resized_type(const Datatype& old, Aint lower_bound, Aint extent, Form form);

[[nodiscard]] Ref<Datatype> subarray_type(Numbers sizes, Numbers subsizes, Numbers starts, Order order,
                                          const Datatype& old, Form form);
/// `distributions` holds values of Distribution.
[[nodiscard]] Ref<Datatype> darray_type(int size, int rank, Numbers global_sizes, Numbers distributions,
                                        Numbers blocks, Numbers grid, Order order, const Datatype& old,
                                        Form form);

// The program may neither free nor commit what the rest return, and already holds it. The same arguments
// give the same type. A precision or range may be `undefined`.
[[nodiscard]] Datatype& f90_integer_type(int range);
[[nodiscard]] Datatype& f90_real_type(int precision, int range);
[[nodiscard]] Datatype& f90_complex_type(int precision, int range);
/// MPI_Type_match_size
[[nodiscard]] Datatype& type_of_size(TypeClass type_class, int size);
/// MPI_Type_get_value_index. Null means MPI_DATATYPE_NULL.
[[nodiscard]] Datatype* value_index_type(const Datatype& value, const Datatype& index) noexcept;

}  // namespace weft::mpi
