// Completions behind a descriptor, for programs with an event loop.

#include <sys/epoll.h>
#include <sys/eventfd.h>

#include "api/endpoint.hpp"

using weft::Errc;
using weft::exported::report;
using weft::fabric::Engine;
using weft::fabric::Entry;

/// Its descriptor also holds the engine's, so that traffic wakes the program itself, with no detour through
/// the helper thread. What may change needs the engine held.
struct weft_queue {  // NOLINT(readability-identifier-naming): the ABI names it.
  using Requests = weft::List<weft_request, &weft_request::hook>;

  void ring() noexcept {
    if (!std::exchange(is_ringing, true)) ::eventfd_write(bell.get(), 1);
  }
  void hush() noexcept {
    eventfd_t rings = 0;
    if (std::exchange(is_ringing, false)) ::eventfd_read(bell.get(), &rings);
  }

  weft_endpoint& endpoint;
  weft::Fd bell{::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
  weft::Fd descriptor{::epoll_create1(EPOLL_CLOEXEC)};
  bool is_ringing = false;
  bool watches_engine = true;
  Requests pending;
  Requests done;
};

namespace {

bool watch(const weft_queue& queue, int fd) noexcept {
  epoll_event event{.events = EPOLLIN};
  return ::epoll_ctl(queue.descriptor.get(), EPOLL_CTL_ADD, fd, &event) == 0;
}

void finish(weft_request& request) noexcept {
  weft_queue& queue = *request.queue;
  queue.pending.erase(request);
  queue.done.push_back(request);
  queue.ring();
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
      queue.ring();  // There may be more to do, which no traffic would announce.
      return;
    }
  } else if (std::exchange(queue.watches_engine, false)) {
    ::epoll_ctl(queue.descriptor.get(), EPOLL_CTL_DEL, engine.descriptor(), nullptr);
  }
  if (queue.done.empty()) queue.hush();
}

}  // namespace

int weft_queue_open(weft_endpoint* endpoint, weft_queue** queue) {
  return weft::exported::guarded([&] {
    std::unique_ptr<weft_queue> made(new weft_queue{*endpoint});
    if (!made->bell || !made->descriptor || !watch(*made, made->bell.get()) ||
        !watch(*made, endpoint->engine().descriptor())) {
      return report(weft::fail_errno("making a queue").value());
    }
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

int weft_queue_descriptor(const weft_queue* queue) { return queue->descriptor.get(); }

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
