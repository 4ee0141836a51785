#pragma once

#include "base/error.hpp"
#include "launch/environment.hpp"

namespace weft::launch {

/// Sets the variables that make `executable`, and whatever it starts, load the MPI of the Weft under
/// `prefix`. Fails if the program needs an MPI that Weft cannot stand in for: each rank would run as a job of
/// one.
[[nodiscard]] Result<> redirect(const std::string& executable, const std::string& prefix,
                                Environment& environment);

}  // namespace weft::launch
