#include "mpi/reduction/op.hpp"

#include <algorithm>

#include "mpi/common/problem.hpp"
#include "mpi/datatype/definition.hpp"

namespace weft::mpi {
namespace {

OpId id_of(const Op& predefined) noexcept { return static_cast<OpId>(predefined.predefined_number()); }

bool is_one_sided(const Op& predefined) noexcept { return id_of(predefined) >= OpId::replace; }

[[noreturn, gnu::cold]] void refuse(const Op& op, const Datatype& type) {
  std::string objection = "it is only for one-sided calls";
  if (!is_one_sided(op)) {
    objection = "it is not defined for " + describe(type);
    if (!type.is_predefined()) {
      const auto id = type.underlying();
      objection +=
          id ? ", which holds " + Datatype::predefined(*id).name() : ", which mixes predefined datatypes";
    }
  }
  reject(ErrorClass::op, "op", op.name(), objection);
}

void call_program(const UserFunction& user, const Datatype& type, const std::byte* left, std::byte* right,
                  Count count) {
  for (Count done = 0; done < count;) {
    const Count piece = std::min(count - done, user.largest_count);
    const Aint offset = done * type.extent();
    // The standard's signature lacks the const, but the function must not write there.
    user.call(user.function, const_cast<std::byte*>(Datatype::displace(left, offset)),
              Datatype::displace(right, offset), piece, type);
    done += piece;
  }
}

}  // namespace

constinit Op::Table Op::table{std::make_index_sequence<op_id_count>()};

std::string_view Op::name() const noexcept {
  static constexpr std::array<std::string_view, op_id_count> names{
      "MPI_SUM",  "MPI_MIN", "MPI_MAX",  "MPI_PROD",   "MPI_BAND",   "MPI_BOR",     "MPI_BXOR",
      "MPI_LAND", "MPI_LOR", "MPI_LXOR", "MPI_MINLOC", "MPI_MAXLOC", "MPI_REPLACE", "MPI_NO_OP"};
  return is_predefined() ? names[predefined_number()] : "the program's own operation";
}

Reducer::Reducer(const Op& op, const Datatype& type) : op_(&op), type_(&type) {
  if (!op.is_predefined()) return;
  const auto id = type.underlying();
  const Kernel found = id ? find_kernel(id_of(op), *id) : nullptr;
  if (found == nullptr || is_one_sided(op)) refuse(op, type);
  if (type.is_predefined()) kernel_ = found;
}

void Reducer::combine(const std::byte* left, std::byte* right, Count count) const {
  if (kernel_ != nullptr) {
    kernel_(left, right, right, count);
  } else if (op_->is_predefined()) {
    for_each_array(*type_, 0, count, [&](TypeId id, Aint offset, Count length) {
      std::byte* out = Datatype::displace(right, offset);
      find_kernel(id_of(*op_), id)(Datatype::displace(left, offset), out, out, length);
    });
  } else {
    call_program(op_->function(), *type_, left, right, count);
  }
}

void free_op(const Op& op) {
  if (op.is_predefined()) reject(ErrorClass::op, "op", op.name(), "a predefined operation cannot be freed");
  if (!op.take_from_program()) raise(ErrorClass::op, "op has already been freed");
}

void reduce_local(const Data& in, const Data& in_out, const Op& op) {
  if (in.is_absent() || in_out.is_absent()) {
    reject(ErrorClass::buffer, in.is_absent() ? "inbuf" : "inoutbuf", "MPI_IN_PLACE",
           "this call does not take it");
  }
  const Reducer reducer(op, *in_out.type);
  if (in.base == in_out.base && in.size() != 0)
    raise(ErrorClass::buffer, "inbuf and inoutbuf are the same buffer");
  reducer.combine(in.base, in_out.base, in_out.count);
}

}  // namespace weft::mpi
