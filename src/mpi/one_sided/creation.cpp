#include "mpi/one_sided/creation.hpp"

#include <algorithm>

#include "mpi/collective/unanimity.hpp"
#include "mpi/communicator/context.hpp"
#include "mpi/environment/queries.hpp"
#include "mpi/one_sided/epochs.hpp"
#include "mpi/recovery/obstacle.hpp"

namespace weft::mpi {
namespace {

void check_part(Aint size, Aint unit) {
  if (size < 0) reject(ErrorClass::size, "size", size, "it must not be negative");
  if (unit <= 0) reject(ErrorClass::disp, "disp_unit", unit, "it must be positive");
}

// Not a duplicate, which would run the program's attribute callbacks.
Ref<Comm> private_comm(Comm& comm) {
  if (comm.is_inter()) reject(ErrorClass::comm, "comm", "an intercommunicator", "a window has one group");
  return make_ref<Comm>(derive_context(comm), comm.group());
}

bool has_lost_a_rank(Window& window) {
  const fabric::Entry entry = engine().enter();
  return obstacle_to(window.comm()) != fabric::no_peer;
}

Ref<Window> opened(Ref<Window> window, void* base, Aint size, Aint unit, const Info* info) {
  if (info != nullptr) window->set_hints(*info);
  window->open({static_cast<std::byte*>(base), static_cast<std::size_t>(size)}, unit);
  return window;
}

}  // namespace

Ref<Window> create_window(void* base, Aint size, Aint unit, const Info* info, Comm& comm) {
  together(comm, [&] {
    check_part(size, unit);
    if (base == nullptr && size != 0) reject(ErrorClass::base, "base", "NULL", "size is not 0");
  });
  return opened(make_ref<Window>(*private_comm(comm), Flavor::created), base, size, unit, info);
}

Ref<Window> create_dynamic_window(const Info* info, Comm& comm) {
  return opened(make_ref<Window>(*private_comm(comm), Flavor::dynamic), nullptr, 0, 1, info);
}

Ref<Window> allocate_window(Flavor flavor, Aint size, Aint unit, const Info* info, Comm& comm, void*& base) {
  std::size_t alignment = 0;
  together(comm, [&] {
    check_part(size, unit);
    alignment = memory_alignment(info);
  });
  const bool is_shared = flavor == Flavor::shared;
  const one_sided::Memory::Wish wish{
      .size = size,
      .alignment = alignment,
      .must_share = is_shared,
      .is_contiguous = is_shared && (info == nullptr || info->get("alloc_shared_noncontig") != "true")};
  const Ref<Comm> own_comm = private_comm(comm);
  one_sided::Memory memory(*own_comm, wish);
  std::byte* start = memory.base();
  Ref<Window> window =
      opened(make_ref<Window>(*own_comm, flavor, std::move(memory)), start, size, unit, info);
  base = start;
  return window;
}

void free_window(Window& window, FunctionRef<void()> on_freed) {
  const Ref<Window> kept = window;
  if (!has_lost_a_rank(window)) require_no_epoch(window);  // A death may leave one that cannot be ended.
  window.attributes().clear(window);
  const auto let_go = [&] {
    window.close();
    on_freed();
    return window.take_from_program();
  };
  try {
    complete_together(window);
  } catch (Problem& problem) {
    let_go();
    problem.subject = kept;
    throw;
  }
  if (!let_go()) raise(ErrorClass::win, "win was freed before");
}

SharedPart shared_part(Window& window, int rank) {
  if (window.flavor() == Flavor::dynamic) {
    reject(ErrorClass::rma_flavor, "win", "a dynamic window", "its memory is not shared");
  }
  const one_sided::Target* target = window.target(rank, "rank");
  if (target == nullptr) {
    const std::span all = window.targets();
    const auto first = std::ranges::find_if(all, [](const auto& each) { return each.region.size != 0; });
    target = first != all.end() ? &*first : &all.front();
  }
  const Aint size = target->is_direct ? static_cast<Aint>(target->region.size) : 0;
  // In a contiguous window, programs find the other parts from an empty one's address.
  return {size != 0 || window.is_contiguous() ? target->base : nullptr, size, target->unit};
}

}  // namespace weft::mpi
