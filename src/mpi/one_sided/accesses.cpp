#include "mpi/one_sided/accesses.hpp"

#include <fmt/core.h>

#include "fabric/remote/update.hpp"
#include "mpi/datatype/definition.hpp"
#include "mpi/datatype/runs.hpp"
#include "mpi/datatype/traits.hpp"
#include "mpi/one_sided/mapped.hpp"
#include "mpi/one_sided/padded_pairs.hpp"
#include "mpi/pt2pt/transfer.hpp"

namespace weft::mpi {
namespace {

using fabric::Span;
using one_sided::move_bytes;
using one_sided::PaddedPairs;
using one_sided::Target;
using one_sided::Transfer;
using AccessKind = fabric::Access::Kind;

// A checked access: its target, and the offset there that the target's datatype counts from.
struct Aim {
  Window& window;
  Target* target;  // Null for MPI_PROC_NULL.
  const Datatype& type;
  std::uint64_t start;

  [[nodiscard]] std::uint64_t first_byte() const noexcept { return start + type.true_lower_bound(); }
};

[[noreturn, gnu::cold]] void reject_closed(int rank) {
  reject(ErrorClass::rma_sync, "target_rank", rank,
         "no epoch of MPI_Win_fence, MPI_Win_start, MPI_Win_lock or MPI_Win_lock_all is open to it");
}

[[noreturn, gnu::cold]] void reject_range(const Remote& at, const Target& target) {
  if (at.displacement < 0)
    reject(ErrorClass::disp, "target_disp", at.displacement, "it must not be negative");
  reject(ErrorClass::rma_range, "target_disp", at.displacement,
         fmt::format("{} of {} there do not lie inside the window of rank {}, which has {} bytes and a "
                     "disp_unit of {}",
                     at.count, describe(at.type), at.rank, target.region.size, target.unit));
}

[[noreturn, gnu::cold]] void reject_size(const char* from, std::size_t size, const char* to,
                                         std::size_t room) {
  raise(ErrorClass::truncate,
        fmt::format(
            "{0}_count and {0}_datatype give {1} bytes, but {2}_count and {2}_datatype give room for {3}",
            from, size, to, room));
}

std::size_t size_of(const Remote& at) noexcept { return static_cast<std::size_t>(at.count * at.type.size()); }

[[gnu::noinline]] bool lies_inside(const Remote& at, const Target& target) noexcept {
  __extension__ using Wide = __int128;
  const Wide first = Wide{at.displacement} * target.unit + at.type.true_lower_bound();
  const Aint to_last = (at.count - 1) * at.type.extent();
  return at.displacement >= 0 && first + std::min<Aint>(to_last, 0) >= 0 &&
         first + std::max<Aint>(to_last, 0) + at.type.true_extent() <= Wide{target.region.size};
}

// Enough for most accesses, and cheaper.
[[gnu::always_inline]] inline bool plainly_lies_inside(const Remote& at, const Target& target) noexcept {
  return at.type.is_dense() && at.type.true_lower_bound() == 0 &&
         lies_inside(target, at.displacement, size_of(at));
}

[[gnu::always_inline]] inline Aim take_aim(const Remote& at, Window& window) {
  Target* target = window.target(at.rank, "target_rank");
  if (target == nullptr) return {window, nullptr, at.type, 0};
  if (!is_open(window, *target)) reject_closed(at.rank);
  if (!plainly_lies_inside(at, *target) && !lies_inside(at, *target) && size_of(at) != 0 &&
      window.flavor() != Flavor::dynamic) [[unlikely]]
    reject_range(at, *target);
  return {window, target, at.type, static_cast<std::uint64_t>(at.displacement) * target->unit};
}

// What a pending access borrows: the program may free a datatype as soon as its call returns.
struct Loan {
  Loan(const Data& origin, const Data& result) noexcept
      : origin_type(origin.type), result_type(result.type) {}

  Ref<const Datatype> origin_type;
  Ref<const Datatype> result_type;
  PaddedPairs padded_source;
  PaddedPairs padded_result;
};

void lend_types(Transfer& transfer, const Aim& aim, const Data& origin, const Data& result) {
  if (!aim.target->is_direct && !(transfer.source.is_contiguous() && transfer.result.is_contiguous())) {
    transfer.loan = std::make_shared<Loan>(origin, result);
  }
}

[[noreturn, gnu::cold]] void raise_broken_guard(const Target& target) {
  raise(class_of_death(), fmt::format("a rank has died while updating the window of rank {}", target.rank));
}

// Carries out one call's transfer, a span at a time, holding the engine if that needs it.
class Carrier {
 public:
  Carrier(const Aim& aim, const Transfer& transfer) noexcept : aim_(aim), transfer_(transfer) {}

