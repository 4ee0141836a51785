#include "link/verbs/kinds.hpp"

#include <unistd.h>

#include "base/text.hpp"
#include "link/tcp/tcp_link.hpp"
#include "link/verbs/fake/cards.hpp"

namespace weft::link::verbs {
namespace {

std::array<std::string_view, 2> names_in(std::string_view kind) {
  constexpr std::string_view between = "_to_";
  const std::string_view both = kind.substr(kind.find('_') + 1);
  return {both.substr(0, both.find(between)), both.substr(both.find(between) + between.size())};
}

}  // namespace

std::vector<std::string> kinds_or(std::vector<std::string> usual) {
  const std::string_view asked = look_up(environ, "VERBS_TEST_DEVICES");
  if (asked.empty()) return usual;
  std::vector<std::string> kinds;
  if (asked != "fake") {
    for (const std::string_view pair : split(asked, ',')) kinds.emplace_back("verbs_").append(pair);
    return kinds;
  }
  for (const fake::Profile& one : fake::profiles) {
    for (const fake::Profile& other : fake::profiles)
      kinds.emplace_back("verbs_").append(one.name).append("_to_").append(other.name);
  }
  return kinds;
}

bool is_fake(std::string_view kind) {
  return std::ranges::count(fake::profiles, names_in(kind)[0], &fake::Profile::name) != 0;
}

Result<std::unique_ptr<Link>> make_link_of_kind(std::string_view kind, std::size_t station,
                                                const Context& context, Options options) {
  const std::array names = names_in(kind);
  if (is_fake(kind)) {
    fake::controls().cards = {fake::cards_for(names[0], names[1])[station % 2]};
    if (options.calls == nullptr) options.calls = &fake::calls();
  } else {
    options.settings.devices = {{std::string(names[station % 2])}};
    options.only_the_adapter_updates = true;  // So that Soft-RoCE's atomics are tested.
  }
  return make_verbs_link(context, options, [](const Context& side) { return make_tcp_link(side); });
}

}  // namespace weft::link::verbs
