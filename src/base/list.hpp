#pragma once

namespace weft {

/// An item's place in one List. It means nothing while the item is not in that list.
template <class T>
struct Hook {
  T* next;
  T* previous;
};

/// An intrusive queue that owns nothing. It is one pointer wide, so that it can be a hash bucket:
/// the first item's `previous` is the last item.
template <class T, Hook<T> T::* hook>
class List {
 public:
  [[nodiscard]] bool empty() const noexcept { return first_ == nullptr; }
  [[nodiscard]] T* front() const noexcept { return first_; }
  [[nodiscard]] static T* after(const T& item) noexcept { return (item.*hook).next; }

  void push_back(T& item) noexcept {
    (item.*hook).next = nullptr;
    if (first_ == nullptr) {
      first_ = &item;
    } else {
      T* last = (first_->*hook).previous;
      (last->*hook).next = &item;
      (item.*hook).previous = last;
    }
    (first_->*hook).previous = &item;
  }

  void erase(T& item) noexcept {
    const auto [next, previous] = item.*hook;
    (&item == first_ ? first_ : (previous->*hook).next) = next;
    if (T* follower = next != nullptr ? next : first_) (follower->*hook).previous = previous;
  }

  T* pop_front() noexcept {
    T* item = first_;
    if (item != nullptr) erase(*item);
    return item;
  }

 private:
  T* first_ = nullptr;
};

}  // namespace weft
