#pragma once

#include <functional>
#include <vector>

#include "base/settings.hpp"
#include "link/link.hpp"

namespace weft::fabric {

using Links = std::vector<std::unique_ptr<link::Link>>;

struct LinkMaker {
  std::string name;
  std::function<Result<std::unique_ptr<link::Link>>(const link::Context&)> make;
};

/// The links that the settings allow, fastest first.
[[nodiscard]] std::vector<LinkMaker> allowed_links(const Settings& settings);

}  // namespace weft::fabric
