#include "fabric/address.hpp"

namespace weft::fabric {

Address::Address(link::EngineId engine) : bytes_(WireWriter().put(engine).take()) {}

Result<Address> Address::parse(Bytes bytes) {
  WireReader in(bytes);
  Address address(in.get<link::EngineId>());
  while (!in.at_end()) {
    std::ignore = in.get_sized();
    std::ignore = in.get_sized();
  }
  if (!in.ok()) return fail(Errc::invalid, "this is not the address of a Weft engine");
  address.bytes_.assign(bytes.begin(), bytes.end());
  return address;
}

void Address::add(std::string_view link_name, Bytes link_address) {
  WireWriter out;
  out.put_raw(bytes_);
  bytes_ =
      (link_name == "proxy" ? out.put_raw(link_address) : out.put_text(link_name).put_sized(link_address))
          .take();
}

std::optional<Bytes> Address::for_link(std::string_view link_name) const {
  const Bytes entries = bytes().subspan(sizeof(link::EngineId));
  if (link_name == "proxy" && !entries.empty()) return entries;
  for (WireReader in(entries); !in.at_end();) {
    const std::string name = in.get_text();
    const Bytes link_address = in.get_sized();
    if (name == link_name) return link_address;
  }
  return std::nullopt;
}

}  // namespace weft::fabric
