#include "mpi/environment/acquaintances.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <mutex>

#include "fabric/engine.hpp"
#include "mpi/common/immortal.hpp"
#include "mpi/environment/process.hpp"

namespace weft::mpi {
namespace {

using fabric::PeerId;
using Hosts = std::map<std::string, int>;  // Their numbers, by neighbourhood.

struct Record {
  int rank = -1;  // Negative while the peer is not known.
  int groups = 0;
  Hosts::const_iterator host;
};

struct Book {
  std::mutex mutex;  // Taken after the engine.
  std::vector<Record> records;
  Hosts hosts;

  bool knows(PeerId peer) noexcept {
    return static_cast<std::size_t>(peer) < records.size() && (*this)[peer].rank >= 0;
  }
  Record& operator[](PeerId peer) noexcept { return records[static_cast<std::size_t>(peer)]; }

  void enter(PeerId peer, Acquaintance acquaintance) {
    records.resize(std::max(records.size(), static_cast<std::size_t>(peer) + 1));
    (*this)[peer].rank = acquaintance.rank;
    (*this)[peer].host = hosts.try_emplace(std::move(acquaintance.neighbourhood), hosts.size()).first;
  }
};

Book& book() noexcept {
  static Immortal<Book> instance;
  return instance.value;
}

constinit std::atomic<std::uint32_t> job_size{0};
constinit std::atomic<bool> had_guests{false};

void count_groups(std::span<const PeerId> members, int change) noexcept {
  if (!has_had_guests()) return;
  const std::scoped_lock lock(book().mutex);
  for (const PeerId member : members) {
    if (is_guest(member) && book().knows(member)) book()[member].groups += change;
  }
}

}  // namespace

void know_ranks(std::span<const Blob> neighbourhoods) {
  const std::scoped_lock lock(book().mutex);
  book().records.clear();
  for (int rank = 0; const Blob& neighbourhood : neighbourhoods) {
    book().enter(PeerId(rank),
                 {rank, {reinterpret_cast<const char*>(neighbourhood.data()), neighbourhood.size()}});
    ++rank;
  }
  job_size = neighbourhoods.size();
}

void add_guest(PeerId peer, Acquaintance guest) {
  const std::scoped_lock lock(book().mutex);
  had_guests = true;
  book().enter(peer, std::move(guest));
}

bool is_guest(PeerId peer) noexcept { return peer >= PeerId{job_size.load(std::memory_order_relaxed)}; }
bool has_had_guests() noexcept { return had_guests; }

Acquaintance acquaintance(PeerId peer) {
  const std::scoped_lock lock(book().mutex);
  return {book()[peer].rank, book()[peer].host->first};
}

int host_of(PeerId peer) noexcept {
  const std::scoped_lock lock(book().mutex);
  const auto& [neighbourhood, number] = *book()[peer].host;
  // One that shares memory with nobody is a host of its own.
  return neighbourhood.empty() ? (2 * static_cast<int>(peer)) + 1 : 2 * number;
}

std::string name_of(PeerId peer) {
  if (!is_guest(peer)) return fmt::format("rank {}", static_cast<int>(peer));
  const std::scoped_lock lock(book().mutex);
  return book().knows(peer) ? fmt::format("rank {} of a connected job", book()[peer].rank)
                            : "a process of another job";
}

void hold_guests_among(std::span<const PeerId> members) noexcept { count_groups(members, 1); }
void release_guests_among(std::span<const PeerId> members) noexcept { count_groups(members, -1); }

void forget_unheld_guests() {
  const std::scoped_lock lock(book().mutex);
  for (std::uint32_t index = job_size; index < book().records.size(); ++index) {
    Record& record = book().records[index];
    if (record.rank < 0 || record.groups != 0) continue;
    record = {};
    process.engine->forget(PeerId{index});
  }
}

}  // namespace weft::mpi
