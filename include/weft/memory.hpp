#pragma once

#include <weft/result.hpp>

#include <concepts>
#include <memory>
#include <ranges>

namespace weft::inline v1 {
namespace detail {

template <class T>
concept Plain = std::is_trivially_copyable_v<T> && !std::is_pointer_v<T> && !std::is_null_pointer_v<T>;

template <class T, class Void>
concept Sequence =
    std::ranges::contiguous_range<T> && std::ranges::sized_range<T> && Plain<std::ranges::range_value_t<T>> &&
    std::convertible_to<decltype(std::ranges::data(std::declval<T&>())), Void*>;

template <class T, class Void>
concept Object = !std::ranges::range<T> && !requires { std::remove_cvref_t<T>::is_weft_view; } &&
                 Plain<std::remove_reference_t<T>> && std::convertible_to<std::remove_reference_t<T>*, Void*>;

template <class Void, bool TakesTemporaries>
struct View {
  template <Sequence<Void> T>
    requires(TakesTemporaries || std::ranges::borrowed_range<T>)
  View(T&& items) noexcept
      : data(std::ranges::data(items)),
        size(std::ranges::size(items) * sizeof(std::ranges::range_value_t<T>)) {}

  template <Object<Void> T>
    requires(TakesTemporaries || std::is_lvalue_reference_v<T>)
  View(T&& object) noexcept : data(std::addressof(object)), size(sizeof object) {}

  template <class OtherVoid, bool MayBeTemporary>
    requires(std::convertible_to<OtherVoid*, Void*> && (TakesTemporaries || !MayBeTemporary))
  View(const View<OtherVoid, MayBeTemporary>& other) noexcept : data(other.data), size(other.size) {}

  static constexpr bool is_weft_view = true;  // One stands for the bytes that it views, never for its own.

  Void* data;
  std::size_t size;
};

}  // namespace detail

/// Where an operation's bytes come from or go to. Pass a trivially copyable object, or a vector, array, span
/// or string of such. A pointer does not compile, nor does a temporary where the bytes outlive the call.
using Data = detail::View<const void, true>;
using KeptData = detail::View<const void, false>;
using Buffer = detail::View<void, false>;

/// Admits whoever holds it to a region. It is plain data: send it in a message. It cannot be guessed.
struct RegionKey {
  weft_key bits{};
};

/// A region, as others name it.
struct Remote {
  Peer owner;
  RegionKey key;
};

/// Memory that peers may reach, while this object lives. None touches it afterwards.
///
/// The owner may read what a peer wrote once it has that peer's notice, or a message sent after its flush.
/// Until then it may touch those bytes only through the endpoint, or a word with std::atomic_ref.
class Region {
 public:
  [[nodiscard]] const RegionKey& key() const noexcept { return endpoint_.get_deleter().key; }

 private:
  friend class Endpoint;

  struct Withdrawer {
    void operator()(weft_endpoint* endpoint) const noexcept { weft_withdraw(endpoint, &key.bits); }
    RegionKey key;
  };

  Region(weft_endpoint* endpoint, const RegionKey& key) noexcept : endpoint_(endpoint, {key}) {}

  std::unique_ptr<weft_endpoint, Withdrawer> endpoint_;
};

/// What an atomic does to the word and its operand. `add` wraps around, and `swap` stores the operand.
enum class Op : std::uint8_t {
  add = WEFT_ADD,
  bit_and = WEFT_AND,
  bit_or = WEFT_OR,
  bit_xor = WEFT_XOR,
  min = WEFT_MIN,
  max = WEFT_MAX,
  swap = WEFT_SWAP,
};

template <class T>
concept Word = std::integral<T> && (sizeof(T) == 4 || sizeof(T) == 8);

}  // namespace weft::inline v1
