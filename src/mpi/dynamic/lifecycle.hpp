#pragma once

// What the start and the end of MPI do for dynamic processes.
namespace weft::mpi {

class Comm;

/// Connects a spawned job to its parents, once MPI_COMM_WORLD works.
void meet_parents();
/// For each communicator that the program frees. The caller holds it.
void forget_if_parent(const Comm& freed) noexcept;

void close_all_ports() noexcept;
void unpublish_all_names() noexcept;

/// From here on, this process's exit waits for the jobs that it has spawned, and fails if one of them has.
/// Until then, its end kills them.
void await_offspring_at_exit();
/// Before a guest's death ends this process: gives a spawned job's launcher a moment to say what killed it.
void let_offspring_report() noexcept;

}  // namespace weft::mpi
