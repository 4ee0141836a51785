#include "base/alarm.hpp"

namespace weft {

Alarm::~Alarm() {
  if (timer_.fd() >= 0) poller_.forget(timer_.fd());
}

void Alarm::on_ready(int /*fd*/) {
  if (!timer_.has_rung()) return;
  time_ = Instant::max();
  on_time_();
}

}  // namespace weft
