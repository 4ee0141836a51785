#include "mpi/one_sided/memory.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "mpi/collective/call.hpp"
#include "mpi/collective/collectives.hpp"
#include "mpi/collective/host_memory.hpp"

namespace weft::mpi::one_sided {
namespace {

// No mapping is aligned less.
constexpr std::size_t page = 4 * kib;
// Stands for the size of a rank that could not get its memory.
constexpr Aint refused = -1;

constexpr std::size_t round_up(std::size_t size, std::size_t unit) noexcept {
  return (size + unit - 1) / unit * unit;
}

}  // namespace

Memory::Memory(Comm& comm, const Wish& wish) {
  // The kernel grants shared memory of any size, and kills whoever then touches too much. Asking for private
  // memory first, which costs nothing until it is touched, gets a refusal instead.
  void* memory = nullptr;
  if (::posix_memalign(&memory, wish.alignment, std::max<Aint>(wish.size, 1)) != 0) memory = nullptr;
  private_.reset(base_ = static_cast<std::byte*>(memory));

  Wish ours = wish;
  if (!private_) ours.size = refused;
  std::vector<Wish> wishes(comm.size());
  all_gather(Data::of_bytes(&ours, sizeof ours), Blocks(Data::of_bytes(wishes.data(), sizeof ours)), comm);
  if (!private_) reject(ErrorClass::no_mem, "size", wish.size, "there is not that much memory");
  if (const auto poor = std::ranges::find(wishes, refused, &Wish::size); poor != wishes.end()) {
    raise(ErrorClass::no_mem, fmt::format("rank {} lacks the memory for its size", poor - wishes.begin()));
  }

  if (wish.must_share && !collective::Plan::of(comm).is_on_one_host()) {
    reject(ErrorClass::rma_shared, "comm", "a communicator whose ranks cannot all share memory",
           "the call needs one from MPI_Comm_split_type with MPI_COMM_TYPE_SHARED");
  }
  is_contiguous_ = std::ranges::all_of(wishes, &Wish::is_contiguous);
  if (collective::Plan::of(comm).host().size == 1) return;
  if (share(comm, wishes)) {
    private_.reset();
  } else if (wish.must_share) {
    raise(ErrorClass::rma_shared, "a rank could not map the shared memory: see `ulimit -f`, `-n` and `-v`");
  }
}

bool Memory::share(Comm& comm, std::span<const Wish> wishes) {
  const collective::Team host = collective::Plan::of(comm).host();
  std::size_t own_start = 0;
  std::size_t end = round_up(host.size * sizeof(Control), page);
  for (int member = 0; member < host.size; ++member) {
    const Wish& wish = wishes[host.rank_of(member)];
    if (member == host.self) own_start = end;
    // Each rank maps at its own address, so only it knows where a wider alignment falls.
    end += is_contiguous_ ? wish.size : round_up(wish.size, page) + std::max(wish.alignment, page) - page;
  }

  Mapping mapping;
  const auto adopt = [&](const Fd& memory) {
    if (Result<Mapping> mapped = Mapping::of(memory)) mapping = std::move(*mapped);
    return mapping.size() >= end;
  };
  fabric::Entry entry = engine().enter();
  collective::Call call(entry, comm);
  if (!collective::share_on_host(call, collective::SharedUse::window, end, adopt)) return false;

  mapping_ = std::move(mapping);
  for (int member = 0; member < host.size; ++member) sharers_.push_back(host.rank_of(member));
  new (control_of(comm.rank())) Control;
  base_ = at(own_start);
  if (!is_contiguous_) base_ += -std::bit_cast<std::uintptr_t>(base_) % wishes[comm.rank()].alignment;
  return true;
}

Control* Memory::control_of(int rank) const noexcept {
  const auto found = std::ranges::lower_bound(sharers_, rank);
  if (found == sharers_.end() || *found != rank) return nullptr;
  return mapping_.at<Control>(0) + (found - sharers_.begin());
}

std::uint64_t Memory::offset() const noexcept { return sharers_.empty() ? 0 : base_ - mapping_.data(); }

}  // namespace weft::mpi::one_sided
