#include "bootstrap/launched_job.hpp"

#include <fmt/core.h>
#include <stdio_ext.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <mutex>

#include "base/log.hpp"
#include "base/proxy_call.hpp"
#include "base/shared_memory.hpp"
#include "base/unix_socket.hpp"
#include "bootstrap/call_page.hpp"
#include "bootstrap/channel.hpp"
#include "bootstrap/inspection/picture.hpp"
#include "bootstrap/lines/message.hpp"
#include "bootstrap/messages.hpp"

namespace weft::bootstrap {
namespace {

Error about_launcher(const Error& error) {
  return {error.code, "cannot talk to the job's launcher: " + error.message};
}

/// The page is never unmapped, since calls may be tracked until the process ends. Null if there is none.
CallPage* map_for_good(const Fd& memory) {
  auto mapping = Mapping::of(memory);
  if (!mapping || mapping->size() < sizeof(CallPage)) return nullptr;
  auto* page = mapping->at<CallPage>(0);
  alignas(Mapping) std::array<std::byte, sizeof(Mapping)> never_destroyed;
  new (never_destroyed.data()) Mapping(std::move(*mapping));
  return page;
}

/// Behind the launcher's pipe the C library would hold output back, and lose it when the job is ended.
void buffer_output_by_line() noexcept {
  struct stat status{};
  const bool unbuffered = ::__fbufsize(stdout) == 1;
  if (unbuffered || ::fstat(STDOUT_FILENO, &status) != 0 || !S_ISFIFO(status.st_mode)) return;
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  std::fflush(stdout);
}

class LaunchedJob final : public Job, Watcher {
 public:
  LaunchedJob(Channel channel, const Place& place, CallPage* page) noexcept
      : channel_(std::move(channel)), place_(place), page_(page) {}

  [[nodiscard]] const Place& place() const noexcept override { return place_; }

  Result<std::vector<Blob>> exchange(Bytes ours) override {
    send(Kind::contribution, ours);
    Result<Frame> reply = channel_.wait_for_frame();
    while (reply && reply->kind == Kind::question) reply = channel_.wait_for_frame();  // Of an earlier table.
    return reply
        .and_then([&](const Frame& frame) -> Result<std::vector<Blob>> {
          if (frame.kind != Kind::table) return fail(Errc::bad_frame, "it answered out of turn");
          return decode_table(frame.body, place_.size);
        })
        .map_error(about_launcher);
  }

  void answer_with(const Painter& painter) override { painter_ = painter; }

  Result<> watch_deaths(Poller& poller, const std::function<void(int rank)>& on_death) override {
    poller_ = &poller;
    on_death_ = on_death;
    return poller.watch(channel_.fd(), *this);
  }

  std::atomic<std::uint32_t>& track_calls(std::string_view names) override {
    static std::atomic<std::uint32_t> unread;
    if (page_ == nullptr) return unread;
    page_->set_names(names);
    return page_->current;
  }

  void give_up_on(int rank) noexcept override { send(Kind::lost_touch, bytes_of<std::int32_t>(rank)); }

  void begin_leaving() noexcept override {
    if (place_.survives && ::getpid() == process_) send(Kind::leaving, {});
  }

  void leave() noexcept override {
    // A forked child that runs the rank's exit handlers does not speak for the rank.
    if (::getpid() == process_) send(Kind::leave, {});
  }

  [[noreturn]] void end_job(const Abort& cause) noexcept override {
    flush_streams_for_exit();
    send(Kind::abort, encode_abort(cause));
    if (channel_.trouble()) Log().error(fmt::format("rank {} {}", place_.rank, cause.what));
    ::_exit(exit_status(cause.status));
  }

