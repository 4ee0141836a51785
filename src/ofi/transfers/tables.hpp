#pragma once

#include "ofi/domain.hpp"

// The calls that move data, which every kind of endpoint shares.
namespace weft::ofi {

extern fi_ops_msg message_table;
extern fi_ops_tagged tagged_table;
extern fi_ops_rma rma_table;
extern fi_ops_atomic atomic_table;

int query_atomic(Domain& domain, fi_datatype type, fi_op op, fi_atomic_attr* attributes, std::uint64_t flags);

/// What a call that takes flags may be given.
inline constexpr std::uint64_t transmit_flags = FI_COMPLETION | FI_MORE | FI_INJECT | FI_INJECT_COMPLETE |
                                                FI_TRANSMIT_COMPLETE | FI_DELIVERY_COMPLETE |
                                                FI_MATCH_COMPLETE | FI_REMOTE_CQ_DATA | FI_FENCE | FI_TRIGGER;
inline constexpr std::uint64_t receive_flags =
    FI_COMPLETION | FI_MORE | FI_MULTI_RECV | FI_TRIGGER | FI_PEEK | FI_CLAIM | FI_DISCARD;
/// Programs repeat these among the flags, where they mean nothing.
inline constexpr std::uint64_t idle_flags =
    FI_MSG | FI_TAGGED | FI_RMA | FI_ATOMIC | FI_SEND | FI_RECV | FI_READ | FI_WRITE;

[[nodiscard]] constexpr bool are_among(std::uint64_t flags, std::uint64_t allowed) noexcept {
  return (flags & ~(allowed | idle_flags)) == 0;
}

}  // namespace weft::ofi
