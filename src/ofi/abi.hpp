#pragma once

#include <rdma/fi_atomic.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_rma.h>
#include <rdma/fi_tagged.h>
#include <rdma/fi_trigger.h>

#include <algorithm>
#include <cstring>

#include "base/bytes.hpp"
#include "base/error.hpp"

// libfabric's interface. The provider is built on the headers of 1.17 and calls nothing in the library, so
// that one file loads in any later version. What those added is spelled out here.
namespace weft::ofi {

inline constexpr std::uint32_t newest_api = FI_VERSION(2, 6);

namespace added {

inline constexpr std::uint32_t any_ip_format = 17;
inline constexpr int counts_bytes = 1;
inline constexpr int brain_float = 17;
inline constexpr int difference = 19;

enum Option : int {
  cuda_api_permitted = 10,
  shared_memory_permitted,
  max_message_size,
  max_tagged_size,
  max_rma_size,
  max_atomic_size,
  inject_message_size,
  inject_tagged_size,
  inject_rma_size,
  inject_atomic_size,
};

/// What follows `tclass` in fi_domain_attr.
struct DomainTail {
  static constexpr std::size_t offset = offsetof(fi_domain_attr, tclass) + 8;

  std::size_t max_ep_auth_key;  ///< Since 1.20.
  std::uint32_t max_group_id;   ///< Since 2.0.
  std::uint64_t max_cntr_value;
  std::uint64_t max_err_cntr_value;
};

/// Where fi_cq_err_entry has its source, since 1.20.
inline constexpr std::size_t error_source_offset = offsetof(fi_cq_err_entry, err_data_size) + 8;

}  // namespace added

/// What the provider reports, and holds its callers to.
namespace limits {

inline constexpr std::size_t inject_size = 4 * kib;
inline constexpr std::size_t message_size = SIZE_MAX / 2;
/// Small enough to go at once, so that a datagram does not wait for its receive.
inline constexpr std::size_t datagram_size = 64 * kib;
inline constexpr std::size_t usual_queue_size = 64 * kib;
inline constexpr std::size_t queue_size = 16 * mib;
inline constexpr std::size_t vector_parts = 8;
inline constexpr std::size_t contexts = 256;
inline constexpr std::size_t objects = mib;
inline constexpr std::size_t private_data = kib;

}  // namespace limits

/// As a positive number.
[[nodiscard]] constexpr int errno_of(Errc code) noexcept {
  constexpr std::pair<Errc, int> known[] = {
      {Errc::ok, 0},
      {Errc::truncated, FI_ETRUNC},
      {Errc::cancelled, FI_ECANCELED},
      {Errc::peer_failed, FI_ECONNRESET},
      {Errc::peer_closed, FI_ENOTCONN},
      {Errc::unreachable, FI_EHOSTUNREACH},
      {Errc::denied, FI_EACCES},
      {Errc::invalid, FI_EINVAL},
      {Errc::no_memory, FI_ENOMEM},
      {Errc::stale_key, FI_ENOKEY},
      {Errc::out_of_range, FI_EFAULT},
  };
  for (const auto& [ours, theirs] : known) {
    if (ours == code) return theirs;
  }
  return FI_EIO;
}

/// libfabric has only a number for it, so this says the cause on standard error. Returns that number,
/// negated.
int refuse(const Error& cause, int number = 0);

/// For a call that takes a buffer and its size, and gives back the size that it needs.
[[nodiscard]] inline int copy_out(Bytes value, void* buffer, std::size_t* size) noexcept {
  const std::size_t room = std::exchange(*size, value.size());
  copy_bytes(static_cast<std::byte*>(buffer), value.data(), std::min(room, value.size()));
  return room < value.size() ? -FI_ETOOSMALL : 0;
}

[[nodiscard]] inline Bytes bytes_at(const void* data, std::size_t size) noexcept {
  return {static_cast<const std::byte*>(data), size};
}

}  // namespace weft::ofi
