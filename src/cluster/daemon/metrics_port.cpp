#include "cluster/daemon/metrics_port.hpp"

#include <microhttpd.h>

#include "base/net/socket.hpp"
#include "fabric/door.hpp"

namespace weft::management {
namespace {

constexpr unsigned most_connections = 64;
constexpr unsigned idle_seconds = 10;

MHD_Result answer(void* page, MHD_Connection* connection, const char* path, const char* method,
                  const char* /*version*/, const char* /*upload*/, std::size_t* /*upload_size*/,
                  void** /*state*/) {
  const bool is_known = std::string_view(path) == "/metrics" &&
                        (std::string_view(method) == "GET" || std::string_view(method) == "HEAD");
  std::string body = is_known ? (*static_cast<std::function<std::string()>*>(page))() : "Try GET /metrics.\n";
  MHD_Response* response = ::MHD_create_response_from_buffer(body.size(), body.data(), MHD_RESPMEM_MUST_COPY);
  if (response == nullptr) return MHD_NO;
  ::MHD_add_response_header(response, "Content-Type", "text/plain; version=0.0.4; charset=utf-8");
  const MHD_Result queued =
      ::MHD_queue_response(connection, is_known ? MHD_HTTP_OK : MHD_HTTP_NOT_FOUND, response);
  ::MHD_destroy_response(response);
  return queued;
}

}  // namespace

MetricsPort::~MetricsPort() {
  if (daemon_ != nullptr) ::MHD_stop_daemon(daemon_);
}

tl::expected<std::string, std::string> MetricsPort::open(const std::string& place) {
  const Result<fabric::Url> url = fabric::Url::parse("tcp://" + place);
  if (!url) return tl::unexpected("'" + place + "' is not a place such as 0.0.0.0:9100");
  Result<std::vector<net::Endpoint>> endpoints = net::resolve(url->host, url->port);
  if (!endpoints) return tl::unexpected(endpoints.error().message);
  Result<Fd> listener = net::listen_on(endpoints->front(), true);
  if (!listener) return tl::unexpected(listener.error().message);
  daemon_ =
      ::MHD_start_daemon(MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0, nullptr, nullptr, answer, &page_,
                         MHD_OPTION_LISTEN_SOCKET, listener->release(), MHD_OPTION_CONNECTION_LIMIT,
                         most_connections, MHD_OPTION_CONNECTION_TIMEOUT, idle_seconds, MHD_OPTION_END);
  if (daemon_ == nullptr) return tl::unexpected<std::string>("its HTTP server does not start");
  return net::describe(endpoints->front());
}

}  // namespace weft::management
