#include "ofi/queues/event_queue.hpp"

namespace weft::ofi {
namespace {

fi_ops_eq event_table{sizeof(fi_ops_eq),
                      Via<&EventQueue::read>::call,
                      Via<&EventQueue::read_error>::call,
                      Via<&EventQueue::write>::call,
                      Via<&EventQueue::await>::call,
                      explain};

}  // namespace

EventQueue::EventQueue(Fabric& fabric, void* context) : Object(FI_CLASS_EQ, context), fabric_(fabric) {
  ops = &event_table;
}

int EventQueue::open(Fabric& fabric, fi_eq_attr* attributes, fid_eq** opened, void* context) {
  std::unique_ptr<EventQueue> queue(new EventQueue(fabric, context));
  return hand_out(queue, opened, queue->choose_wait_object(attributes->wait_obj, attributes->wait_set, -1));
}

void EventQueue::push(Event event) {
  const std::lock_guard lock(lock_);
  events_.push_back(std::move(event));
  filled_.notify_all();
  raise();
}

void EventQueue::add(std::uint32_t type, fid_t subject, void* context, std::uint64_t data) {
  push({type, subject, WireWriter().put(fi_eq_entry{subject, context, data}).take(), sizeof(fi_eq_entry)});
}

void EventQueue::add_connection_event(std::uint32_t type, fid_t subject, Bytes private_data, Info info) {
  Blob bytes = WireWriter().put(subject).put(info.get()).put_raw(private_data).take();
  push({type, subject, std::move(bytes), sizeof(fi_eq_cm_entry), std::move(info)});
}

void EventQueue::add_error(fid_t subject, void* context, std::uint64_t data, int number, ErrorData details) {
  push({.subject = subject,
        .bytes = WireWriter().put(fi_eq_entry{subject, context, data}).take(),
        .error = number,
        .details = std::move(details)});
}

std::vector<fid_t> EventQueue::remove_all_of(fid_t subject) {
  std::vector<fid_t> requests;
  const std::lock_guard lock(lock_);
  std::erase_if(events_, [&](const Event& event) {
    if (event.subject == subject && event.info) requests.push_back(event.info->handle);
    return event.subject == subject;
  });
  return requests;
}

bool EventQueue::may_sleep() {
  const std::lock_guard lock(lock_);
  return events_.empty();
}

ssize_t EventQueue::read(std::uint32_t* type, void* buffer, std::size_t size, std::uint64_t flags) {
  return await(type, buffer, size, 0, flags);
}

ssize_t EventQueue::await(std::uint32_t* type, void* buffer, std::size_t size, int milliseconds,
                          std::uint64_t flags) {
  std::unique_lock lock(lock_);
  const auto has_event = [&] { return !events_.empty(); };
  if (milliseconds < 0) filled_.wait(lock, has_event);
  if (milliseconds > 0) filled_.wait_for(lock, std::chrono::milliseconds(milliseconds), has_event);
  if (events_.empty()) {
    calm();
    return -FI_EAGAIN;
  }
  Event& event = events_.front();
  if (event.error != 0) return -FI_EAVAIL;
  if (size < event.fixed_size) return -FI_ETOOSMALL;
  size = std::min(size, event.bytes.size());
  copy_bytes(static_cast<std::byte*>(buffer), event.bytes.data(), size);
  if (type != nullptr) *type = event.type;
  if ((flags & FI_PEEK) == 0) {
    std::ignore = event.info.release();  // It is the reader's now.
    events_.pop_front();
    if (events_.empty()) calm();
  }
  return static_cast<ssize_t>(size);
}

ssize_t EventQueue::read_error(fi_eq_err_entry* entry, std::uint64_t flags) {
  const std::lock_guard lock(lock_);
  const auto event = std::ranges::find_if(events_, &Event::error);
  if (event == events_.end()) return -FI_EAGAIN;
  const auto [subject, context, data] = load<fi_eq_entry>(event->bytes.data());
  entry->fid = subject;
  entry->context = context;
  entry->data = data;
  entry->err = event->error;
  shelf_.fill(*entry, event->details, fabric_->api_version);
  if ((flags & FI_PEEK) == 0) events_.erase(event);
  if (events_.empty()) calm();
  return fabric_->api_version >= FI_VERSION(1, 5) ? sizeof *entry : offsetof(fi_eq_err_entry, err_data_size);
}

ssize_t EventQueue::write(std::uint32_t type, const void* buffer, std::size_t size, std::uint64_t /*flags*/) {
  push({type, nullptr, WireWriter().put_raw(bytes_at(buffer, size)).take(), size});
  return static_cast<ssize_t>(size);
}

}  // namespace weft::ofi
