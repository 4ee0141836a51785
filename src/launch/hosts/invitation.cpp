#include "launch/hosts/invitation.hpp"

#include <fmt/core.h>
#include <sodium/utils.h>

#include "base/text.hpp"
#include "launch/message.hpp"

namespace weft::launch {

// Every version starts the line with these two words, whatever it puts after them.
std::string Invitation::to_line() const {
  const Blob bytes = pack(*this);
  std::string digits((2 * bytes.size()) + 1, '\0');
  ::sodium_bin2hex(digits.data(), digits.size(), reinterpret_cast<const unsigned char*>(bytes.data()),
                   bytes.size());
  return fmt::format("weft {} {}\n", WEFT_VERSION, digits.c_str());
}

Result<Invitation> Invitation::parse(std::string_view line) {
  const auto words = split(line.substr(0, line.find_first_of("\r\n")), ' ');
  if (words.size() >= 2 && words[0] == "weft" && words[1] != WEFT_VERSION) {
    return fail(Errc::invalid,
                fmt::format("this host has Weft {}, and the launcher's has {}. Install the same "
                            "version, at the same path, on all hosts",
                            WEFT_VERSION, words[1]));
  }
  Blob bytes(words.back().size() / 2);
  Invitation invitation;
  if (words.size() == 3 && !bytes.empty() &&
      ::sodium_hex2bin(reinterpret_cast<unsigned char*>(bytes.data()), bytes.size(), words[2].data(),
                       words[2].size(), nullptr, nullptr, nullptr) == 0 &&
      unpack(bytes, invitation)) {
    return invitation;
  }
  return fail(Errc::invalid,
              "no word from `weft run` came on standard input. The remote shell must pass that on");
}

Key job_key_from(const Key& launch_key) { return prove(launch_key, pack(std::string("the ranks' key"))); }

}  // namespace weft::launch
