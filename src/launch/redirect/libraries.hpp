#pragma once

#include <array>
#include <string_view>

// What the launcher and its loader audit module agree on. The module has no C library, so this is only data.
namespace weft::launch {

/// A library that Weft stands in for.
struct StandIn {
  std::string_view soname;
  std::string_view folder;  ///< Under lib/weft.
};

inline constexpr std::array stand_ins{
    StandIn{"libmpi_abi.so.1", "standard"},
    StandIn{"libmpi.so.12", "mpich"},
    StandIn{"libmpich.so.12", "mpich"},
    StandIn{"libmpi.so.40", "openmpi"},
};

/// In lib/weft.
inline constexpr std::string_view audit_module = "libweft-audit.so";

}  // namespace weft::launch
