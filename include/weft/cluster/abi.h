// The other side of weft/cluster.hpp, which states every promise. The rules are those of weft/abi.h.
// Structures cross as weft/rpc/encoding.hpp lays them out.
#ifndef WEFT_CLUSTER_ABI_H
#define WEFT_CLUSTER_ABI_H

#include <weft/abi.h>

// NOLINTBEGIN(readability-identifier-naming): these are C's names.
#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

enum weft_member_event {
  WEFT_MEMBER_CONFIG = 1,   // A Config.
  WEFT_MEMBER_NODES = 2,    // A vector of Node.
  WEFT_MEMBER_CONTACT = 4,  // A Contact.
};

struct weft_member;

// `events` is the sum of those wanted. The callback returns zero to turn a configuration down.
int weft_member_join(const void* options, size_t length, unsigned events,
                     int (*callback)(void* state, unsigned event, const void* data, size_t length),
                     void* state, struct weft_member** member);
void weft_member_leave(struct weft_member* member);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
// NOLINTEND(readability-identifier-naming)

#endif