 private:
  void on_ready(int fd) override {
    Result<std::optional<Frame>> received;
    use_channel([&] { received = channel_.receive(); });
    if (!received) return poller_->forget(fd);  // The launcher's own end ends us by other means.
    const std::optional<Frame>& frame = *received;
    if (Question question;
        frame && frame->kind == Kind::question && painter_ && unpack(frame->body, question))
      send(Kind::answer, pack(question.serial, Portraits{painter_(question.depth)}));
    if (!frame || frame->kind != Kind::death) return;
    const auto rank = WireReader(frame->body).get_or<std::int32_t>(-1);
    if (rank >= 0 && rank < place_.size && rank != place_.rank) on_death_(rank);
  }

  void send(Kind kind, Bytes body) {
    use_channel([&] { channel_.send_and_wait(kind, body); });
  }

  // Trouble in either direction ends both, and the launcher cannot know why.
  void use_channel(const auto& action) {
    const std::scoped_lock hold(channel_mutex_);
    const bool was_well = !channel_.trouble();
    action();
    if (const std::optional<Error>& trouble = channel_.trouble(); trouble && was_well)
      Log{.rank = place_.rank}.warning(about_launcher(*trouble).message);
  }

  Channel channel_;
  std::mutex channel_mutex_;
  Place place_;
  CallPage* page_;
  Poller* poller_ = nullptr;
  std::function<void(int rank)> on_death_;
  Painter painter_;
  pid_t process_ = ::getpid();
};

// The launcher's socket is in its own network namespace, where the proxy is too.
Result<Fd> connect_through(std::string_view proxy, std::string_view name) {
  return ProxyCall::start(std::string(proxy), ProxyErrand::launcher, WireWriter().put_text(name).bytes())
      .map_error([](Error why) { return Error{Errc::system, std::move(why.message)}; })
      .and_then([](const ProxyCall& call) { return call.hear_descriptor(); });
}

Result<Fd> connect_patiently(std::string_view name, std::string_view proxy) {
  for (;;) {
    auto socket = connect_unix(name);
    if (!socket && socket.error().code == Errc::unreachable && !proxy.empty())
      socket = connect_through(proxy, name);
    if (socket || socket.error().code != Errc::try_again) return socket;
    ::usleep(1000);
  }
}

Result<std::unique_ptr<Job>> introduce(Fd socket, int rank) {
  const auto launcher = same_user_peer(socket.get());
  if (!launcher) return Failure(launcher.error());
  Channel channel(std::move(socket));
  channel.send_and_wait(Kind::hello, encode_hello(rank));

  const auto answer = channel.wait_for_frame();
  if (!answer) return Failure(answer.error());
  if (answer->kind == Kind::bystander) return nullptr;
  if (answer->kind == Kind::refusal) return fail(Errc::denied, WireReader(answer->body).get_text());
  if (answer->kind != Kind::welcome) return fail(Errc::bad_frame, "it answered out of turn");
  const auto place = decode_place(answer->body);
  if (!place) return Failure(place.error());

  // Under Yama, this lets the launcher's descendants, our peers, copy to and from our memory.
  if (*launcher > 0) ::prctl(PR_SET_PTRACER, *launcher, 0, 0, 0);
  buffer_output_by_line();
  return std::make_unique<LaunchedJob>(std::move(channel), *place, map_for_good(answer->passenger));
}

}  // namespace

void flush_streams_for_exit() noexcept {
  // This is what exit() does. fflush(nullptr) would wait for a thread that is reading stdin.
  ::fcloseall();
}

Result<std::unique_ptr<Job>> join_launcher(std::string_view name, int rank, std::string_view proxy) {
  auto socket = connect_patiently(name, proxy);
  if (!socket && socket.error().code == Errc::unreachable) {
    return fail(Errc::unreachable,
                fmt::format("the launcher of WEFT_JOB={} has ended, or is in another network namespace "
                            "and WEFT_PROXY names no proxy there. Unset WEFT_JOB to run this process alone",
                            name));
  }
  if (!socket) return Failure(about_launcher(socket.error()));
  return introduce(std::move(*socket), rank).map_error(about_launcher);
}

}  // namespace weft::bootstrap
