#include "dat/memory.hpp"

#include <bit>

#include "dat/calls.hpp"
#include "dat/endpoint.hpp"

namespace weft::dat {
namespace {

constexpr unsigned remote_changes = unsigned{DAT_MEM_PRIV_REMOTE_WRITE_FLAG} | DAT_IB_MEM_PRIV_REMOTE_ATOMIC;
constexpr unsigned remote_privileges = remote_changes | DAT_MEM_PRIV_REMOTE_READ_FLAG;
constexpr unsigned all_privileges = remote_privileges | DAT_MEM_PRIV_ALL_FLAG;

/// A local memory region (LMR).
class LocalRegion final : public Typed<DAT_HANDLE_TYPE_LMR, DAT_INVALID_HANDLE_LMR> {
 public:
  LocalRegion(Adapter& adapter, std::shared_ptr<Zone> its_zone, MutableBytes memory,
              const DAT_LMR_PARAM& asked)
      : Typed(adapter),
        zone(std::move(its_zone)),
        window(station, *zone, memory, asked.va_type, asked.mem_priv),
        parameters(asked) {
    window.is_local = true;
    parameters.length = parameters.registered_size = memory.size();
    parameters.lmr_context = parameters.rmr_context = window.context;
    parameters.registered_address = window.base;
  }

  void close(Entry& /*entry*/) override {
    if (window.has_had_receives) ReceiveQueue::disarm_all_in(window);
  }

  const std::shared_ptr<Zone> zone;
  Window window;
  DAT_LMR_PARAM parameters;
};

/// A remote memory region (RMR): a part of a local one, under a context of its own.
class RemoteRegion final : public Typed<DAT_HANDLE_TYPE_RMR, DAT_INVALID_HANDLE_RMR> {
 public:
  RemoteRegion(Adapter& adapter, Zone& its_zone) : Typed(adapter), zone(share(its_zone)) {}

