#pragma once

#include "api/task.hpp"

/// It lives in its endpoint's pool, and is one of that endpoint's users.
struct weft_request {  // NOLINT(readability-identifier-naming): the ABI names it.
  weft_endpoint* endpoint;
  weft::api::Task task;

  // For weft_then().
  void (*callback)(void* state, int error, const weft_completion* completion);
  alignas(8) std::array<std::byte, WEFT_CALLBACK_STATE_SIZE> state;

  // For weft_queue_add().
  weft_queue* queue;
  std::uint64_t token;
  weft::Hook<weft_request> hook;
};
