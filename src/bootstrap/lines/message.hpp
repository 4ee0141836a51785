#pragma once

#include <memory>
#include <optional>
#include <tuple>

#include "base/wire.hpp"

// What the launcher and each host's share of a job tell each other, and ranks under another launcher.
// All hosts run the same version of Weft.
namespace weft::bootstrap {

/// Each with the fields that it carries.
enum class Topic : std::uint16_t {
  receipt,  ///< A Line's own.

  // Orders, from the launcher.
  assignment,  ///< Assignment, Errands.
  start,
  table,      ///< Every rank's part of the exchange, as the ranks read it.
  deaths,     ///< Ranks.
  signal,     ///< Its number.
  kill,       ///< A rank.
  question,   ///< Question.
  wind_down,  ///< How long stragglers may go on writing.
  dismissal,

  // Reports about a rank, which is the first field.
  joined,         ///< Whether from inside a wrapper.
  contribution,   ///< Its part of the exchange.
  left,           ///< In good order. Between ranks, it has a list of them.
  aborted,        ///< The abort, as the rank sent it.
  lost_touch,     ///< With which rank.
  died,           ///< Its process has ended without leaving.
  wrapped_ended,  ///< Ending, and the call that it was in.
  child_ended,    ///< The same.

  // Reports about a host.
  ready,
  all_ended,
  trouble,      ///< Status and message.
  notice,       ///< LogLevel and text.
  answer,       ///< A question's serial, and Portraits.
  shell_ended,  ///< The host that it was to start, whether it failed, and an account.

  // Between the ends of a stream.
  data,    ///< Stream and text, which is empty at the end.
  credit,  ///< Stream and how many bytes have been passed on, or zero if the reader has gone.
};

template <class T>
concept Optional = std::same_as<T, std::optional<typename T::value_type>>;

/// What travels as its bytes, so any bytes must make one: it holds no bool and no optional. Any other
/// structure travels as the tuple that its static `fields(self)` ties. With an `is_sound()`, it is refused
/// unless that holds.
template <class T>
concept Flat =
    Plain<T> && !std::same_as<T, bool> && !Optional<T> && !requires(T& value) { T::fields(value); };

template <class T>
void put_field(WireWriter& out, const T& value) {
  if constexpr (Flat<T> || std::same_as<T, bool>) {
    out.put(value);
  } else if constexpr (Optional<T>) {
    out.put(value.has_value());
    if (value) put_field(out, *value);
  } else if constexpr (requires { T::fields(value); }) {
    std::apply([&](const auto&... parts) { (put_field(out, parts), ...); }, T::fields(value));
  } else if constexpr (Flat<typename T::value_type>) {
    out.put_sized(std::as_bytes(std::span(value)));
  } else {
    out.put(static_cast<std::uint32_t>(value.size()));
    for (const auto& item : value) put_field(out, item);
  }
}

template <class T>
void get_field(WireReader& in, T& value) {
  if constexpr (Flat<T>) {
    value = in.get<T>();
  } else if constexpr (std::same_as<T, bool>) {
    value = in.get<std::uint8_t>() != 0;
  } else if constexpr (Optional<T>) {
    value.reset();
    if (in.get<std::uint8_t>() != 0) get_field(in, value.emplace());
  } else if constexpr (requires { T::fields(value); }) {
    std::apply([&](auto&... parts) { (get_field(in, parts), ...); }, T::fields(value));
  } else if constexpr (Flat<typename T::value_type>) {
    const Bytes bytes = in.get_sized();
    value.resize(bytes.size() / sizeof(typename T::value_type));
    const MutableBytes room = std::as_writable_bytes(std::span(value));
    copy_bytes(room.data(), bytes.data(), room.size());
  } else {
    value.clear();
    for (auto count = in.get<std::uint32_t>(); count != 0 && in.ok(); --count)
      get_field(in, value.emplace_back());
  }
  if constexpr (requires { value.is_sound(); }) {
    if (!value.is_sound()) std::ignore = in.get_raw(SIZE_MAX);  // Which fails the reader.
  }
}

template <class... Fields>
[[nodiscard]] Blob pack(const Fields&... fields) {
  WireWriter out;
  (put_field(out, fields), ...);
  return out.take();
}

/// Returns whether they were all there, and sound.
template <class... Fields>
[[nodiscard]] bool unpack(Bytes bytes, Fields&... fields) {
  WireReader in(bytes);
  (get_field(in, fields), ...);
  return in.ok();
}

struct Message {
  template <class... Fields>
  [[nodiscard]] static Message of(Topic topic, const Fields&... fields) {
    return {topic, std::make_shared<const Blob>(pack(fields...))};
  }
  template <class... Fields>
  [[nodiscard]] bool read(Fields&... fields) const {
    return unpack(*body, fields...);
  }

  Topic topic;
  std::shared_ptr<const Blob> body;  ///< Shared, since one table goes to every host.
};

/// Wherever messages go: to the other end of a line, or straight to a part of this process.
class Mailbox {
 public:
  virtual ~Mailbox() = default;
  virtual void post(const Message& message) = 0;

  template <class... Fields>
  void tell(Topic topic, const Fields&... fields) {
    post(Message::of(topic, fields...));
  }
};

}  // namespace weft::bootstrap
