#pragma once

#include "mpi/tool/catalogue.hpp"

// A tool's handles on variables.
namespace weft::mpi::tool {

[[nodiscard]] Id open_control(int index);
void close_control(Id handle);
/// How many elements a buffer for the variable has.
[[nodiscard]] int length_of(const ControlVariable& variable) noexcept;
void read_control(Id handle, void* value);
/// Only until MPI starts, which is when the settings are read.
void write_control(Id handle, const void* value);

/// Each handle in a session counts by itself. Where the standard allows it, `handle` may be Id::all.
[[nodiscard]] Id open_session();
void close_session(Id session);
[[nodiscard]] Id open_meter(Id session, int index);
void close_meter(Id session, Id handle);
void run_meter(Id session, Id handle, bool is_running);
void reset_meter(Id session, Id handle);
void read_meter(Id session, Id handle, void* value);
void read_and_reset_meter(Id session, Id handle, void* value);
void write_meter(Id session, Id handle, const void* value);

}  // namespace weft::mpi::tool
