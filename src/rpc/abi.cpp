#include "exported/errors.hpp"
#include "rpc/client.hpp"
#include "rpc/server.hpp"

using weft::Duration;
using weft::Result;
using weft::exported::guarded;
using weft::exported::report;
using weft::fabric::Access;
using weft::fabric::Buffer;
using weft::rpc::Client;
using weft::rpc::Server;

namespace {

constexpr Duration usual_grace = std::chrono::seconds(10);

Server& behind(weft_rpc_server* handle) noexcept { return *reinterpret_cast<Server*>(handle); }
Client& behind(weft_rpc_client* handle) noexcept { return *reinterpret_cast<Client*>(handle); }

int code_of(const Result<>& result) noexcept { return result ? 0 : report(result.error()); }

template <class Made, class Handle>
int hand_out(const Result<Made*>& made, Handle** handle) noexcept {
  if (!made) return report(made.error());
  *handle = reinterpret_cast<Handle*>(*made);
  return 0;
}

}  // namespace

int weft_rpc_listen(const char* address, const weft_rpc_options* options, weft_rpc_server** server) {
  return guarded([&] { return hand_out(Server::listen(address, *options), server); });
}

int weft_rpc_serve(weft_rpc_server* server, const char* method, size_t length,
                   void (*handler)(void* state, weft_rpc_incoming* call, const void* body, size_t length),
                   void (*release)(void* state), void* state) {
  return guarded(
      [&] { return code_of(behind(server).serve({method, length}, {handler, {state, release}})); });
}

int weft_rpc_start(weft_rpc_server* server) {
  return guarded([&] { return code_of(behind(server).start()); });
}

void weft_rpc_stop(weft_rpc_server* server, int64_t grace) { behind(server).stop(Duration(grace)); }

void weft_rpc_close_server(weft_rpc_server* server) {
  behind(server).stop(usual_grace);
  behind(server).leave([] {});
}

const char* weft_rpc_address(const weft_rpc_server* server) {
  return reinterpret_cast<const Server*>(server)->address().c_str();
}

void weft_rpc_count(weft_rpc_server* server, const char* link, weft_rpc_counts* counts) {
  if (counts->size >= sizeof *counts) behind(server).count(link, *counts);
}

uint64_t weft_rpc_source_size(const weft_rpc_incoming* call) { return call->bulk.source.size; }
uint64_t weft_rpc_sink_size(const weft_rpc_incoming* call) { return call->bulk.sink.size; }
int64_t weft_rpc_time_left(const weft_rpc_incoming* call) { return call->time_left().count(); }

int weft_rpc_read(weft_rpc_incoming* call, uint64_t offset, void* into, size_t length) {
  return guarded(
      [&] { return call->server->move_bulk(*call, Access::Kind::get, offset, Buffer::of(into, length)); });
}

int weft_rpc_write(weft_rpc_incoming* call, uint64_t offset, const void* from, size_t length) {
  return guarded(
      [&] { return call->server->move_bulk(*call, Access::Kind::put, offset, Buffer::of(from, length)); });
}

void weft_rpc_reply(weft_rpc_incoming* call, int error, const void* body, size_t length) {
  call->server->reply(*call, error, {static_cast<const std::byte*>(body), length});
}

int weft_rpc_open(const weft_rpc_options* options, weft_rpc_client** client) {
  return guarded([&] { return hand_out(Client::open(*options), client); });
}

void weft_rpc_close_client(weft_rpc_client* client) {
  behind(client).close();
  behind(client).leave([] {});
}

const char* weft_rpc_link_to(weft_rpc_client* client, const char* server, size_t* length) {
  const std::string_view name = behind(client).link_to(server);
  *length = name.size();
  return name.data();  // NOLINT(bugprone-suspicious-stringview-data-usage): its length goes with it.
}

weft_rpc_pending* weft_rpc_call(weft_rpc_client* client, const weft_rpc_request* request) {
  try {
    return &behind(client).start(*request);
  } catch (const std::bad_alloc&) {
    return nullptr;
  }
}

int weft_rpc_is_done(weft_rpc_pending* call) {
  if (call != nullptr && !call->is_done()) call->client->progress();
  return call == nullptr || call->is_done() ? 1 : 0;
}

int weft_rpc_wait(weft_rpc_pending* call, const void** body, size_t* length) {
  if (call == nullptr) return report(WEFT_NO_MEMORY, "there is no memory left");
  if (!call->is_done()) call->client->wait(*call);
  if (call->error != 0) return report(call->error, call->explanation);
  *body = call->letter.data();
  *length = call->letter.size();
  return 0;
}

int weft_rpc_notify(weft_rpc_pending* call, void (*callback)(void* state), void* state) {
  return call != nullptr && call->client->notify(*call, callback, state) ? 1 : 0;
}

void weft_rpc_cancel(weft_rpc_pending* call) {
  if (call != nullptr) call->client->cancel(*call);
}

void weft_rpc_free(weft_rpc_pending* call) {
  if (call != nullptr) call->client->free(*call);
}
