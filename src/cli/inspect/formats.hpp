#pragma once

#include "bootstrap/inspection/picture.hpp"

// A job's picture for other programs. docs/stuck.md describes both formats.
namespace weft::cli {

[[nodiscard]] std::string as_json(const bootstrap::Picture& picture);
/// A list, of pictures without their ranks.
[[nodiscard]] std::string as_json(const std::vector<bootstrap::Picture>& jobs);

/// The wait-for graph, in Graphviz's language.
[[nodiscard]] std::string as_dot(const bootstrap::Picture& picture);

}  // namespace weft::cli
