#pragma once

#include <array>
#include <string>
#include <vector>

#include "link/verbs/calls.hpp"

// Fake RDMA cards. Each keeps to a profile, refuses what exceeds it as the real card would, and aborts on
// what would crash a real provider or merely happens to work on a lax one.
//
// Processes share one fabric if FAKE_VERBS_FABRIC names the same file in each, or if they fork after using
// it.
namespace weft::fake {

struct Profile {
  std::string_view name;
  int max_sge;
  int max_sge_rd;
  int read_depth;
  int max_qp_wr;
  int max_cqe;
  int max_srq_wr;  ///< Zero if it has no shared receive queues.
  std::uint32_t max_inline;
  std::uint32_t max_message;
  ibv_mtu mtu;
  ibv_atomic_cap atomics;
  bool garbles_receive_opcodes = false;
  bool discards_completions_of_destroyed_pairs = false;
};

inline constexpr std::array profiles{
    Profile{"e810", 6, 6, 8, 1024, 4096, 0, 101, 1U << 31, IBV_MTU_1024, IBV_ATOMIC_NONE, true},
    Profile{"mlx5", 30, 30, 16, 1024, 4096, 1024, 828, 1U << 30, IBV_MTU_4096, IBV_ATOMIC_HCA, false, true},
    Profile{"iwarp", 6, 1, 4, 64, 1024, 512, 80, 1U << 31, IBV_MTU_4096, IBV_ATOMIC_NONE},
    Profile{"tiny", 1, 1, 1, 8, 64, 0, 0, 1U << 16, IBV_MTU_512, IBV_ATOMIC_GLOB},
};

/// What a test may change and read. It belongs to this process.
struct Controls {
  /// The cards that the process has, each as PROFILE_WIRE, where the wire is ib, roce or iwarp.
  std::vector<std::string> cards;
  std::string sysfs = "/nonexistent";  ///< With a folder for each card.
  bool ports_are_down = false;
  int first_lid = 1;
  std::array<std::uint16_t, 3> partitions{0xffff, 0, 0x8005};
  bool refuses_receives = false;    ///< On a pair's own queue.
  bool loses_writes = false;        ///< Each breaks its pair.
  int ports_in_use = 0;             ///< So many of the next iWARP listens and calls find their port taken.
  std::size_t room_for_pair = 0;    ///< Making one needs this much of `lockable` to be free.
  int routed_gid = 4;               ///< Of a RoCE card's entries, only this one gets through.
  std::uint32_t switch_mtu = 4096;  ///< Larger packets vanish. iWARP repeats them for ever, unless it is 0.
  std::size_t lockable = SIZE_MAX;  ///< Like `ulimit -l`.
  std::uint64_t failing_call = 0;   ///< By `calls`.
  std::uint64_t breaking_request = 0;  ///< By `requests`. Its pair goes into error.
  std::uint64_t requests_to_next_break = 0;
  bool breaks_after_effect = false;  ///< Only the acknowledgement is lost.

  std::uint64_t calls = 0;     ///< Of those that set things up and can fail.
  std::uint64_t requests = 0;  ///< That have been carried out, or tried.
  std::size_t locked = 0;
  long objects = 0;
  ibv_qp_attr last_connected{};
  std::uint8_t last_type_of_service = 0;
};

[[nodiscard]] Controls& controls();
[[nodiscard]] const link::verbs::Calls& calls();
/// NAME=VALUE, for another process that is to share this one's fabric.
[[nodiscard]] std::string fabric_variable();

/// The cards for two profiles on a wire that both can use: iWARP or InfiniBand where they fit, or else RoCE.
[[nodiscard]] std::array<std::string, 2> cards_for(std::string_view one, std::string_view other);

}  // namespace weft::fake
