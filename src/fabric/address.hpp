#pragma once

#include <optional>
#include <string>

#include "link/link.hpp"

namespace weft::fabric {

/// How to reach an engine: its id, and what each of its links needs to know.
/// The proxy link has no entry of its own: it adds those of its host's links, and dials any.
class Address {
 public:
  explicit Address(link::EngineId engine);
  [[nodiscard]] static Result<Address> parse(Bytes bytes);

  void add(std::string_view link_name, Bytes link_address);

  [[nodiscard]] link::EngineId engine() const noexcept { return load<link::EngineId>(bytes_.data()); }
  [[nodiscard]] std::optional<Bytes> for_link(std::string_view link_name) const;
  [[nodiscard]] Bytes bytes() const noexcept { return bytes_; }

 private:
  Blob bytes_;
};

}  // namespace weft::fabric
