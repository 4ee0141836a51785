#include "fabric/remote/scarcity.hpp"

#include <cstdint>
#include <cstdlib>
#include <new>

namespace {

thread_local std::size_t smallest_refused = SIZE_MAX;

void* allocate(std::size_t size) noexcept { return size < smallest_refused ? std::malloc(size) : nullptr; }

void* allocate_or_throw(std::size_t size) {
  if (void* memory = allocate(size)) return memory;
  throw std::bad_alloc();
}

}  // namespace

weft::fabric::Scarcity::Scarcity(std::size_t smallest) noexcept { smallest_refused = smallest; }
weft::fabric::Scarcity::~Scarcity() { smallest_refused = SIZE_MAX; }

// Every form, since a sanitizer would supply the others and find them mismatched.
void* operator new(std::size_t size) { return allocate_or_throw(size); }
void* operator new[](std::size_t size) { return allocate_or_throw(size); }
void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept { return allocate(size); }
void* operator new[](std::size_t size, const std::nothrow_t& /*tag*/) noexcept { return allocate(size); }
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete[](void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*size*/) noexcept { std::free(memory); }
void operator delete[](void* memory, std::size_t /*size*/) noexcept { std::free(memory); }