  void carry(const Span& span, std::size_t done) const {
    Target& target = *aim_.target;
    const bool updates = transfer_.kind != AccessKind::put && transfer_.kind != AccessKind::get;
    if (target.is_direct && (!updates || target.guard != nullptr)) {
      perform(span, done);
      return;
    }
    fabric::Entry entry = engine().enter();
    if (target.is_direct) {
      perform(span, done);
    } else {
      aim_.window.traffic().post(entry, target, target.region, transfer_, span, done);
    }
  }

  /// `size` of the target's bytes, from `first` on.
  void carry_runs(Count first, Count size) const {
    if (aim_.type.is_dense()) {
      if (size != 0) carry({aim_.first_byte() + first, static_cast<std::uint64_t>(size)}, first);
      return;
    }
    const Ref<const Datatype> kept(aim_.type);  // Another thread may free it while we wait.
    for_each_run(aim_.type, first, size, [&](const Run& run) {
      carry({aim_.start + run.offset, static_cast<std::uint64_t>(run.length), run.stride,
             static_cast<std::uint64_t>(run.count)},
            first);
      first += run.length * run.count;
      return true;
    });
  }

  /// The same for MPI_SHORT_INT, whose runs end inside its elements.
  void carry_pairs(Count first, Count size) const {
    const Ref<const Datatype> kept(aim_.type);
    for (Count at = first; at < first + size; at += PaddedPairs::packed_size) {
      for_each_run(aim_.type, at, PaddedPairs::value_size, [&](const Run& run) {
        carry({aim_.start + run.offset, PaddedPairs::padded_size}, PaddedPairs::padded(at));
        return true;
      });
    }
  }

 private:
  void perform(const Span& span, std::size_t done) const {
    const Target& target = *aim_.target;
    fabric::Access access;
    transfer_.describe(access, target.region, span, done);
    if (fabric::perform(access, target.base, target.guard) != Errc::ok) raise_broken_guard(target);
  }

