// What libweft.so.1 exports. Programs use weft/weft.hpp, which states every promise; this is its other side.
//
// Numbers never change, and a structure only grows at its end. One that starts with `size` is filled with
// zeros and then its own size, so that the library knows which fields its caller has heard of.
// A function that returns int returns zero, or an error whose text weft_last_error() then has.
#ifndef WEFT_ABI_H
#define WEFT_ABI_H

#include <stddef.h>
#include <stdint.h>

// NOLINTBEGIN(readability-identifier-naming): these are C's names.
#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

enum weft_error {
  WEFT_TRUNCATED = 1,
  WEFT_CANCELLED = 2,
  WEFT_PEER_FAILED = 3,
  WEFT_PEER_CLOSED = 4,
  WEFT_UNREACHABLE = 5,
  WEFT_DENIED = 6,
  WEFT_INVALID = 7,
  WEFT_NO_MEMORY = 8,
  WEFT_SYSTEM = 9,
  WEFT_STALE_KEY = 10,
  WEFT_OUT_OF_RANGE = 11,
  WEFT_TIMED_OUT = 12,
  WEFT_ABANDONED = 13,
  WEFT_BUSY = 14,
  WEFT_UNKNOWN_METHOD = 15,
  WEFT_TOO_LARGE = 16,
  WEFT_FAILED = 17,
};

enum weft_kind {
  WEFT_SEND = 1,
  WEFT_RECEIVE = 2,
  WEFT_PUT = 3,
  WEFT_PUT_AND_NOTIFY = 4,
  WEFT_RECEIVE_NOTICE = 5,
  WEFT_GET = 6,
  WEFT_UPDATE = 7,  // It fetches if there is a `result`.
  WEFT_COMPARE_SWAP = 8,
  WEFT_FLUSH = 9,
};

enum weft_op { WEFT_ADD, WEFT_AND, WEFT_OR, WEFT_XOR, WEFT_MIN, WEFT_MAX, WEFT_SWAP };

#define WEFT_ANY_PEER UINT32_MAX
#define WEFT_ANY_TAG UINT64_MAX
#define WEFT_CALLBACK_STATE_SIZE 32

struct weft_endpoint;
struct weft_request;
struct weft_queue;

struct weft_key {
  uint64_t words[4];
};

struct weft_operation {
  uint32_t size;
  uint32_t peer;
  uint8_t kind;
  uint8_t op;
  uint8_t is_signed;
  uint8_t unused[5];
  uint64_t tag;
  const void* source;
  void* result;
  uint64_t length;
  const struct weft_key* key;  // Read during the call only.
  uint64_t offset;
  uint64_t operand;
  uint64_t expected;
};

// After an error it still has the peer, and after WEFT_TRUNCATED everything.
struct weft_completion {
  uint32_t size;
  uint32_t peer;
  uint64_t tag;
  uint64_t length;
};

// The calling thread's, until its next call.
const char* weft_last_error(void);

int weft_join(struct weft_endpoint** endpoint);
// With a null address it only connects.
int weft_listen(const char* address, struct weft_endpoint** endpoint);
void weft_close(struct weft_endpoint* endpoint);

uint32_t weft_rank(const struct weft_endpoint* endpoint);
uint32_t weft_size(const struct weft_endpoint* endpoint);
const char* weft_address(const struct weft_endpoint* endpoint);
// Not null-ended.
const char* weft_link_to(struct weft_endpoint* endpoint, uint32_t peer, size_t* length);

int weft_connect(struct weft_endpoint* endpoint, const char* address, uint32_t* peer);
int weft_forget(struct weft_endpoint* endpoint, uint32_t peer);
int weft_barrier(struct weft_endpoint* endpoint, struct weft_completion* completion);
int weft_fence(struct weft_endpoint* endpoint, uint32_t peer);

// Each region is withdrawn once, if need be after weft_close().
int weft_expose(struct weft_endpoint* endpoint, const void* memory, size_t length, int is_writable,
                struct weft_key* key);
void weft_withdraw(struct weft_endpoint* endpoint, const struct weft_key* key);

int weft_run(struct weft_endpoint* endpoint, const struct weft_operation* operation,
             struct weft_completion* completion);
// Null if there is no memory. The functions below take that for a request that has failed so.
struct weft_request* weft_start(struct weft_endpoint* endpoint, const struct weft_operation* operation);

int weft_is_done(struct weft_request* request);
int weft_wait(struct weft_request* request, struct weft_completion* completion);
void weft_cancel(struct weft_request* request);
// A request ends with one of weft_free(), weft_then() and weft_queue_add().
void weft_free(struct weft_request* request);
// The callback gets a copy of the WEFT_CALLBACK_STATE_SIZE bytes at `state`, aligned to 8.
void weft_then(struct weft_request* request,
               void (*callback)(void* state, int error, const struct weft_completion* completion),
               const void* state);

int weft_queue_open(struct weft_endpoint* endpoint, struct weft_queue** queue);
void weft_queue_close(struct weft_queue* queue);
int weft_queue_descriptor(const struct weft_queue* queue);
int weft_queue_add(struct weft_queue* queue, struct weft_request* request, uint64_t token);
// Returns -1 if no request is done, and otherwise what weft_wait() would.
int weft_queue_poll(struct weft_queue* queue, uint64_t* token, struct weft_completion* completion);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
// NOLINTEND(readability-identifier-naming)

#endif
