#include "launch/hosts/invitation.hpp"

#include <fmt/core.h>

#include "base/hex.hpp"
#include "base/text.hpp"
#include "launch/message.hpp"

namespace weft::launch {

// Every version starts the line with these two words, whatever it puts after them.
std::string Invitation::to_line() const {
  return fmt::format("weft {} {}\n", WEFT_VERSION, to_hex(pack(*this)));
}

Result<Invitation> Invitation::parse(std::string_view line) {
  const auto words = split(line.substr(0, line.find_first_of("\r\n")), ' ');
  if (words.size() >= 2 && words[0] == "weft" && words[1] != WEFT_VERSION) {
    return fail(Errc::invalid,
                fmt::format("this host has Weft {}, and the launcher's has {}. Install the same "
                            "version, at the same path, on all hosts",
                            WEFT_VERSION, words[1]));
  }
  const std::optional<Blob> bytes = words.size() == 3 ? from_hex(words[2]) : std::nullopt;
  if (Invitation invitation; bytes && unpack(*bytes, invitation)) return invitation;
  return fail(Errc::invalid,
              "no word from `weft run` came on standard input. The remote shell must pass that on");
}

Key job_key_from(const Key& launch_key) { return prove(launch_key, pack(std::string("the ranks' key"))); }

}  // namespace weft::launch
