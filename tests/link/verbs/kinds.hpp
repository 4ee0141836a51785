#pragma once

#include <string>
#include <vector>

#include "link/verbs/verbs_link.hpp"

// A kind of verbs link for the rig is verbs_ONE_to_OTHER. It names two fake profiles, or two of this host's
// devices, which the rig's stations take in turn.
namespace weft::link::verbs {

/// What VERBS_TEST_DEVICES asks for: pairs such as rxe0_to_rxe1 with commas between them, or `fake` for every
/// pair of profiles. Otherwise `usual`.
[[nodiscard]] std::vector<std::string> kinds_or(std::vector<std::string> usual);
[[nodiscard]] bool is_fake(std::string_view kind);

[[nodiscard]] Result<std::unique_ptr<Link>> make_link_of_kind(std::string_view kind, std::size_t station,
                                                              const Context& context, Options options);

}  // namespace weft::link::verbs