  const std::shared_ptr<Zone> zone;
  std::shared_ptr<LocalRegion> bound_to;
  std::unique_ptr<Window> window;
  DAT_RMR_PARAM parameters{};
};

bool is_addressing(DAT_VA_TYPE type) noexcept { return type == DAT_VA_TYPE_VA || type == DAT_VA_TYPE_ZB; }

void create_local(Adapter& adapter, DAT_MEM_TYPE type, DAT_REGION_DESCRIPTION description, DAT_VLEN length,
                  DAT_PZ_HANDLE zone, DAT_MEM_PRIV_FLAGS privileges, DAT_VA_TYPE addressing,
                  DAT_LMR_HANDLE* created, DAT_LMR_CONTEXT* context, DAT_RMR_CONTEXT* remote_context,
                  DAT_VLEN* size, DAT_VADDR* address) {
  require(type == DAT_MEM_TYPE_VIRTUAL || type == DAT_MEM_TYPE_LMR, DAT_MODEL_NOT_SUPPORTED);
  if (type == DAT_MEM_TYPE_VIRTUAL) {
    require_argument(description.for_va != nullptr || length == 0, 3);
    require_argument(fits(std::bit_cast<std::uintptr_t>(description.for_va), length, INTPTR_MAX), 4);
  }
  require_argument((privileges & ~all_privileges) == 0, 6);
  require_argument(is_addressing(addressing), 7);
  require_argument(created != nullptr, 8);
  const MutableBytes memory = type == DAT_MEM_TYPE_LMR
                                  ? use<LocalRegion>(adapter, description.for_lmr_handle)->window.memory
                                  : MutableBytes(static_cast<std::byte*>(description.for_va), length);
  const auto& region = adapter.make<LocalRegion>(use<Zone>(adapter, zone), memory,
                                                 DAT_LMR_PARAM{.mem_type = type,
                                                               .region_desc = description,
                                                               .pz_handle = zone,
                                                               .mem_priv = privileges,
                                                               .va_type = addressing});
  *created = region.handle();
  give(context, region.window.context);
  give(remote_context, region.window.context);
  give(size, memory.size());
  give(address, region.window.base);
}

void query_local(LocalRegion& region, DAT_LMR_PARAM_MASK /*mask*/, DAT_LMR_PARAM* parameters) {
  require_argument(parameters != nullptr, 3);
  *parameters = region.parameters;
  parameters->ia_handle = region.adapter().public_handle();
}

// Memory is coherent, so there is only the check.
void synchronise(Adapter& adapter, const DAT_LMR_TRIPLET* segments, DAT_VLEN count) {
  require_argument(segments != nullptr || count == 0, 2);
  for (const DAT_LMR_TRIPLET& segment : std::span(segments, count)) {
    const auto found = adapter.station.windows.find(segment.lmr_context);
    require_argument(found != adapter.station.windows.end() &&
                         found->second->locate(segment.virtual_address, segment.segment_length),
                     2);
  }
}

void create_remote(Zone& zone, DAT_RMR_HANDLE* created) {
  require_argument(created != nullptr, 2);
  *created = zone.adapter().make<RemoteRegion>(zone).handle();
}

void query_remote(RemoteRegion& region, DAT_RMR_PARAM_MASK /*mask*/, DAT_RMR_PARAM* parameters) {
  require_argument(parameters != nullptr, 3);
  *parameters = region.parameters;
  parameters->ia_handle = region.adapter().public_handle();
  parameters->pz_handle = region.zone->handle();
  parameters->rmr_scope = DAT_RMR_SCOPE_PZ;
}

// It takes effect at once. Only its event waits for the endpoint's earlier requests.
DAT_RETURN bind(Entry& entry, RemoteRegion& region, DAT_LMR_HANDLE local_handle, const DAT_LMR_TRIPLET* range,
                DAT_MEM_PRIV_FLAGS privileges, DAT_VA_TYPE addressing, DAT_EP_HANDLE endpoint_handle,
                DAT_RMR_COOKIE cookie, DAT_COMPLETION_FLAGS flags, DAT_RMR_CONTEXT* context) {
  require_argument(range != nullptr, 3);
  require_argument((privileges & ~all_privileges) == 0, 4);
  require_argument(is_addressing(addressing), 5);
  const std::shared_ptr<Endpoint> endpoint = use<Endpoint>(region, endpoint_handle);
  require(endpoint->zone == region.zone, DAT_PROTECTION_VIOLATION);
  if (!endpoint->requests.make_room(entry)) return no_room;

  std::shared_ptr<LocalRegion> local;
  std::unique_ptr<Window> window;
  if (range->segment_length != 0) {
    local = use<LocalRegion>(region, local_handle);
    require(local->zone == region.zone, DAT_PROTECTION_VIOLATION);
    require((privileges & remote_changes) == 0 || (local->window.privileges & DAT_MEM_PRIV_LOCAL_WRITE_FLAG),
            DAT_PRIVILEGES_VIOLATION, DAT_PRIVILEGES_WRITE);
    const auto memory = local->window.locate(range->virtual_address, range->segment_length);
    require_argument(memory.has_value(), 3);
    window = std::make_unique<Window>(region.station, *region.zone, *memory, addressing, privileges);
  }
  RequestQueue::Draft request = endpoint->requests.draft(Request::Kind::bind, cookie, flags);
  request->bound = region.handle();
  region.parameters = {.lmr_triplet = *range,
                       .mem_priv = privileges,
                       .rmr_context = window ? window->context : 0,
                       .va_type = addressing};
  region.window = std::move(window);
  region.bound_to = std::move(local);
  give(context, region.parameters.rmr_context);
  endpoint->requests.post(std::move(request));
  return DAT_SUCCESS;
}

}  // namespace

Window::Window(Station& its_station, const Zone& its_zone, MutableBytes its_memory, DAT_VA_TYPE addressing,
               DAT_MEM_PRIV_FLAGS its_privileges)
    : station(its_station),
      zone(its_zone),
      memory(its_memory),
      base(addressing == DAT_VA_TYPE_ZB ? 0 : std::bit_cast<std::uintptr_t>(memory.data())),
      privileges(its_privileges) {
  // Peers remember what a context meant, so none comes again before all the others have.
  do {
    context = ++station.last_window;
  } while (context == 0 || !station.windows.try_emplace(context, this).second);
}

Window::~Window() {
  station.windows.erase(context);
  if (exposed) station.engine.withdraw(exposed->key);
}

FarWindow Window::describe(Station& station, DAT_RMR_CONTEXT context, const Zone* zone) {
  const auto found = station.windows.find(context);
  if (found == station.windows.end()) return {};
  Window& window = *found->second;
  if (&window.zone != zone || (window.privileges & remote_privileges) == 0) return {};
  if (!window.exposed) {
    const auto region =
        station.engine.expose(window.memory, {.is_writable = (window.privileges & remote_changes) != 0});
    if (!region) {
      station.log.warning("a peer's RDMA is refused: " + region.error().message);
      return {};
    }
    window.exposed = *region;
  }
  return {*window.exposed, window.base, window.privileges & remote_privileges};
}

void Segments::assign(Station& station, const Zone* zone, DAT_COUNT count, const DAT_LMR_TRIPLET* triplets,
                      Use use) {
  require_argument(count >= 0 && count <= most_segments, 2);
  require_argument(triplets != nullptr || count == 0, 3);
  const bool writes = use != Use::source;
  for (const DAT_LMR_TRIPLET& triplet : std::span(triplets, count)) {
    if (triplet.segment_length == 0) continue;
    const auto found = station.windows.find(triplet.lmr_context);
    require(found != station.windows.end() && found->second->is_local &&
                (!writes || (found->second->privileges & DAT_MEM_PRIV_LOCAL_WRITE_FLAG)),
            DAT_PRIVILEGES_VIOLATION, writes ? DAT_PRIVILEGES_WRITE : DAT_PRIVILEGES_READ);
    Window& window = *found->second;
    require(&window.zone == zone, DAT_PROTECTION_VIOLATION,
            writes ? DAT_PROTECTION_WRITE : DAT_PROTECTION_READ);
    const std::optional<MutableBytes> memory = window.locate(triplet.virtual_address, triplet.segment_length);
    require_argument(memory.has_value(), 3);
    window.has_had_receives |= use == Use::receive_into;
    pieces_[count_++] = {memory->data(), triplet.segment_length, triplet.lmr_context};
    size_ += triplet.segment_length;
  }
  require(use == Use::receive_into || size_ <= largest_transfer, DAT_LENGTH_ERROR);
}

bool Segments::lie_in(const Window& window) const noexcept {
  return std::ranges::count(std::span(pieces_).first(count_), window.context, &Piece::context) != 0;
}

template <class Visitor>
void Segments::for_each_part(std::size_t offset, std::size_t size, const Visitor& visit) const noexcept {
  std::size_t done = 0;
  for (const Piece* piece = pieces_.data(); done < size; ++piece) {
    const std::size_t skipped = std::min<std::size_t>(offset, piece->size);
    const std::size_t part = std::min(piece->size - skipped, size - done);
    visit(piece->start + skipped, done, part);
    offset -= skipped;
    done += part;
  }
}

void Segments::gather(const std::byte* /*base*/, std::size_t offset, MutableBytes to) const noexcept {
  for_each_part(offset, to.size(), [&](const std::byte* memory, std::size_t done, std::size_t part) {
    copy_bytes(to.data() + done, memory, part);
  });
}

void Segments::scatter(std::byte* /*base*/, std::size_t offset, Bytes from) const noexcept {
  for_each_part(offset, from.size(), [&](std::byte* memory, std::size_t done, std::size_t part) {
    copy_bytes(memory, from.data() + done, part);
  });
}

void add_memory_calls(DAT_PROVIDER& table) {
  table.lmr_create_func = call<create_local>;
  table.lmr_query_func = call<query_local>;
  table.lmr_free_func = call<free_unused<LocalRegion, DAT_INVALID_STATE_LMR_IN_USE>>;
  table.lmr_sync_rdma_read_func = table.lmr_sync_rdma_write_func = call<synchronise>;
  table.rmr_create_func = call<create_remote>;
  table.rmr_query_func = call<query_remote>;
  table.rmr_bind_func = call<bind>;
  table.rmr_free_func = call<free_unused<RemoteRegion>>;
}

}  // namespace weft::dat
