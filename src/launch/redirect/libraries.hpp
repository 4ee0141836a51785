#pragma once

#include <array>
#include <string_view>

// What the launcher and its loader audit module agree on. The module has no C library, so this is only data.
namespace weft::launch {

/// A library that Weft stands in for.
struct StandIn {
  std::string_view soname;
  std::string_view folder;  ///< Under lib/weft.
  /// It serves another language, and needs the ABI's C library.
  bool is_companion = false;
};

inline constexpr std::array stand_ins{
    StandIn{"libmpi_abi.so.1", "standard"},
    StandIn{"libmpi.so.12", "mpich"},
    StandIn{"libmpich.so.12", "mpich"},
    StandIn{"libmpi.so.40", "openmpi"},
    StandIn{"libweft_fortran.so.1", "standard", true},
    StandIn{"libmpifort.so.12", "mpich", true},
    StandIn{"libmpichfort.so.12", "mpich", true},
    StandIn{"libmpicxx.so.12", "mpich", true},
    StandIn{"libmpichcxx.so.12", "mpich", true},
    StandIn{"libmpi_mpifh.so.40", "openmpi", true},
    StandIn{"libmpi_usempi_ignore_tkr.so.40", "openmpi", true},
    StandIn{"libmpi_usempif08.so.40", "openmpi", true},
    StandIn{"libmpi_cxx.so.40", "openmpi", true},
};

/// In lib/weft.
inline constexpr std::string_view audit_module = "libweft-audit.so";

}  // namespace weft::launch
