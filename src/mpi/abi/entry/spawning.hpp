#pragma once

#include "mpi/abi/entry/handles.hpp"
#include "mpi/abi/entry/numbering.hpp"
#include "mpi/abi/entry/values.hpp"
#include "mpi/dynamic/dynamic.hpp"
#include "mpi/info/info.hpp"

namespace weft::mpi::abi {

[[nodiscard]] inline Offspring offspring(std::string_view command, char** argv, int maxprocs,
                                         const Info* info) {
  Offspring program{{std::string(command)}, maxprocs, info};
  for (; argv != MPI_ARGV_NULL && *argv != nullptr; ++argv) program.command.emplace_back(*argv);
  return program;
}

[[nodiscard]] inline std::vector<Offspring> offspring(char** commands, char*** argvs,
                                                      std::span<const int> maxprocs,
                                                      std::span<const MPI_Info> infos) {
  std::vector<Offspring> programs;
  for (std::size_t index = 0; index < maxprocs.size(); ++index) {
    const char* command = not_null(Given{commands, "array_of_commands"})[index];
    programs.push_back(offspring(from::string({command, "an element of array_of_commands"}),
                                 argvs != MPI_ARGVS_NULL ? argvs[index] : MPI_ARGV_NULL, maxprocs[index],
                                 from::object_or_null<Info>(Given{infos[index], "array_of_info"})));
  }
  return programs;
}

[[nodiscard]] inline auto outcomes_into(int* errcodes) {
  return [errcodes](std::size_t index, ErrorClass outcome) {
    if (errcodes != MPI_ERRCODES_IGNORE) errcodes[index] = our_error(static_cast<int>(outcome));
  };
}

}  // namespace weft::mpi::abi
