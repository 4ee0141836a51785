#include <weft/cluster/abi.h>

#include "base/thread.hpp"
#include "cluster/member.hpp"
#include "exported/errors.hpp"

using weft::exported::report;
using weft::management::Membership;

struct weft_member {  // NOLINT(readability-identifier-naming): the ABI names it.
  std::unique_ptr<Membership> membership;
  pthread_t thread;
};

int weft_member_join(const void* options, size_t length, unsigned events,
                     int (*callback)(void* state, unsigned event, const void* data, size_t length),
                     void* state, weft_member** member) {
  return weft::exported::guarded([&] {
    auto joined = Membership::join({static_cast<const char*>(options), length}, {events, callback, state});
    if (!joined) return report(joined.error().code, joined.error().message);
    auto made = std::make_unique<weft_member>();
    made->membership = std::move(*joined);
    const auto body = [](void* membership) -> void* {
      static_cast<Membership*>(membership)->run();
      return nullptr;
    };
    const weft::Result<pthread_t> thread =
        weft::start_quiet_thread("weft-member", body, made->membership.get());
    if (!thread) return report(thread.error());
    made->thread = *thread;
    *member = made.release();
    return 0;
  });
}

void weft_member_leave(weft_member* member) {
  const std::unique_ptr<weft_member> owned(member);
  member->membership->dismiss();
  ::pthread_join(member->thread, nullptr);
}
