#pragma once

#include <memory>
#include <string_view>

#include "ofi/addressing/name.hpp"

// What the provider says that it can do.
namespace weft::ofi {

/// Also that of its one fabric and its one domain.
inline constexpr std::string_view provider_name = "weft";

/// The orders that cost something, and so are kept only for an endpoint that asks.
inline constexpr std::uint64_t orders_between_kinds =
    FI_ORDER_RAS | FI_ORDER_WAR | FI_ORDER_WAS | FI_ORDER_SAR | FI_ORDER_SAW | FI_ORDER_RMA_WAR;

/// What an attribute asks for, or else the usual size.
[[nodiscard]] constexpr std::size_t queue_size_for(std::size_t asked) noexcept {
  return std::min(asked != 0 ? asked : limits::usual_queue_size, limits::queue_size);
}

struct FreeInfo {
  void operator()(fi_info* first) const noexcept;
};
/// Made so that fi_freeinfo() can free it, and with room for the fields of later versions.
using Info = std::unique_ptr<fi_info, FreeInfo>;

/// The provider's fi_getinfo().
int get_info(std::uint32_t version, const char* node, const char* service, std::uint64_t flags,
             const fi_info* hints, fi_info** answer) noexcept;

/// A connected endpoint between these two that is otherwise `like` a passive one, as libfabric would give it.
[[nodiscard]] Info describe_connection(std::uint32_t version, const fi_info& like, const Name& source,
                                       const std::optional<Name>& destination);

}  // namespace weft::ofi
