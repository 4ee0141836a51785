// Preloaded, this gives each rank of a job a fake card. FAKE_VERBS_CARDS lists those that the ranks take in
// turn, and FAKE_VERBS_BREAKS says after how many requests a queue pair breaks.

#include <unistd.h>

#include "base/text.hpp"
#include "link/verbs/fake/cards.hpp"

extern "C" [[gnu::visibility("default")]] const weft::link::verbs::Calls* weft_verbs_stand_in() {
  using namespace weft;
  const auto number = [](std::string_view name, int usual) {
    return to_number(look_up(environ, name)).value_or(usual);
  };
  if (fake::Controls& controls = fake::controls(); controls.cards.empty()) {
    const std::vector<std::string_view> cards = split(look_up(environ, "FAKE_VERBS_CARDS"), ',');
    controls.cards.emplace_back(cards[number("WEFT_RANK", 0) % cards.size()]);
    controls.breaking_request = controls.requests_to_next_break = number("FAKE_VERBS_BREAKS", 0);
    controls.breaks_after_effect = number("WEFT_RANK", 0) % 2 == 0;
  }
  return &fake::calls();
}
