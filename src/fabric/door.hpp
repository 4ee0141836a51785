#pragma once

#include "base/key_file.hpp"
#include "fabric/address.hpp"
#include "fabric/links.hpp"

// How engines meet with no launcher. One opens a door at a URL such as tcp://host:port. Another asks there
// for its address, and then reaches it like any peer: by the best link that both have, and at worst through
// the door. With rdma://host:port the door is the same, but traffic never falls back to TCP.
// Faces use joining/standalone.hpp.
namespace weft::fabric {

struct Url {
  [[nodiscard]] static Result<Url> parse(std::string_view text);
  [[nodiscard]] std::string text() const;

  bool insists_on_rdma = false;
  std::string host;  ///< A name or a number, with no brackets.
  std::uint16_t port = 0;
};

/// The links that the settings allow, for an engine with no launcher to tell it of a host that has vanished.
[[nodiscard]] std::vector<LinkMaker> links_to_strangers(const Settings& settings);

/// Starts listening, and changes `links` so that the engine made from them, once, serves the door.
/// `address` gives that engine's, and is called only from its progress. Returns the URL for others to use,
/// which has the real port in place of 0, and this host's name in place of 0.0.0.0 or [::].
[[nodiscard]] Result<Url> open_door(Url url, std::vector<LinkMaker>& links, std::function<Bytes()> address,
                                    Duration host_timeout);

/// What a SideDoor gives out if it is to answer knocks. Traffic then takes the engine's own ways.
[[nodiscard]] Blob card_for_side_door(Address address);

/// Asks at a door for the address of its engine, and never blocks. Destroying it takes the question back.
class Knock : Pinned {
 public:
  using OnAnswer = std::function<void(Result<Address>)>;

  /// `on_answer` is called once, by the poller or before this returns. The knock has then left the poller.
  /// `limit` is for each of the host's IP addresses. The code is `try_again` if the host never answered.
  [[nodiscard]] static std::unique_ptr<Knock> start(Poller& poller, const Url& url, const UserKey& key,
                                                    Duration limit, OnAnswer on_answer);
  virtual ~Knock() = default;
};

}  // namespace weft::fabric
