// Open MPI's extension by which a program shows where it is bound.
#include <fmt/format.h>
#include <mpi.h>

#include <algorithm>

#include "mpi/abi/entry/values.hpp"
#include "mpi/common/failure_of.hpp"
#include "mpi/common/immortal.hpp"
#include "mpi/communicator/hardware.hpp"

namespace weft::mpi::abi {
namespace {

using Host = std::vector<std::vector<Cpus>>;

// The program has had no time yet to change what the launcher chose.
const Immortal<Cpus> cpus_at_load{allowed_cpus()};

// Such as [BB/..][../..].
std::string layout_of(const Cpus& bound, const Host& host) {
  std::string text;
  for (const std::vector<Cpus>& package : host) {
    for (const Cpus& core : package) {
      text += &core == &package.front() ? '[' : '/';
      for (const int cpu : core) text += std::ranges::binary_search(bound, cpu) ? 'B' : '.';
    }
    text += ']';
  }
  return text;
}

// Such as "socket 0[core 0[hwt 0,1]], socket 1[core 4[hwt 0]]".
std::string list_of(const Cpus& bound, const Host& host) {
  std::vector<std::string> cores;
  for (std::size_t package = 0, number = 0; package < host.size(); ++package) {
    for (const Cpus& core : host[package]) {
      std::vector<std::size_t> threads;
      for (std::size_t thread = 0; thread < core.size(); ++thread) {
        if (std::ranges::binary_search(bound, core[thread])) threads.push_back(thread);
      }
      if (!threads.empty())
        cores.push_back(fmt::format("socket {}[core {}[hwt {}]]", package, number, fmt::join(threads, ",")));
      ++number;
    }
  }
  return fmt::format("{}", fmt::join(cores, ", "));
}

void describe_binding(bool as_layout, char* by_launcher, char* now, char* existing) {
  const Host host = cores_by_package();
  std::size_t cores = 0;
  std::size_t threads = 0;
  for (const std::vector<Cpus>& package : host) {
    cores += package.size();
    for (const Cpus& core : package) threads += core.size();
  }
  const auto binding = [&](const Cpus& bound) -> std::string {
    if (bound.size() >= threads) return "not bound";
    return as_layout ? layout_of(bound, host) : list_of(bound, host);
  };
  const auto write = [](Given<char*> to, std::string_view text) {
    from::string_result(to, OMPI_AFFINITY_STRING_MAX).write(text);
  };
  write({by_launcher, "ompi_bound"}, binding(cpus_at_load.value));
  write({now, "current_binding"}, binding(allowed_cpus()));
  write({existing, "exists"},
        as_layout ? layout_of({}, host)
                  : fmt::format("sockets: {}, cores: {}, hwts: {}", host.size(), cores, threads));
}

}  // namespace
}  // namespace weft::mpi::abi

// It has no object whose error handler could be called.
int OMPI_Affinity_str(ompi_affinity_fmt_t fmt_type, char* ompi_bound, char* current_binding, char* exists) {
  const auto failure = weft::mpi::failure_of([&] {
    weft::mpi::abi::describe_binding(fmt_type == OMPI_AFFINITY_LAYOUT_FMT, ompi_bound, current_binding,
                                     exists);
  });
  if (!failure) return MPI_SUCCESS;
  return failure->error_class == weft::mpi::ErrorClass::no_mem ? MPI_ERR_NO_MEM : MPI_ERR_ARG;
}
