// The other side of weft/rpc.hpp, which states every promise. The rules are those of weft/abi.h.
// Times are nanoseconds.
#ifndef WEFT_RPC_ABI_H
#define WEFT_RPC_ABI_H

#include <weft/abi.h>

// NOLINTBEGIN(readability-identifier-naming): these are C's names.
#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

struct weft_rpc_server;
struct weft_rpc_incoming;
struct weft_rpc_client;
struct weft_rpc_pending;

struct weft_rpc_options {
  uint32_t size;
  uint32_t threads;
  uint32_t queue_limit;
  uint32_t spins;
  uint64_t largest_message;
  int64_t liveness;
  const char* key_file;
};

struct weft_rpc_counts {
  uint64_t size;
  uint64_t clients;
  uint64_t calls;
  uint64_t refusals;
  uint64_t probes;
};

// Only `source` and `sink` are used after weft_rpc_call() has returned.
struct weft_rpc_request {
  uint64_t size;
  const char* server;
  uint64_t server_length;
  const char* method;
  uint64_t method_length;
  const void* body;
  uint64_t body_length;
  int64_t timeout;
  const void* source;
  uint64_t source_length;
  void* sink;
  uint64_t sink_length;
};

int weft_rpc_listen(const char* address, const struct weft_rpc_options* options,
                    struct weft_rpc_server** server);
// `release(state)` is called when the handler is no longer needed, also after an error.
int weft_rpc_serve(struct weft_rpc_server* server, const char* method, size_t length,
                   void (*handler)(void* state, struct weft_rpc_incoming* call, const void* body,
                                   size_t length),
                   void (*release)(void* state), void* state);
int weft_rpc_start(struct weft_rpc_server* server);
void weft_rpc_stop(struct weft_rpc_server* server, int64_t grace);
void weft_rpc_close_server(struct weft_rpc_server* server);
const char* weft_rpc_address(const struct weft_rpc_server* server);
void weft_rpc_count(struct weft_rpc_server* server, const char* link, struct weft_rpc_counts* counts);

uint64_t weft_rpc_source_size(const struct weft_rpc_incoming* call);
uint64_t weft_rpc_sink_size(const struct weft_rpc_incoming* call);
int weft_rpc_read(struct weft_rpc_incoming* call, uint64_t offset, void* into, size_t length);
int weft_rpc_write(struct weft_rpc_incoming* call, uint64_t offset, const void* from, size_t length);
// Zero once the call is abandoned.
int64_t weft_rpc_time_left(const struct weft_rpc_incoming* call);
// Once for each call, which it ends. With an error, which is WEFT_FAILED or WEFT_INVALID, the body is its
// text.
void weft_rpc_reply(struct weft_rpc_incoming* call, int error, const void* body, size_t length);

int weft_rpc_open(const struct weft_rpc_options* options, struct weft_rpc_client** client);
void weft_rpc_close_client(struct weft_rpc_client* client);
// Not null-ended.
const char* weft_rpc_link_to(struct weft_rpc_client* client, const char* server, size_t* length);

// Null if there is no memory. The functions below take that for a call that has failed so.
struct weft_rpc_pending* weft_rpc_call(struct weft_rpc_client* client,
                                       const struct weft_rpc_request* request);
int weft_rpc_is_done(struct weft_rpc_pending* call);
// The body lives as long as the call.
int weft_rpc_wait(struct weft_rpc_pending* call, const void** body, size_t* length);
// Returns zero, and does nothing, if the call is done. At most once for each call.
int weft_rpc_notify(struct weft_rpc_pending* call, void (*callback)(void* state), void* state);
void weft_rpc_cancel(struct weft_rpc_pending* call);
void weft_rpc_free(struct weft_rpc_pending* call);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
// NOLINTEND(readability-identifier-naming)

#endif
