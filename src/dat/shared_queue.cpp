#include "dat/calls.hpp"
#include "dat/receive_queue.hpp"

namespace weft::dat {
namespace {

void create_shared(Adapter& adapter, DAT_PZ_HANDLE zone, DAT_SRQ_ATTR* attributes, DAT_SRQ_HANDLE* created) {
  require_argument(attributes != nullptr && attributes->max_recv_dtos > 0 &&
                       attributes->max_recv_dtos <= longest_queue && attributes->max_recv_iov >= 0 &&
                       attributes->max_recv_iov <= most_segments,
                   3);
  require_argument(created != nullptr, 4);
  *created = adapter.make<SharedQueue>(use<Zone>(adapter, zone), *attributes).handle();
}

DAT_RETURN post_shared(SharedQueue& queue, DAT_COUNT count, DAT_LMR_TRIPLET* segments,
                       DAT_DTO_COOKIE cookie) {
  if (queue.receives.count() >= queue.attributes.max_recv_dtos)
    return error(DAT_INSUFFICIENT_RESOURCES, DAT_RESOURCE_SRQ);
  queue.receives.post(queue.zone.get(), count, segments, cookie);
  return DAT_SUCCESS;
}

void query_shared(SharedQueue& queue, DAT_SRQ_PARAM_MASK /*mask*/, DAT_SRQ_PARAM* parameters) {
  require_argument(parameters != nullptr, 3);
  *parameters = {.ia_handle = queue.adapter().public_handle(),
                 .srq_state = DAT_SRQ_STATE_OPERATIONAL,
                 .pz_handle = queue.zone->handle(),
                 .max_recv_dtos = queue.attributes.max_recv_dtos,
                 .max_recv_iov = queue.attributes.max_recv_iov,
                 .low_watermark = queue.receives.low_watermark(),
                 .available_dto_count = queue.receives.count_unmatched(),
                 .outstanding_dto_count = queue.receives.count()};
}

void resize_shared(SharedQueue& queue, DAT_COUNT length) {
  require_argument(length > 0 && length <= longest_queue, 2);
  require(length >= std::max(queue.receives.count(), queue.receives.low_watermark()), DAT_INVALID_STATE);
  queue.attributes.max_recv_dtos = length;
}

void set_low_watermark(SharedQueue& queue, DAT_COUNT mark) {
  require_argument(mark >= 0 && mark <= queue.attributes.max_recv_dtos, 2);
  queue.receives.set_low_watermark(mark);
}

}  // namespace

void SharedQueue::close(Entry& entry) {
  revoke();
  receives.set_low_watermark(0);
  receives.cancel();
  station.engine.wait(entry, [&] { return receives.count() == 0; });
}

void add_shared_queue_calls(DAT_PROVIDER& table) {
  table.srq_create_func = call<create_shared>;
  table.srq_post_recv_func = call<post_shared>;
  table.srq_query_func = call<query_shared>;
  table.srq_resize_func = call<resize_shared>;
  table.srq_set_lw_func = call<set_low_watermark>;
  table.srq_free_func = call<free_unused<SharedQueue, DAT_INVALID_STATE_SRQ_IN_USE>>;
}

}  // namespace weft::dat
