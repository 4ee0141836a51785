#include "launch/redirect/freestanding.hpp"

#include <cerrno>

// std::string_view calls these two.
extern "C" std::size_t strlen(const char* text) noexcept {
  std::size_t size = 0;
  while (text[size] != '\0') ++size;
  return size;
}

extern "C" int memcmp(const void* one, const void* other, std::size_t size) noexcept {
  for (std::size_t i = 0; i < size; ++i) {
    const int difference =
        static_cast<const unsigned char*>(one)[i] - static_cast<const unsigned char*>(other)[i];
    if (difference != 0) return difference;
  }
  return 0;
}

namespace weft::launch {

PathBuffer& PathBuffer::append(std::string_view text) noexcept {
  for (const char letter : text) {
    if (size_ < letters_.size()) letters_[size_++] = letter;
  }
  return *this;
}

PathBuffer& PathBuffer::append(std::size_t number) noexcept {
  if (number >= 10) append(number / 10);
  const char digit = static_cast<char>('0' + (number % 10));
  return append({&digit, 1});
}

std::string_view value_in(char** environment, std::string_view start) noexcept {
  for (; environment != nullptr && *environment != nullptr; ++environment) {
    if (std::string_view(*environment).starts_with(start)) return *environment + start.size();
  }
  return {};
}

std::string_view take_item(std::string_view& list) noexcept {
  std::size_t size = 0;
  while (size < list.size() && list[size] != ':') ++size;
  const std::string_view item(list.begin(), list.begin() + size);
  list.remove_prefix(size < list.size() ? size + 1 : size);
  return item;
}

std::string_view basename_of(std::string_view path) noexcept {
  path.remove_prefix(path.rfind('/') + 1);
  return path;
}

long system_call([[maybe_unused]] long number, [[maybe_unused]] long first, [[maybe_unused]] long second,
                 [[maybe_unused]] long third, [[maybe_unused]] long fourth) noexcept {
#if defined(__x86_64__)
  register long r10 asm("r10") = fourth;
  asm volatile("syscall"
               : "+a"(number)
               : "D"(first), "S"(second), "d"(third), "r"(r10)
               : "rcx", "r11", "memory");
  return number;
#elif defined(__aarch64__)
  register long x8 asm("x8") = number;
  register long x0 asm("x0") = first;
  register long x1 asm("x1") = second;
  register long x2 asm("x2") = third;
  register long x3 asm("x3") = fourth;
  asm volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3) : "memory");
  return x0;
#else
  return -ENOSYS;
#endif
}

}  // namespace weft::launch
