#include "cluster/daemon/etcd_gateway.hpp"

#include <curl/curl.h>
#include <fmt/core.h>

namespace weft::management {
namespace {

constexpr long first_server_error = 500;

// Taking less than is offered ends the transfer, with CURLE_WRITE_ERROR.
std::size_t collect(char* bytes, std::size_t /*one*/, std::size_t count, void* destination) {
  std::string& body = *static_cast<std::string*>(destination);
  if (count > EtcdGateway::largest_reply - body.size()) return 0;
  body.append(bytes, count);
  return count;
}

std::string cause_of(CURLcode code, const std::string& body) {
  if (code == CURLE_WRITE_ERROR)
    return fmt::format("its reply is larger than {} MiB", EtcdGateway::largest_reply >> 20);
  return code == CURLE_OK ? printable(body.substr(0, 200)) : ::curl_easy_strerror(code);
}

}  // namespace

EtcdGateway::EtcdGateway(std::vector<std::string> members, std::atomic<std::size_t>& turn, Duration timeout)
    : members_(std::move(members)),
      turn_(turn),
      timeout_(timeout),
      curl_(::curl_easy_init(), ::curl_easy_cleanup) {}

Result<EtcdGateway::Response> EtcdGateway::post(std::string_view path, const std::string& body) {
  CURL* curl = curl_.get();
  const long milliseconds = std::chrono::duration_cast<std::chrono::milliseconds>(timeout_).count();
  std::string causes;
  for (std::size_t left = members_.size(), turn = turn_; left != 0; --left) {
    const std::string& member = members_[turn];
    Response response{};
    ::curl_easy_setopt(curl, CURLOPT_URL, fmt::format("http://{}/v3/{}", member, path).c_str());
    ::curl_easy_setopt(curl, CURLOPT_PROXY, "");  // Whatever http_proxy says.
    ::curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    ::curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, milliseconds);
    ::curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT_MS, milliseconds / 2);
    ::curl_easy_setopt(curl, CURLOPT_POSTFIELDS, body.c_str());
    ::curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, collect);
    ::curl_easy_setopt(curl, CURLOPT_WRITEDATA, &response.body);
    const CURLcode code = ::curl_easy_perform(curl);
    ::curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &response.status);
    if (code == CURLE_OK && response.status < first_server_error) return response;

    turn_ = turn = (turn + 1) % members_.size();
    causes += fmt::format("{}{}: {}", causes.empty() ? "" : "; ", member, cause_of(code, response.body));
    long sent = 0;
    ::curl_easy_getinfo(curl, CURLINFO_REQUEST_SIZE, &sent);
    if (sent != 0) return problem(Errc::timed_out, "etcd has given no answer (" + causes + ")");
  }
  return problem(Errc::unreachable, "etcd cannot be reached (" + causes + ")");
}

}  // namespace weft::management
