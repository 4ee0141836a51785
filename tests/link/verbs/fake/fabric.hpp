#pragma once

#include <pthread.h>

#include <deque>

#include "base/fd.hpp"
#include "base/wire.hpp"
#include "link/verbs/fake/cards.hpp"

// The inside of the fake. What another process must reach lies in shared tables, under one lock.
namespace weft::fake {

enum class Wire : std::uint8_t { ib, roce, iwarp };

/// Names the socket on which a channel's owner is woken.
using BellName = std::uint64_t;

struct Region {
  bool is_used;
  std::uint32_t key;
  pid_t process;
  const void* domain;
  std::uint64_t address;
  std::uint64_t size;
  int access;
};

struct CompletionQueue {
  struct Entry {
    ibv_wc completion;
    std::uint64_t frees;  ///< Polling it frees the send queue up to this request.
  };
  bool is_used;
  bool is_armed;
  bool has_event;
  BellName bell;
  std::uint32_t capacity, head, tail;
  std::array<Entry, 4096> entries;
};

struct ReceiveQueue {
  struct Entry {
    std::uint64_t id;
    ibv_sge buffer;
  };
  bool is_used;
  std::uint32_t capacity, head, tail;
  std::array<Entry, 1024> entries;
};

struct Pair {
  bool is_used;
  pid_t process;
  const void* domain;
  int card;
  bool shares_receives;
  bool must_hear_first;
  bool has_routed_gid;
  int completions, receives;  ///< Indexes in the tables.
  ibv_qp_attr attributes;     ///< All that it has been given so far.
  std::uint64_t retired;
};

/// Of the connection manager.
struct Id {
  bool is_used;
  bool is_listening;
  BellName bell;
  rdma_cm_id* local;  ///< Null for a call that has not been picked up yet.
  int peer;           ///< Negative if none.
  rdma_conn_param wanted;
  std::array<std::byte, 56> greeting;
  std::uint32_t head, tail;
  std::array<rdma_cm_event_type, 8> events;
};

struct Tables {
  pthread_mutex_t mutex;
  std::uint32_t keys_made;
  int ids_ever_used;
  std::array<Region, 4096> regions;
  std::array<Pair, 1024> pairs;
  std::array<Id, 1024> ids;
  std::array<CompletionQueue, 256> completion_queues;
  std::array<ReceiveQueue, 1024> receive_queues;
};

[[nodiscard]] Tables& tables();

class Lock {
 public:
  Lock();
  Lock(const Lock&) = delete;
  Lock& operator=(const Lock&) = delete;
  ~Lock();
};

/// Aborts unless the rule is kept.
void require(bool is_kept, const char* rule);
/// Counts a call, and says whether it is the one to fail, with errno set.
[[nodiscard]] bool call_fails();

template <class Table>
int take_entry(Table& table) {
  int index = 0;
  while (table.at(index).is_used) ++index;
  table[index].is_used = true;
  return index;
}

class Bell {
 public:
  Bell();
  static void ring(BellName name);
  void silence() const;
  [[nodiscard]] int fd() const { return socket_.get(); }

  const BellName name;

 private:
  Fd socket_;
};

/// Counts what the process has not given back.
struct Counted {
  Counted() { ++controls().objects; }
  Counted(const Counted&) = delete;
  Counted& operator=(const Counted&) = delete;
  ~Counted() { --controls().objects; }
};

[[nodiscard]] inline Wire wire_of(int card) { return static_cast<Wire>(card % 3); }
[[nodiscard]] inline const Profile& profile_of(int card) { return profiles.at(card / 3); }
[[nodiscard]] ibv_gid gid_of(int card, int index);

struct Context : ibv_context, Counted {
  int card;
  ibv_device own_device;
  Fd never_readable;
  int dependants = 0;
};
struct Domain : ibv_pd, Counted {
  int dependants = 0;
};
struct LocalCompletions : ibv_cq, Counted {
  int index;
  std::vector<struct LocalPair*> pairs;
};
struct LocalReceives : ibv_srq, Counted {
  int index;
  int pairs = 0;
};

struct LocalPair : ibv_qp, Counted {
  struct Request {
    ibv_send_wr work;
    ibv_sge buffer;
    Blob copy;  ///< Of inline data, or of a write that has completed but not arrived.
    std::uint64_t serial;
  };
  [[nodiscard]] Pair& shared() const { return tables().pairs[qp_num]; }

  ibv_qp_cap limits;
  std::uint64_t posted = 0;
  std::deque<Request> waiting;    ///< Reads, writes and atomics take until the next poll, or the next send.
  std::vector<Request> unplaced;  ///< iWARP writes.
};

// The lock must be held for these.
void fail_pair(int number);
void carry_out_waiting(LocalPair& pair);
void tell_manager_of_failure(int number);

[[nodiscard]] ibv_context_ops data_path();
[[nodiscard]] link::verbs::Calls::Manager manager_calls();

}  // namespace weft::fake
