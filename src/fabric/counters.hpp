#pragma once

#include <cstdint>

namespace weft::fabric {

/// What an engine has done so far. A short message that finds its receive waiting is not counted, so that it
/// pays nothing.
struct Counters {
  std::uint64_t early_messages = 0;  ///< Those that came before their receive.
  std::uint64_t offers = 0;          ///< Messages whose data stayed here until the receiver asked for it.
  std::uint64_t offered_bytes = 0;
  std::uint64_t offers_for_lack_of_credit = 0;
  std::uint64_t bytes_copied_directly = 0;  ///< Received from the sender's memory, without frames.
};

/// An engine's state at one moment.
struct Statistics : Counters {
  std::uint64_t posted_receives = 0;
  std::uint64_t waiting_messages = 0;
  std::uint64_t waiting_bytes = 0;  ///< What is held here of those.
  std::uint64_t connections = 0;
  std::uint64_t steps = 0;
};

}  // namespace weft::fabric
