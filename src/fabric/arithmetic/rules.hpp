#pragma once

#include "fabric/arithmetic/kernel.hpp"

// The operators that no reduction uses, and that therefore need no vector loops.
namespace weft::fabric {

/// Updates one element, at any alignment, with its operands_of() operands.
using Rule = void (*)(std::byte* target, const std::byte* operands) noexcept;

/// Null if the operator has a Kernel instead, is not defined for the element, or is out of range.
[[nodiscard]] Rule find_rule(Operator op, Element element) noexcept;

}  // namespace weft::fabric
