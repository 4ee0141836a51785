#include "ofi/queues/poll_set.hpp"

namespace weft::ofi {
namespace {

fi_ops_poll poll_table{sizeof(fi_ops_poll), Via<&PollSet::poll>::call, Via<&PollSet::add>::call,
                       Via<&PollSet::remove>::call};

}  // namespace

PollSet::PollSet(Domain& domain) : Object(FI_CLASS_POLL, nullptr), domain_(domain) { ops = &poll_table; }

int PollSet::open(Domain& domain, fi_poll_attr* /*attributes*/, fid_poll** opened) {
  *opened = new PollSet(domain);
  return 0;
}

int PollSet::poll(void** contexts, int count) {
  fabric::Engine& engine = domain_->engine();
  Entry entry = engine.enter();
  const bool was_active = engine.progress(entry);
  int found = 0;
  for (std::size_t left = members_.size(); left != 0 && found < count; --left) {
    Member& member = members_[next_++ % members_.size()];
    const bool has_news = member.queue ? !member.queue->is_empty()
                                       : std::exchange(member.changes_seen, member.counter->changes()) !=
                                             member.counter->changes();
    if (has_news) contexts[found++] = member.handle->context;
  }
  if (found == 0 && !was_active) engine.pause(entry);
  return found;
}

int PollSet::add(fid_t handle, std::uint64_t /*flags*/) {
  Member member{handle};
  if (auto* queue = find<CompletionQueue>(handle)) member.queue = Use(*queue);
  if (auto* counter = find<Counter>(handle)) member.counter = Use(*counter);
  if (!member.queue && !member.counter) return -FI_EINVAL;
  if (&(member.queue ? member.queue->domain() : member.counter->domain()) != domain_.get())
    return -FI_EDOMAIN;
  const Entry entry = domain_->engine().enter();
  if (std::ranges::count(members_, handle, &Member::handle) == 0) members_.push_back(std::move(member));
  return 0;
}

int PollSet::remove(fid_t handle, std::uint64_t /*flags*/) {
  const Entry entry = domain_->engine().enter();
  return std::erase_if(members_, [&](const Member& member) { return member.handle == handle; }) != 0
             ? 0
             : -FI_EINVAL;
}

}  // namespace weft::ofi
