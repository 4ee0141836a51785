// Operations, and the ways to learn that they are done.

#include "api/endpoint.hpp"
#include "base/reserve.hpp"

using weft::Errc;
using weft::api::Task;
using weft::exported::guarded;
using weft::fabric::Engine;
using weft::fabric::Entry;

namespace {

constexpr weft_completion blank{.size = sizeof(weft_completion), .peer = WEFT_ANY_PEER};

int report_missing_request() noexcept {
  return weft::exported::report(Errc::no_memory, "there was no memory left to start the operation");
}

void wait_for(const Task& task, Engine& engine, Entry& entry) {
  struct Done {
    bool operator()() const noexcept { return awaited.is_done(); }
    void explain(weft::fabric::Explanation& to) const { awaited.explain_wait(to); }
    const Task& awaited;
  };
  engine.wait(entry, Done{task});
}

// The request is recycled first, so that a callback that starts the next finds it in the pool.
void call_back(weft_request& request) {
  const auto callback = request.callback;
  alignas(8) auto state = request.state;
  weft_completion done = blank;
  int code = 0;
  weft_endpoint& endpoint = *request.endpoint;
  endpoint.leave([&](Entry& /*entry*/) {
    code = request.task.conclude(endpoint, &done);
    endpoint.requests.recycle(&request);
  });
  callback(state.data(), code, &done);
}

}  // namespace

int weft_run(weft_endpoint* endpoint, const weft_operation* operation, weft_completion* completion) {
  return guarded([&] {
    Entry entry = endpoint->engine().enter();
    Task task;
    task.post(*endpoint, *operation, Task::Manner::blocking);
    // A notice is waited for, so it leaves now. Plain puts and updates are better off with company.
    if (!task.is_done() || operation->kind == WEFT_PUT_AND_NOTIFY) wait_for(task, endpoint->engine(), entry);
    return task.conclude(*endpoint, completion);
  });
}

// Dissemination: after round k, a rank has heard from the 2^(k+1) - 1 before it, directly or not.
int weft_barrier(weft_endpoint* endpoint, weft_completion* completion) {
  return guarded([&] {
    const std::uint32_t rank = weft_rank(endpoint);
    const std::uint32_t size = weft_size(endpoint);
    Entry entry = endpoint->engine().enter();
    int code = 0;
    for (std::uint32_t distance = 1; distance < size && code == 0; distance *= 2) {
      for (const auto& [kind, peer] :
           {std::pair(WEFT_SEND, rank + distance), {WEFT_RECEIVE, rank + size - distance}}) {
        Task task;
        task.post(
            *endpoint,
            {.size = sizeof(weft_operation), .peer = peer % size, .kind = static_cast<std::uint8_t>(kind)},
            Task::Manner::blocking, weft::api::barriers);
        wait_for(task, endpoint->engine(), entry);
        if (code = task.conclude(*endpoint, completion); code != 0) break;
      }
    }
    return code;
  });
}

weft_request* weft_start(weft_endpoint* endpoint, const weft_operation* operation) {
  const Entry entry = endpoint->engine().enter();
  weft_request* request = nullptr;
  const int code = guarded([&] {
    weft::reserve::refuse_if_in_use();
    request = endpoint->requests.make();
    request->endpoint = endpoint;
    request->task.post(*endpoint, *operation, Task::Manner::started);
    ++endpoint->users;
    return 0;
  });
  return code == 0 ? request : nullptr;
}

int weft_is_done(weft_request* request) {
  if (request == nullptr) return 1;
  Engine& engine = request->endpoint->engine();
  Entry entry = engine.enter();
  if (request->task.is_done()) {
    engine.flush();
  } else if (!engine.progress(entry)) {
    engine.pause(entry);
  }
  return request->task.is_done() ? 1 : 0;
}

int weft_wait(weft_request* request, weft_completion* completion) {
  if (request == nullptr) return report_missing_request();
  Entry entry = request->endpoint->engine().enter();
  wait_for(request->task, request->endpoint->engine(), entry);
  return request->task.conclude(*request->endpoint, completion);
}

void weft_cancel(weft_request* request) {
  if (request == nullptr) return;
  const Entry entry = request->endpoint->engine().enter();
  request->task.cancel(request->endpoint->engine());
}

void weft_free(weft_request* request) {
  if (request == nullptr) return;
  weft_endpoint& endpoint = *request->endpoint;
  endpoint.leave([&](Entry& entry) {
    if (!request->task.is_done()) {
      request->task.cancel(endpoint.engine());
      wait_for(request->task, endpoint.engine(), entry);
    }
    endpoint.requests.recycle(request);
  });
}

void weft_then(weft_request* request, void (*callback)(void*, int, const weft_completion*),
               const void* state) {
  alignas(8) auto copy = weft::load<decltype(request->state)>(static_cast<const std::byte*>(state));
  if (request == nullptr) {
    callback(copy.data(), report_missing_request(), &blank);
    return;
  }
  request->callback = callback;
  request->state = copy;
  if (const Entry entry = request->endpoint->engine().enter(); request->endpoint->has_progress) {
    request->task.call_when_done(request->endpoint->engine(), call_back, *request);
    return;
  }
  call_back(*request);
}
