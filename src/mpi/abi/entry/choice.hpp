#pragma once

namespace weft::mpi::abi {

/// One constant of a family in table/constants.txt.
struct Choice {
  const char* name;
  int standard;
  int ours;  ///< In the ABI that is being built.
};

}  // namespace weft::mpi::abi
