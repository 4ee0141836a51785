#include "ofi/queues/completion_queue.hpp"

namespace weft::ofi {
namespace {

fi_ops_cq completion_table{sizeof(fi_ops_cq),
                           Via<&CompletionQueue::read>::call,
                           Via<&CompletionQueue::read_from>::call,
                           Via<&CompletionQueue::read_error>::call,
                           Via<&CompletionQueue::await>::call,
                           Via<&CompletionQueue::await_from>::call,
                           Via<&CompletionQueue::signal>::call,
                           explain};

// Each format is the one before with more fields. Returns the place after the entry.
[[gnu::always_inline]] inline std::byte* write(std::byte* to, const Completion& from,
                                               fi_cq_format format) noexcept {
  const auto put = [&](auto field) { store(std::exchange(to, to + sizeof field), field); };
  put(from.context);
  if (format == FI_CQ_FORMAT_CONTEXT) return to;
  put(from.flags);
  put(from.size);
  if (format == FI_CQ_FORMAT_MSG) return to;
  put(from.buffer);
  put(from.data);
  if (format == FI_CQ_FORMAT_TAGGED) put(from.tag);
  return to;
}

}  // namespace

CompletionQueue::CompletionQueue(Domain& domain, fi_cq_format format, void* context)
    : Object(FI_CLASS_CQ, context), engine_(domain.engine()), format_(format), domain_(domain) {
  ops = &completion_table;
}

int CompletionQueue::open(Domain& domain, fi_cq_attr* attributes, fid_cq** opened, void* context) {
  if ((attributes->flags & ~FI_AFFINITY) != 0) return -FI_EBADFLAGS;
  if (attributes->format > FI_CQ_FORMAT_TAGGED) return -FI_EINVAL;
  const fi_cq_format format = std::max(attributes->format, FI_CQ_FORMAT_CONTEXT);
  std::unique_ptr<CompletionQueue> queue(new CompletionQueue(domain, format, context));
  return hand_out(
      queue, opened,
      queue->choose_wait_object(attributes->wait_obj, attributes->wait_set, domain.engine().descriptor()));
}

void CompletionQueue::grow() {
  const std::size_t capacity = std::max<std::size_t>(2 * capacity_, 32);
  auto ring = std::make_unique<Completion[]>(capacity);
  for (std::uint64_t place = taken_; place != added_; ++place)
    ring[place & (capacity - 1)] = ring_[place & (capacity_ - 1)];
  ring_ = std::move(ring);
  capacity_ = capacity;
}

void CompletionQueue::add_error(const Completion& completion, int number, ErrorData details,
                                std::size_t overflow) {
  errors_.push_back({added_, completion, number, overflow, std::move(details)});
  tell();
}

[[gnu::always_inline]] inline ssize_t CompletionQueue::take(void* buffer, std::size_t count,
                                                            fi_addr_t* sources) noexcept {
  const std::uint64_t ready = (errors_.empty() ? added_ : errors_.front().place) - taken_;
  if (ready == 0) {
    if (!errors_.empty()) return -FI_EAVAIL;
    calm();
    return -FI_EAGAIN;
  }
  count = std::min(count, ready);
  auto* to = static_cast<std::byte*>(buffer);
  for (std::size_t index = 0; index < count; ++index) {
    const Completion& next = ring_[(taken_ + index) & (capacity_ - 1)];
    to = write(to, next, format_);
    if (sources != nullptr) sources[index] = next.source;
  }
  taken_ += count;
  return static_cast<ssize_t>(count);
}

ssize_t CompletionQueue::read_from(void* buffer, std::size_t count, fi_addr_t* sources) {
  Entry entry = engine_.enter();
  if (count != 0 && !is_empty()) {
    engine_.flush();
  } else if (!engine_.progress(entry)) {
    engine_.pause(entry);
  }
  return take(buffer, count, sources);
}

[[gnu::flatten]] ssize_t CompletionQueue::read(void* buffer, std::size_t count) {
  return read_from(buffer, count, nullptr);
}

ssize_t CompletionQueue::await(void* buffer, std::size_t count, const void* condition, int milliseconds) {
  return await_from(buffer, count, nullptr, condition, milliseconds);
}

// A threshold is only a hint, and the first entry ends the wait.
ssize_t CompletionQueue::await_from(void* buffer, std::size_t count, fi_addr_t* sources,
                                    const void* /*condition*/, int milliseconds) {
  Entry entry = engine_.enter();
  domain_->wait(entry, std::chrono::milliseconds(milliseconds), [&] { return !is_empty() || is_signalled_; });
  if (is_empty()) is_signalled_ = false;
  return take(buffer, count, sources);
}

ssize_t CompletionQueue::read_error(fi_cq_err_entry* entry, std::uint64_t /*flags*/) {
  const Entry inside = engine_.enter();
  if (errors_.empty()) return -FI_EAGAIN;
  const Failed& failed = errors_.front();
  auto* bytes = reinterpret_cast<std::byte*>(entry);
  write(bytes, failed.completion, FI_CQ_FORMAT_TAGGED);
  entry->olen = failed.overflow;
  entry->err = failed.number;
  shelf_.fill(*entry, failed.details, domain_->api_version());
  if (domain_->api_version() >= FI_VERSION(1, 20))
    store(bytes + added::error_source_offset, failed.completion.source);
  errors_.pop_front();
  return 1;
}

int CompletionQueue::signal() {
  const Entry entry = engine_.enter();
  is_signalled_ = true;
  tell();
  return 0;
}

bool CompletionQueue::may_sleep() {
  Entry entry = engine_.enter();
  if (is_empty()) domain_->prepare_for_sleep(entry);
  return is_empty() && !std::exchange(is_signalled_, false);
}

}  // namespace weft::ofi
