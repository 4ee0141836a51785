#include "soak/gauges.hpp"

#include <malloc.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

namespace weft::soak {
namespace {

long heap_kib() {
  const struct mallinfo2 heap = ::mallinfo2();
  return static_cast<long>(heap.uordblks + heap.hblkhd) / 1024;
}

long resident_kib() {
  long all_pages = 0;
  long resident_pages = 0;
  std::ifstream("/proc/self/statm") >> all_pages >> resident_pages;
  return resident_pages * ::getpagesize() / 1024;
}

long descriptors() { return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {}); }

long mappings() {
  std::ifstream maps("/proc/self/maps");
  return std::count(std::istreambuf_iterator<char>(maps), {}, '\n');
}

}  // namespace

Gauges::Gauges()
    : gauges_{{{"heap (KiB)", heap_kib, 192},
               {"resident memory (KiB)", resident_kib, 2048},
               {"descriptors", descriptors, 1},
               {"mappings", mappings, 2}}} {}

void Gauges::read(std::size_t quarter) {
  for (Gauge& gauge : gauges_) gauge.floors[quarter] = std::min(gauge.floors[quarter], gauge.read());
}

std::string Gauges::report(const std::string& label) const {
  std::string text;
  for (const Gauge& gauge : gauges_) {
    text += label + ", " + gauge.name + " by quarter:";
    for (const long floor : gauge.floors) text += " " + std::to_string(floor);
    text += gauge.has_grown() ? ": GROWN\n" : "\n";
  }
  return text;
}

bool Gauges::are_flat() const { return std::ranges::none_of(gauges_, &Gauge::has_grown); }

}  // namespace weft::soak
