#include "fabric/remote/scarcity.hpp"

#include <cstdint>
#include <cstdlib>
#include <new>

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define SANITIZED
#elif defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define SANITIZED
#endif
#endif

namespace {

thread_local std::size_t smallest_refused = SIZE_MAX;
thread_local std::size_t refused = 0;

bool refuses(std::size_t size) noexcept {
  if (size >= smallest_refused) ++refused;
  return size >= smallest_refused;
}

void* allocate(std::size_t size) noexcept { return refuses(size) ? nullptr : std::malloc(size); }

void* allocate_or_throw(std::size_t size) {
  if (void* memory = allocate(size)) return memory;
  throw std::bad_alloc();
}

}  // namespace

weft::fabric::Scarcity::Scarcity(std::size_t smallest) noexcept {
  smallest_refused = smallest;
  refused = 0;
}
weft::fabric::Scarcity::~Scarcity() { smallest_refused = SIZE_MAX; }
std::size_t weft::fabric::Scarcity::refusals() noexcept { return refused; }

// Weft's libraries have an operator new of their own, except under a sanitizer, whose malloc must stay.
#ifndef SANITIZED
extern "C" void* real_malloc(std::size_t size) noexcept asm("__libc_malloc");
extern "C" [[gnu::visibility("default")]] void* malloc(std::size_t size) noexcept {
  return refuses(size) ? nullptr : real_malloc(size);
}
#endif

// Every form, since a sanitizer would supply the others and find them mismatched.
void* operator new(std::size_t size) { return allocate_or_throw(size); }
void* operator new[](std::size_t size) { return allocate_or_throw(size); }
void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept { return allocate(size); }
void* operator new[](std::size_t size, const std::nothrow_t& /*tag*/) noexcept { return allocate(size); }
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete[](void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*size*/) noexcept { std::free(memory); }
void operator delete[](void* memory, std::size_t /*size*/) noexcept { std::free(memory); }
