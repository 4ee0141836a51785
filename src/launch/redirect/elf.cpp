#include "launch/redirect/elf.hpp"

#include <fcntl.h>
#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <climits>

#include "base/bytes.hpp"
#include "base/fd.hpp"

namespace weft::launch {
namespace {

using Segment = ElfW(Phdr);
using Entry = ElfW(Dyn);

/// As many as the file has, within reason.
template <Plain T>
std::vector<T> read_array(const Fd& file, std::uint64_t offset, std::size_t count, std::size_t most = 4096) {
  std::vector<T> items(std::min(count, most));
  const ssize_t size =
      ::pread(file.get(), items.data(), items.size() * sizeof(T), static_cast<off_t>(offset));
  items.resize(std::max<ssize_t>(size, 0) / sizeof(T));
  return items;
}

/// All zero unless the file is for this kind of machine.
ElfW(Ehdr) read_header(const Fd& file) {
  const auto header = read_array<ElfW(Ehdr)>(file, 0, 1);
  if (header.empty() || std::memcmp(header[0].e_ident, ELFMAG, SELFMAG) != 0 ||
      header[0].e_phentsize != sizeof(Segment)) {
    return {};
  }
  return header[0];
}

template <Plain T>
std::vector<T> read_section(const Fd& file, const ElfW(Shdr) & section) {
  constexpr std::size_t most_bytes = std::size_t{1} << 26;
  return read_array<T>(file, section.sh_offset, section.sh_size / sizeof(T), most_bytes / sizeof(T));
}

std::string read_string(const Fd& file, std::span<const Segment> segments, std::uint64_t address) {
  for (const Segment& segment : segments) {
    if (segment.p_type != PT_LOAD || address - segment.p_vaddr >= segment.p_filesz) continue;
    const auto letters = read_array<char>(file, segment.p_offset + (address - segment.p_vaddr), NAME_MAX);
    return {letters.begin(), std::ranges::find(letters, '\0')};
  }
  return {};
}

}  // namespace

Linkage read_linkage(const std::string& path) {
  const Fd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  const ElfW(Ehdr) header = read_header(file);
  const auto segments = read_array<Segment>(file, header.e_phoff, header.e_phnum);
  const auto dynamic = std::ranges::find(segments, PT_DYNAMIC, &Segment::p_type);
  if (dynamic == segments.end()) return {};

  auto entries = read_array<Entry>(file, dynamic->p_offset, dynamic->p_filesz / sizeof(Entry));
  entries.erase(std::ranges::find(entries, DT_NULL, &Entry::d_tag), entries.end());
  const auto find = [&](int tag) { return std::ranges::find(entries, tag, &Entry::d_tag); };
  const auto strings = find(DT_STRTAB);
  if (strings == entries.end()) return {};

  Linkage linkage{.has_rpath = find(DT_RPATH) != entries.end() && find(DT_RUNPATH) == entries.end()};
  for (const Entry& entry : entries) {
    if (entry.d_tag != DT_NEEDED) continue;
    linkage.needed.push_back(read_string(file, segments, strings->d_un.d_ptr + entry.d_un.d_val));
  }
  return linkage;
}

std::vector<Symbol> read_symbols(const std::string& path) {
  const Fd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  const ElfW(Ehdr) header = read_header(file);
  const auto sections = read_array<ElfW(Shdr)>(file, header.e_shoff, header.e_shnum);
  const auto table = std::ranges::find(sections, SHT_DYNSYM, &ElfW(Shdr)::sh_type);
  if (table == sections.end() || table->sh_link >= sections.size()) return {};

  std::vector<char> names = read_section<char>(file, sections[table->sh_link]);
  names.push_back('\0');
  std::vector<Symbol> symbols;
  for (const auto& symbol : read_section<ElfW(Sym)>(file, *table)) {
    if (symbol.st_name < names.size())
      symbols.push_back({&names[symbol.st_name], symbol.st_shndx != SHN_UNDEF});
  }
  return symbols;
}

}  // namespace weft::launch
