#include "launch/hosts/host_list.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <array>
#include <cctype>
#include <map>

#include "base/file.hpp"
#include "base/net/socket.hpp"
#include "base/text.hpp"
#include "launch/io.hpp"

namespace weft::launch {
namespace {

constexpr int most_slots = 1'000'000;
constexpr std::size_t largest_file = std::size_t{16} << 20;

Failure invalid(std::string message) { return fail(Errc::invalid, std::move(message)); }

bool is_ipv6(std::string_view text) {
  return text.find(':') != std::string_view::npos && net::parse_ip(std::string(text));
}

Result<int> parse_slots(std::string_view text) {
  const int slots = to_number(text).value_or(-1);
  if (slots < 0 || slots > most_slots) return invalid(fmt::format("'{}' is not a number of ranks", text));
  return slots;
}

Result<> check_name(std::string_view name) {
  const auto is_allowed = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("._-@").find(static_cast<char>(letter)) != std::string_view::npos;
  };
  // One that starts with a dash would be an option to ssh.
  const bool is_word = !name.empty() && !name.starts_with('-') && std::ranges::all_of(name, is_allowed);
  if (is_word || is_ipv6(name)) return {};
  return invalid(fmt::format("'{}' is not the name of a host", name));
}

/// HOST or HOST:RANKS.
Result<Host> parse_entry(std::string_view entry) {
  const std::size_t colon = entry.rfind(':');
  if (is_ipv6(entry) && is_ipv6(entry.substr(0, colon)) && to_number(entry.substr(colon + 1))) {
    return invalid(
        fmt::format("'{0}' may be an address, or one with a number of ranks. Write [{0}] or [{1}]:{2}", entry,
                    entry.substr(0, colon), entry.substr(colon + 1)));
  }
  const bool is_counted = colon != std::string_view::npos && !entry.ends_with(']') && !is_ipv6(entry);
  std::string_view name = is_counted ? entry.substr(0, colon) : entry;
  if (name.starts_with('[') && name.ends_with(']')) name = name.substr(1, name.size() - 2);
  if (auto checked = check_name(name); !checked) return Failure(checked.error());
  if (!is_counted) return Host{std::string(name)};
  return parse_slots(entry.substr(colon + 1)).map([&](int slots) { return Host{std::string(name), slots}; });
}

/// Blanks around a colon or an equals sign separate nothing.
std::vector<std::string> words_of(std::string_view line) {
  const auto binds = [](char letter) { return letter == ':' || letter == '='; };
  std::vector<std::string> words;
  bool after_blank = true;
  for (const char letter : line) {
    const bool is_blank = std::isspace(static_cast<unsigned char>(letter)) != 0;
    if (!is_blank) {
      if (words.empty() || (after_blank && !binds(letter) && !binds(words.back().back())))
        words.emplace_back();
      words.back() += letter;
    }
    after_blank = is_blank;
  }
  return words;
}

Result<Host> parse_line(const std::vector<std::string>& words) {
  constexpr std::array<std::string_view, 3> counts{"slots", "cpu", "count"};
  constexpr std::array<std::string_view, 4> limits{"max_slots", "max-slots", "slots_max", "slots-max"};
  // Hydra's choices of an interface and of cores, both of which Weft makes by itself.
  constexpr std::array<std::string_view, 2> idle{"ifhn", "binding"};

  Result<Host> host = parse_entry(words.front());
  std::optional<int> limit;
  for (std::size_t i = 1; host && i < words.size(); ++i) {
    const std::size_t equals = words[i].find('=');
    if (equals == std::string::npos) {
      return invalid(
          to_number(words[i])
              ? fmt::format("what is '{1}'? For that many ranks, write {0}:{1}", host->name, words[i])
              : fmt::format("'{}' follows '{}', but a line names one host", words[i], words.front()));
    }
    const std::string key = folded(words[i].substr(0, equals));
    const auto is_among = [&](const auto& keys) { return std::ranges::count(keys, key) != 0; };
    if (is_among(idle)) continue;
    if (!is_among(counts) && !is_among(limits))
      return invalid(fmt::format("'{}' is not one of: slots, max_slots, ifhn, binding", key));
    const Result<int> number = parse_slots(words[i].substr(equals + 1));
    if (!number) return Failure(number.error());
    if (is_among(counts) && host->slots.value_or(*number) != *number)
      return invalid(fmt::format("{} has both {} and {} slots", host->name, *host->slots, *number));
    (is_among(counts) ? host->slots : limit) = *number;
  }
  if (host && !host->slots) host->slots = limit;
  return host;
}

Result<HostList> add_up(const std::vector<Host>& mentions) {
  HostList hosts;
  std::map<std::string, std::size_t> places;
  for (const Host& mention : mentions) {
    const auto [place, is_new] = places.try_emplace(folded(mention.name), hosts.size());
    if (is_new) {
      hosts.push_back(mention);
    } else {
      std::optional<int>& slots = hosts[place->second].slots;
      slots = slots.value_or(1) + mention.slots.value_or(1);
      if (slots > most_slots)
        return invalid(fmt::format("{} has more than {} slots in all", mention.name, most_slots));
    }
  }
  std::erase_if(hosts, [](const Host& host) { return host.slots == 0; });
  if (hosts.empty()) return invalid("it names no host that takes a rank");
  return hosts;
}

}  // namespace

std::string folded(std::string_view name) {
  std::string lower(name);
  for (char& letter : lower) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return lower;
}

Result<HostList> parse_host_list(std::string_view text) {
  std::vector<Host> mentions;
  for (const std::string_view entry : split(text, ',')) {
    const std::vector<std::string> words = words_of(entry);
    if (words.empty()) continue;
    Result<Host> host = parse_entry(words.size() == 1 ? words.front() : entry);
    if (!host) return Failure(host.error());
    mentions.push_back(std::move(*host));
  }
  return add_up(mentions);
}

Result<HostList> parse_host_file(std::string_view text) {
  if (text.find('\0') != std::string_view::npos)
    return invalid("it is not UTF-8 text. Save it as that, not as UTF-16");
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  std::vector<Host> mentions;
  for (int number = 1; !text.empty(); ++number) {
    // On any line, since files get joined.
    if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
    const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
    text.remove_prefix(line.size());
    text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(text.size(), 1));

    const std::vector<std::string> words = words_of(line.substr(0, line.find('#')));
    if (words.empty()) continue;
    Result<Host> host = parse_line(words);
    if (!host) return invalid(fmt::format("line {}: {}", number, host.error().message));
    mentions.push_back(std::move(*host));
  }
  return add_up(mentions);
}

Result<HostList> read_host_file(const std::string& path) {
  const Fd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string text;
  if (!file || !read_into(text, file.get(), largest_file))
    return invalid(errno == EISDIR ? "it is a directory" : fail_errno("cannot read it").value().message);
  if (text.size() > largest_file) return invalid("it has more than 16 MiB");
  return parse_host_file(text);
}

}  // namespace weft::launch
