// How requests and replies travel. A message is any of these, nested at will:
//
//   - a number, an enumeration, or another trivially copyable type with no pointer in it, as its bytes;
//   - a std::string, vector, map, pair or optional;
//   - a structure with `auto fields() { return std::tie(first, second); }`.
//
// Only the last may grow, and only at its end: a reader skips the fields that it does not know, and leaves
// the missing ones at their defaults.
#pragma once

#include <weft/memory.hpp>

#include <cstring>
#include <map>
#include <optional>
#include <string_view>
#include <tuple>
#include <vector>

namespace weft::inline v1::rpc {

/// A request or reply with nothing to say, which a later version may replace with a structure.
struct Nothing {
  static std::tuple<> fields() { return {}; }
};

namespace detail {

using namespace v1::detail;

using Length = std::uint32_t;

template <class T, template <class...> class Template>
inline constexpr bool is_a = false;
template <template <class...> class Template, class... Arguments>
inline constexpr bool is_a<Template<Arguments...>, Template> = true;

template <class T>
concept Record = requires(T record) { record.fields(); };
template <class T>
concept Raw = Plain<T> && !Record<T> && !std::same_as<T, bool> && !is_a<T, std::optional> &&
              !is_a<T, std::pair> && !std::ranges::view<T>;
template <class T>
concept Flat = (std::same_as<T, std::string> || is_a<T, std::vector>) && Raw<typename T::value_type>;

template <class T>
void put(std::string& out, const T& value) {
  if constexpr (Raw<T> || std::same_as<T, bool>) {
    out.append(reinterpret_cast<const char*>(&value), sizeof value);
  } else if constexpr (Record<T>) {
    const std::size_t start = out.size();
    put(out, Length{});
    std::apply([&](const auto&... field) { (put(out, field), ...); }, const_cast<T&>(value).fields());
    const auto length = static_cast<Length>(out.size() - start - sizeof(Length));
    std::memcpy(&out[start], &length, sizeof length);
  } else if constexpr (is_a<T, std::optional>) {
    put(out, value.has_value());
    if (value) put(out, *value);
  } else if constexpr (is_a<T, std::pair>) {
    put(out, value.first);
    put(out, value.second);
  } else if constexpr (Flat<T>) {
    put(out, static_cast<Length>(value.size()));
    out.append(reinterpret_cast<const char*>(value.data()), value.size() * sizeof value[0]);
  } else {
    static_assert(is_a<T, std::vector> || is_a<T, std::map>, "this type cannot travel: give it fields()");
    put(out, static_cast<Length>(value.size()));
    for (const typename T::value_type& item : value) put(out, item);
  }
}

inline bool take_bytes(std::string_view& in, void* into, std::size_t size) {
  if (size > in.size()) return false;
  in.remove_prefix(in.copy(static_cast<char*>(into), size));
  return true;
}

template <class T>
bool take(std::string_view& in, T& value);

/// A length from the wire is believed only as far as bytes follow it.
template <class T>
bool take_items(std::string_view& in, T& items, Length count) {
  items.clear();
  if constexpr (Flat<T>) {
    if (count > in.size() / sizeof items[0]) return false;
    items.resize(count);
    return take_bytes(in, items.data(), count * sizeof items[0]);
  } else {
    for (; count != 0; --count) {
      auto item = [] {
        if constexpr (is_a<T, std::map>) {
          return std::pair<typename T::key_type, typename T::mapped_type>{};
        } else {
          return typename T::value_type{};
        }
      }();
      if (!take(in, item)) return false;
      items.insert(items.end(), std::move(item));
    }
    return true;
  }
}

template <class T>
bool take(std::string_view& in, T& value) {
  if constexpr (Raw<T>) {
    return take_bytes(in, &value, sizeof value);
  } else if constexpr (std::same_as<T, bool>) {
    std::uint8_t byte = 0;
    return take(in, byte) && (value = byte != 0, true);
  } else if constexpr (is_a<T, std::optional>) {
    bool is_there = false;
    value.reset();
    return take(in, is_there) && (!is_there || take(in, value.emplace()));
  } else if constexpr (is_a<T, std::pair>) {
    return take(in, value.first) && take(in, value.second);
  } else if constexpr (Record<T>) {
    Length length = 0;
    if (!take(in, length) || length > in.size()) return false;
    std::string_view inside = in.substr(0, length);
    in.remove_prefix(length);
    return std::apply([&](auto&... field) { return ((inside.empty() || take(inside, field)) && ...); },
                      value.fields());
  } else {
    Length count = 0;
    return take(in, count) && take_items(in, value, count);
  }
}

/// Something with data() and size(). For a raw message it is the message itself, so nothing is allocated.
template <class T>
[[nodiscard]] auto encode(const T& message) {
  if constexpr (Raw<T>) {
    return std::string_view(reinterpret_cast<const char*>(&message), sizeof message);
  } else {
    std::string out;
    put(out, message);
    return out;
  }
}

template <class T>
[[nodiscard]] std::optional<T> decode(const void* bytes, std::size_t size) {
  std::string_view in(static_cast<const char*>(bytes), size);
  std::optional<T> message(std::in_place);
  if (!take(in, *message) || !in.empty()) message.reset();
  return message;
}

}  // namespace detail
}  // namespace weft::inline v1::rpc
