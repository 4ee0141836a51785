#pragma once

#include <weft/rpc/client.hpp>

#include "base/function_ref.hpp"
#include "cluster/protocol.hpp"

namespace weft::management {

/// Calls whichever daemon is the primary, and looks for it again when that changes. One thread at a time.
class Follower {
 public:
  /// `pause` sleeps until the given time, or returns false to end the search.
  using Pause = std::function<bool(Instant)>;

  [[nodiscard]] static Result<Follower> open(std::vector<std::string> servers, std::string key_file,
                                             Pause pause);

  /// It repeats the question until a primary answers it. The error is then `failed` for a refusal, and `busy`
  /// for a postponement.
  template <class Request, class Value>
  Result<Value> ask(Question<Request, Value> question, const Request& request, Instant deadline) {
    Value value{};
    const Result<> found =
        search(deadline, [&](Duration timeout) { return call(question, request, timeout, value); });
    return found ? Result<Value>(std::move(value)) : found.error();
  }

  /// It repeats the order only where that is sure to have had no effect.
  template <class Request>
  Result<std::uint64_t> order(Order<Request> what, const Request& request, Instant deadline) {
    std::uint64_t value = 0;
    const Result<> given =
        insist(deadline, [&](Duration timeout) { return call(what, request, timeout, value); });
    return given ? Result<std::uint64_t>(value) : given.error();
  }

  /// When the latest call started.
  [[nodiscard]] Instant last_call() const noexcept { return last_call_; }

 private:
  using Attempt = FunctionRef<Result<Ruling>(Duration timeout)>;

  Follower(rpc::Client client, std::vector<std::string> servers, Pause pause);

  template <class Request, class Value>
  Result<Ruling> call(Question<Request, Value> question, const Request& request, Duration timeout,
                      Value& value) {
    last_call_ = now();
    Result<Answer<Value>> answer = client_.call(target_, question, request, {.timeout = timeout});
    if (!answer) return answer.error();
    value = std::move(answer->value);
    return std::move(answer->ruling);
  }

  Result<> search(Instant deadline, Attempt attempt);
  Result<> insist(Instant deadline, Attempt attempt);

  rpc::Client client_;
  std::vector<std::string> servers_;
  Pause pause_;
  std::size_t turn_ = 0;  // Of the servers.
  std::string target_;    // That one, or where it has sent us.
  Instant last_call_;
};

}  // namespace weft::management
