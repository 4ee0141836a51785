#include "cluster/daemon/address.hpp"

#include "fabric/door.hpp"

namespace weft::management {

bool is_address(std::string_view text) { return fabric::Url::parse(text).has_value(); }

}  // namespace weft::management
