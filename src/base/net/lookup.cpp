#include "base/net/lookup.hpp"

#include <sys/eventfd.h>

#include <atomic>

#include "base/thread.hpp"

namespace weft::net {

struct Lookup::Question {
  std::string host;
  std::uint16_t port;
  Fd event;
  Answer answer;
  std::atomic<bool> is_answered;
};

Lookup::~Lookup() {
  if (question_) poller_.forget(question_->event.get());
}

Result<> Lookup::start(const std::string& host, std::uint16_t port) {
  Fd event(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
  if (!event) return fail_errno("eventfd");
  question_ = std::make_shared<Question>();
  question_->host = host;
  question_->port = port;
  question_->event = std::move(event);
  if (Result<> watched = poller_.watch(question_->event.get(), *this); !watched) return watched;

  using Share = std::shared_ptr<Question>;
  const auto ask = [](void* argument) -> void* {
    const std::unique_ptr<Share> share(static_cast<Share*>(argument));
    Question& question = **share;
    question.answer = resolve(question.host, question.port);
    question.is_answered.store(true, std::memory_order_release);  // Pairs with on_ready().
    ::eventfd_write(question.event.get(), 1);
    return nullptr;
  };
  auto share = std::make_unique<Share>(question_);
  return start_quiet_thread("weft-lookup", ask, share.get()).map([&](pthread_t thread) {
    std::ignore = share.release();
    ::pthread_detach(thread);
  });
}

void Lookup::on_ready(int fd) {
  if (!question_->is_answered.load(std::memory_order_acquire)) return;
  poller_.forget(fd);
  std::exchange(on_answer_, nullptr)(std::move(std::exchange(question_, nullptr)->answer));
}

}  // namespace weft::net
