#pragma once

#include "base/key_file.hpp"
#include "fabric/address.hpp"
#include "fabric/links.hpp"

// How engines meet with no launcher. One opens a door at a URL such as tcp://host:port. Another asks there
// for its address, and then reaches it like any peer: by shared memory if it can, and otherwise through the
// door.
namespace weft::fabric {

/// The links that the settings allow, for an engine with no launcher to tell it of a host that has vanished.
[[nodiscard]] std::vector<LinkMaker> links_to_strangers(const Settings& settings);

/// Starts listening, and changes `links` so that the engine made from them, once, serves the door.
/// `address` gives that engine's, and is called only from its progress. Returns the URL for others to use,
/// which has the real port in place of 0, and this host's name in place of 0.0.0.0 or [::].
[[nodiscard]] Result<std::string> open_door(std::string_view url, std::vector<LinkMaker>& links,
                                            std::function<Bytes()> address,
                                            Duration host_timeout = Settings().host_timeout);

/// Blocks, for `limit` at most for each of the host's IP addresses.
[[nodiscard]] Result<Address> ask_at_door(std::string_view url, const UserKey& key,
                                          Duration limit = std::chrono::seconds(15));

}  // namespace weft::fabric
