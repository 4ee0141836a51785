#include "bootstrap/call_page.hpp"

#include <algorithm>
#include <cctype>

namespace weft::bootstrap {

void CallPage::set_names(std::string_view run) noexcept { run.copy(names.data(), names.size()); }

std::string CallPage::current_call() const {
  constexpr std::size_t longest_name = 80;
  const std::size_t word = current.load(std::memory_order_relaxed);
  if (word == 0 || word > names.size()) return {};

  std::string name(std::string_view(names.data(), names.size()).substr(word - 1, longest_name));
  const auto end = std::ranges::find_if_not(name, [](unsigned char letter) { return std::isgraph(letter); });
  if (end == name.end() || *end != '\0') return {};
  name.erase(end, name.end());
  return name;
}

}  // namespace weft::bootstrap
