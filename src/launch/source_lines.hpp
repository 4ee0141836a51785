#pragma once

#include "bootstrap/inspection/picture.hpp"

namespace weft::launch {

/// Looks up the function, file and line of the calls that ranks wait in, with binutils' addr2line. Where
/// there is none, or it takes more than two seconds, a call keeps just its address.
void look_up_source_lines(bootstrap::Picture& picture);

}  // namespace weft::launch
