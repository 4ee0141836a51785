#include "mpi/one_sided/windows.hpp"

#include <array>

namespace weft::test {

Window::Window(Flavor flavor, std::size_t bytes, MPI_Comm comm) : size_(bytes), starts_(size_of(comm)) {
  const auto size = static_cast<MPI_Aint>(bytes);
  if (flavor == Flavor::created || flavor == Flavor::dynamic) {
    own_memory_.resize(bytes);
    base_ = own_memory_.data();
  }
  MPI_Aint start = 0;
  switch (flavor) {
    case Flavor::created:
      MPI_Win_create(base_, size, 1, MPI_INFO_NULL, comm, &handle_);
      break;
    case Flavor::allocated:
      MPI_Win_allocate(size, 1, MPI_INFO_NULL, comm, static_cast<void*>(&base_), &handle_);
      break;
    case Flavor::shared:
      MPI_Win_allocate_shared(size, 1, MPI_INFO_NULL, comm, static_cast<void*>(&base_), &handle_);
      break;
    case Flavor::dynamic:
      MPI_Win_create_dynamic(MPI_INFO_NULL, comm, &handle_);
      MPI_Win_attach(handle_, base_, size);
      MPI_Get_address(base_, &start);
      break;
  }
  std::memset(base_, 0, bytes);
  MPI_Allgather(&start, 1, MPI_AINT, starts_.data(), 1, MPI_AINT, comm);
}

void Window::put(const std::int64_t& value, int rank, int index) const {
  MPI_Put(&value, 1, MPI_INT64_T, rank, word(rank, index), 1, MPI_INT64_T, handle_);
}

void Window::add(const std::int64_t& value, int rank, int index) const {
  MPI_Accumulate(&value, 1, MPI_INT64_T, rank, word(rank, index), 1, MPI_INT64_T, MPI_SUM, handle_);
}

std::int64_t Window::get(int rank, int index) const {
  std::int64_t value = -1;
  MPI_Get(&value, 1, MPI_INT64_T, rank, word(rank, index), 1, MPI_INT64_T, handle_);
  MPI_Win_flush_local(rank, handle_);
  return value;
}

std::int64_t Window::fetch(MPI_Op op, std::int64_t operand, int rank, int index) const {
  std::int64_t before = -1;
  MPI_Fetch_and_op(&operand, &before, MPI_INT64_T, rank, word(rank, index), op, handle_);
  MPI_Win_flush(rank, handle_);
  return before;
}

OwnedComm ranks_of_host() {
  OwnedComm host;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, host.out());
  return host;
}

OwnedComm EveryFlavor::comm_for(Flavor flavor) {
  // Backwards, so that a rank of the window is not mistaken for one of the job.
  return flavor == Flavor::shared ? ranks_of_host() : split(MPI_COMM_WORLD, 0, -rank_in(MPI_COMM_WORLD));
}

OwnedGroup EveryFlavor::group_with(std::vector<int> ranks) const {
  OwnedGroup group;
  MPI_Group_incl(group_of(comm), static_cast<int>(ranks.size()), ranks.data(), group.out());
  return group;
}

std::string flavor_name(const testing::TestParamInfo<Flavor>& info) {
  constexpr std::array names{"created", "allocated", "dynamic", "shared"};
  return names.at(static_cast<std::size_t>(info.param));
}

}  // namespace weft::test
