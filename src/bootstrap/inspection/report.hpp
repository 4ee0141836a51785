#pragma once

#include "bootstrap/inspection/picture.hpp"

namespace weft::bootstrap {

/// A picture as text, with every rank.
[[nodiscard]] std::string full_report(const Picture& picture);

/// What a deadlocked job shows unasked. However large the job, it is about a screenful.
void report_deadlock(const Picture& picture, bool will_abort);

}  // namespace weft::bootstrap
