#include "launch/rank_variables.hpp"

#include <algorithm>

namespace weft::launch {

Position position_of(int rank, int size, int hosts) noexcept {
  const auto first_on = [&](int host) { return (host * (size / hosts)) + std::min(host, size % hosts); };
  int host = 0;
  while (first_on(host + 1) <= rank) ++host;
  return {rank, size, host, rank - first_on(host), first_on(host + 1) - first_on(host)};
}

void set_rank_variables(const Position& position, Environment& environment) {
  const auto set = [&](int value, std::initializer_list<std::string_view> names) {
    for (const std::string_view name : names) environment.set(name, std::to_string(value));
  };
  set(position.rank, {"WEFT_RANK", "PMI_RANK", "OMPI_COMM_WORLD_RANK"});
  set(position.size, {"WEFT_SIZE", "PMI_SIZE", "OMPI_COMM_WORLD_SIZE"});
  set(position.local_rank,
      {"WEFT_LOCAL_RANK", "MPI_LOCALRANKID", "OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_NODE_RANK"});
  set(position.local_size, {"WEFT_LOCAL_SIZE", "MPI_LOCALNRANKS", "OMPI_COMM_WORLD_LOCAL_SIZE"});
}

}  // namespace weft::launch
