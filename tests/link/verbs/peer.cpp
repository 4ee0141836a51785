// verbs_peer KIND ID ADDRESS KEY TURNS
// Dials a station of another process and runs an errand there. After so many turns that found work it exits,
// with everything open. With no number it says "connected" and stands still, to be killed.

#include <unistd.h>

#include <cstdio>

#include "base/text.hpp"
#include "link/verbs/errand.hpp"

int main(int argc, char** argv) {
  using namespace weft;
  using namespace weft::link;
  if (argc != 6) return 2;
  Blob address;
  for (const std::string_view byte : split(argv[3], ','))
    address.push_back(std::byte{to_number<std::uint8_t>(byte).value()});
  std::optional<int> turns = to_number(argv[5]);

  static Rig& rig = *new Rig(argv[1]);
  Station& station = rig.add();
  static verbs::Errand& errand = *new verbs::Errand(station);
  station.dial(EngineId{std::stoull(argv[2])}, address);
  while (turns.value_or(1) > 0 && station.failed_dials.empty()) {
    station.link->arm(true);
    const bool is_woken = station.is_woken_within(std::chrono::milliseconds(5));
    station.turn();
    if (turns && is_woken) --*turns;
    if (station.sides.empty()) continue;
    if (!turns) {
      std::puts("connected");
      std::fflush(stdout);
      return static_cast<int>(::sleep(100));
    }
    const Side& side = station.sides.front();
    // The accesses need no turn of the other process, so they may be done before that has read the bodies.
    if (side.end || (side.native_outcomes.size() == 3 && !side.connection->holds_body() && !is_woken)) break;
    errand.advance(side, std::stoull(argv[4]));
  }
  return station.failed_dials.empty() ? 0 : 1;
}
