#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/function_ref.hpp"
#include "mpi/common/error_class.hpp"
#include "mpi/communicator/comm.hpp"

// Starting, finding and leaving the processes of other jobs. A null `info` is MPI_INFO_NULL.
namespace weft::mpi {

/// One of the programs to spawn.
struct Offspring {
  std::vector<std::string> command;
  int most_processes;
  const Info* info;
};

/// `programs` is called at the root alone, and all ranks raise what it raises. `report` hears the outcome for
/// each process that was asked for, also if the call then fails.
[[nodiscard]] Ref<Comm> spawn(FunctionRef<std::vector<Offspring>()> programs, int root, Comm& comm,
                              FunctionRef<void(std::size_t index, ErrorClass outcome)> report);
/// Null if this job was not spawned, or the program has freed the communicator.
[[nodiscard]] Ref<Comm> parent_comm();
/// MPI_UNIVERSE_SIZE
[[nodiscard]] int universe_size();

[[nodiscard]] std::string open_port();
void close_port(std::string_view name);
/// The name and `info` matter only at the root.
[[nodiscard]] Ref<Comm> accept_at(std::string_view port_name, const Info* info, int root, Comm& comm);
[[nodiscard]] Ref<Comm> connect_to(std::string_view port_name, const Info* info, int root, Comm& comm);
[[nodiscard]] Ref<Comm> join_over(int socket);

/// It succeeds even if a member has failed.
void disconnect(Comm& comm);

void publish_name(std::string_view service, std::string_view port_name);
void unpublish_name(std::string_view service, std::string_view port_name);
[[nodiscard]] std::string look_up_name(std::string_view service);

}  // namespace weft::mpi
