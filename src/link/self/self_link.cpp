#include "link/self/self_link.hpp"

#include <algorithm>
#include <optional>

namespace weft::link {
namespace {

constexpr std::size_t queue_size = 64 * kib;
using FrameSize = std::uint32_t;

class SelfConnection final : public Connection {
 public:
  using Connection::Connection;

  void open(Receiver* receiver) noexcept { receiver_ = receiver; }

  std::byte* reserve(std::size_t size) noexcept override {
    if (end_ + sizeof(FrameSize) + size > queue_size) return nullptr;
    store(&queue_[end_], static_cast<FrameSize>(size));
    return &queue_[end_ + sizeof(FrameSize)];
  }
  void commit(Delivery /*delivery*/) noexcept override {
    end_ += sizeof(FrameSize) + load<FrameSize>(&queue_[end_]);
  }

  // These addresses never left the process, so they can be trusted.
  bool copy_from(std::uint64_t address, MutableBytes to) noexcept override {
    std::memmove(to.data(), std::bit_cast<const void*>(address), to.size());
    return true;
  }
  bool copy_to(std::uint64_t address, Bytes from) noexcept override {
    std::memmove(std::bit_cast<void*>(address), from.data(), from.size());
    return true;
  }

  void close() noexcept override { closing_ = true; }
  void drop() noexcept override { receiver_ = nullptr; }

  bool deliver() {
    if (receiver_ == nullptr || (end_ == 0 && !closing_)) return false;
    for (std::size_t next = 0; next < end_ && receiver_ != nullptr;) {
      const Bytes frame(&queue_[next + sizeof(FrameSize)], load<FrameSize>(&queue_[next]));
      next += sizeof(FrameSize) + frame.size();
      receiver_->on_frame(frame);
    }
    end_ = 0;
    if (closing_ && receiver_ != nullptr) {
      std::exchange(receiver_, nullptr)->on_end({Errc::peer_closed, "the connection was closed"});
    }
    return true;
  }

 private:
  Receiver* receiver_ = nullptr;
  std::unique_ptr<std::byte[]> queue_ = std::make_unique_for_overwrite<std::byte[]>(queue_size);
  std::size_t end_ = 0;
  bool closing_ = false;
};

class SelfLink final : public Link {
 public:
  explicit SelfLink(const Context& context) : context_(context) { set_unused(true); }

  [[nodiscard]] std::string_view name() const noexcept override { return "self"; }
  [[nodiscard]] Capabilities capabilities() const noexcept override {
    // Programs do send to themselves before they receive, so the eager limit is generous.
    return {.max_frame = 16 * kib,
            .eager_limit = mib,
            .eager_credit = context_.eager_credit,
            .direct_copy = true};
  }
  [[nodiscard]] Blob address() const override { return WireWriter().put(context_.self).take(); }
  [[nodiscard]] bool may_reach(Bytes address) const override {
    return WireReader(address).get<EngineId>() == context_.self;
  }

  Result<> dial(EngineId remote, Bytes /*address*/) override {
    if (remote != context_.self) return fail(Errc::unreachable, "another engine has the peer's address");
    dialled_ = true;
    set_unused(false);
    return {};
  }

  bool poll() override {
    if (dialled_) [[unlikely]] {
      dialled_ = false;
      SelfConnection& connection = connection_.emplace(capabilities());
      connection.open(context_.owner.on_connection(context_.self, connection, true));
      return true;
    }
    return connection_ && connection_->deliver();
  }

 private:
  bool dialled_ = false;
  std::optional<SelfConnection> connection_;
  Context context_;
};

}  // namespace

std::unique_ptr<Link> make_self_link(const Context& context) { return std::make_unique<SelfLink>(context); }

}  // namespace weft::link