  const Aim& aim_;
  const Transfer& transfer_;
};

[[gnu::noinline]] void move_slowly(AccessKind kind, const Data& origin, const Aim& aim, std::size_t size) {
  Transfer transfer{.kind = kind};
  (kind == AccessKind::put ? transfer.source : transfer.result) = origin.buffer();
  lend_types(transfer, aim, origin, {});
  Carrier(aim, transfer).carry_runs(0, static_cast<Count>(size));
}

TypeId basis_of(const Datatype& type, const char* name) {
  const std::optional<TypeId> basis = type.underlying();
  if (!basis)
    reject(ErrorClass::type, name, describe(type), "all its data must be of one predefined datatype");
  return *basis;
}

void require_basis(const Data& data, TypeId target_basis, const char* name) {
  if (data.is_absent() || data.size() == 0) return;
  const TypeId basis = basis_of(*data.type, name);
  if (basis != target_basis && element_of(basis) != element_of(target_basis)) {
    raise(ErrorClass::type, fmt::format("{} holds {}, but target_datatype holds {}", name,
                                        traits_of(basis).name, traits_of(target_basis).name));
  }
}

OpId operator_for(const Op& op, TypeId basis) {
  if (!op.is_predefined()) reject(ErrorClass::op, "op", op.name(), "one-sided calls need a predefined one");
  const auto id = static_cast<OpId>(op.predefined_number());
  if (find_kernel(id, basis) == nullptr) {
    reject(ErrorClass::op, "op", op.name(), fmt::format("it is not defined for {}", traits_of(basis).name));
  }
  return id;
}

// `result` is absent for MPI_Accumulate.
void update(const Data& origin, const Data& result, const Remote& at, const Op& op, Window& window) {
  const Aim aim = take_aim(at, window);
  if (aim.target == nullptr) return;
  const bool fetches = !result.is_absent();
  const std::size_t size = size_of(at);
  const std::size_t changed = origin.is_absent() ? 0 : origin.size();
  if (changed > size) reject_size("origin", changed, "target", size);
  if (fetches && size > result.size()) reject_size("target", size, "result", result.size());
  if (size == 0) return;
  const TypeId basis = basis_of(at.type, "target_datatype");
  require_basis(origin, basis, "origin_datatype");
  require_basis(result, basis, "result_datatype");

  Transfer transfer{.kind = AccessKind::update,
                    .op = operator_for(op, basis),
                    .element = element_of(basis),
                    .fetches = fetches,
                    .source = changed != 0 ? origin.buffer() : fabric::Buffer{},
                    .result = fetches ? result.buffer() : fabric::Buffer{}};
  const bool has_hole = basis == TypeId::short_int;
  if (has_hole) {
    const auto loan = std::make_shared<Loan>(origin, result);
    transfer.source = loan->padded_source.wrap(transfer.source);
    transfer.result = loan->padded_result.wrap(transfer.result);
    transfer.loan = loan;
  } else {
    lend_types(transfer, aim, origin, result);
  }
  const auto carry = [&](Count first, Count length) {
    const Carrier carrier(aim, transfer);
    has_hole ? carrier.carry_pairs(first, length) : carrier.carry_runs(first, length);
  };
  carry(0, static_cast<Count>(changed));
  if (fetches && changed != size) {
    transfer.op = OpId::no_op;
    carry(static_cast<Count>(changed), static_cast<Count>(size - changed));
  }
}

// For one element with no hole.
void exchange_one(const Aim& aim, const Transfer& transfer) {
  const Target& target = *aim.target;
  const Span span{aim.start, transfer.result.size};
  if (target.guard == nullptr) {
    Carrier(aim, transfer).carry(span, 0);
    return;
  }
  const std::optional<fabric::Update> change =
      fabric::Update::of(transfer.kind == AccessKind::compare_swap, transfer.op, transfer.element, span);
  std::array<std::byte, 32> before;  // The result may lie where the operand does.
  if (!change || change->apply({target.base + span.offset, span}, 0, span.length, transfer.source.base,
                               before.data(), target.guard) != Errc::ok) {
    raise_broken_guard(target);
  }
  copy_bytes(transfer.result.base, before.data(), span.length);
}

TypeId require_predefined(const Datatype& type) {
  const std::optional<TypeId> basis = type.underlying();
  // What MPI_Type_create_f90_integer gives counts as predefined, so only the shape is looked at.
  if (!type.is_predefined() && (!basis || type.size() != Datatype::predefined(*basis).size() ||
                                !type.is_dense() || type.true_lower_bound() != 0)) {
    reject(ErrorClass::type, "datatype", describe(type), "it must be predefined");
  }
  return basis_of(type, "datatype");
}

}  // namespace

void put(const Data& origin, const Remote& to, Window& window) {
  const Aim aim = take_aim(to, window);
  if (aim.target == nullptr) return;
  const fabric::Buffer source = origin.buffer();
  if (source.size > size_of(to)) reject_size("origin", source.size, "target", size_of(to));
  if (source.size == 0) return;
  Target& target = *aim.target;
  if (to.type.is_dense() && target.is_direct && source.is_contiguous()) {
    move_bytes(target.base + aim.first_byte(), source.base, source.size);
    return;
  }
  if (to.type.is_dense() && !target.is_direct) {
    const fabric::Entry entry = engine().enter();
    if (engine().try_put(target.peer, target.region, aim.first_byte(), source)) {
      window.traffic().note_issue(target);
      return;
    }
  }
  move_slowly(AccessKind::put, origin, aim, source.size);
}

void get(const Data& origin, const Remote& from, Window& window) {
  const Aim aim = take_aim(from, window);
  if (aim.target == nullptr) return;
  const fabric::Buffer result = origin.buffer();
  const std::size_t size = size_of(from);
  if (size > result.size) reject_size("target", size, "origin", result.size);
  if (size == 0) return;
  if (from.type.is_dense() && aim.target->is_direct && result.is_contiguous()) {
    move_bytes(result.base, aim.target->base + aim.first_byte(), size);
  } else {
    move_slowly(AccessKind::get, origin, aim, size);
  }
}

void accumulate(const Data& origin, const Remote& to, const Op& op, Window& window) {
  if (&op == &Op::predefined(OpId::no_op)) {
    reject(ErrorClass::op, "op", op.name(), "that is only for the calls that fetch");
  }
  update(origin, {}, to, op, window);
}

void get_accumulate(const Data& origin, const Data& result, const Remote& at, const Op& op, Window& window) {
  update(origin, result, at, op, window);
}

void fetch_and_op(const Data& origin, const Data& result, int rank, Aint displacement, const Op& op,
                  Window& window) {
  const Remote at{rank, displacement, 1, *result.type};
  const TypeId basis = require_predefined(at.type);
  if (!at.type.is_dense()) {
    update(origin, result, at, op, window);
  } else if (const Aim aim = take_aim(at, window); aim.target != nullptr) {
    exchange_one(aim, {.kind = AccessKind::update,
                       .op = operator_for(op, basis),
                       .element = element_of(basis),
                       .fetches = true,
                       .source = origin.is_absent() ? fabric::Buffer{} : origin.buffer(),
                       .result = result.buffer()});
  }
}

void compare_and_swap(const Data& origin, const Data& expected, const Data& result, int rank,
                      Aint displacement, Window& window) {
  const TypeId basis = require_predefined(*result.type);
  if (const Family family = traits_of(basis).family;
      family != Family::signed_integer && family != Family::unsigned_integer && family != Family::logical) {
    reject(ErrorClass::type, "datatype", traits_of(basis).name, "it must be an integer, a logical or a byte");
  }
  const Aim aim = take_aim({rank, displacement, 1, *result.type}, window);
  if (aim.target == nullptr) return;
  const std::size_t size = result.size();
  std::array<std::byte, 32> operands;
  std::copy_n(expected.base, size, std::copy_n(origin.base, size, operands.begin()));
  exchange_one(aim, {.kind = AccessKind::compare_swap,
                     .element = element_of(basis),
                     .source = {operands.data(), 2 * size},
                     .result = result.buffer()});
}

}  // namespace weft::mpi
