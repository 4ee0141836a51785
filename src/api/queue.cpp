// Completions behind a descriptor, for programs with an event loop.

#include "api/endpoint.hpp"

#include "base/beacon.hpp"

using weft::Errc;
using weft::exported::report;
using weft::fabric::Engine;
using weft::fabric::Entry;

/// Its descriptor also holds the engine's, so that traffic wakes the program itself, with no detour through
/// the helper thread. What may change needs the engine held.
struct weft_queue {  // NOLINT(readability-identifier-naming): the ABI names it.
  using Requests = weft::List<weft_request, &weft_request::hook>;

  weft_endpoint& endpoint;
  weft::Beacon beacon;
  bool watches_engine = true;
  Requests pending;
  Requests done;
};

namespace {

void finish(weft_request& request) noexcept {
  weft_queue& queue = *request.queue;
  queue.pending.erase(request);
  queue.done.push_back(request);
  queue.beacon.raise();
  queue.endpoint.engine().announce();
}

// The queue is a user too, so this one is not the last.
void discard(weft_request& request) noexcept {
  --request.endpoint->users;
  request.endpoint->requests.recycle(&request);
}

void look_for_more(weft_queue& queue, Entry& entry) {
  Engine& engine = queue.endpoint.engine();
  if (queue.endpoint.has_progress) {
    engine.progress(entry);
    if (!queue.done.empty()) return;
    engine.arm();
    if (engine.progress_fully(entry)) {
      queue.beacon.raise();  // There may be more to do, which no traffic would announce.
      return;
    }
  } else if (std::exchange(queue.watches_engine, false)) {
    queue.beacon.stop_following(engine.descriptor());
  }
  if (queue.done.empty()) queue.beacon.lower();
}

}  // namespace

int weft_queue_open(weft_endpoint* endpoint, weft_queue** queue) {
  return weft::exported::guarded([&] {
    weft::Result<weft::Beacon> beacon = weft::Beacon::open();
    if (!beacon) return report(beacon.error());
    if (!beacon->follow(endpoint->engine().descriptor()))
      return report(weft::fail_errno("making a queue").value());
    std::unique_ptr<weft_queue> made(new weft_queue{*endpoint, std::move(*beacon)});
    const Entry entry = endpoint->engine().enter();
    ++endpoint->users;
    *queue = made.release();
    return 0;
  });
}

void weft_queue_close(weft_queue* queue) {
  const std::unique_ptr<weft_queue> owned(queue);
  queue->endpoint.leave([&](Entry& entry) {
    Engine& engine = queue->endpoint.engine();
    for (auto* request = queue->pending.front(); request != nullptr;
         request = weft_queue::Requests::after(*request))
      request->task.cancel(engine);
    engine.wait(entry, [&] { return queue->pending.empty(); });
    while (weft_request* request = queue->done.pop_front()) discard(*request);
  });
}

int weft_queue_descriptor(const weft_queue* queue) { return queue->beacon.fd(); }

int weft_queue_add(weft_queue* queue, weft_request* request, uint64_t token) {
  if (request == nullptr) return weft_wait(request, nullptr);
  if (request->endpoint != &queue->endpoint) {
    weft_free(request);
    return report(Errc::invalid, "the request and the queue are of different endpoints");
  }
  Engine& engine = queue->endpoint.engine();
  const Entry entry = engine.enter();
  request->queue = queue;
  request->token = token;
  queue->pending.push_back(*request);
  if (request->task.is_done()) {
    finish(*request);
    return 0;
  }
  const auto enter_and_finish = [](weft_request& done) {
    const Entry again = done.endpoint->engine().enter();
    finish(done);
  };
  request->task.call_when_done(engine, enter_and_finish, *request);
  return 0;
}

int weft_queue_poll(weft_queue* queue, uint64_t* token, weft_completion* completion) {
  Entry entry = queue->endpoint.engine().enter();
  if (queue->done.empty()) look_for_more(*queue, entry);
  weft_request* request = queue->done.pop_front();
  if (request == nullptr) return -1;
  *token = request->token;
  const int code = request->task.conclude(queue->endpoint, completion);
  discard(*request);
  return code;
}
