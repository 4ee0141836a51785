#include "cluster/daemon/etcd_gateway.hpp"

#include <curl/curl.h>
#include <fmt/core.h>

namespace weft::management {
namespace {

constexpr long first_server_error = 500;

std::size_t collect(char* bytes, std::size_t /*one*/, std::size_t count, void* body) {
  static_cast<std::string*>(body)->append(bytes, count);
  return count;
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
    causes +=
        fmt::format("{}{}: {}", causes.empty() ? "" : "; ", member,
                    code == CURLE_OK ? printable(response.body.substr(0, 200)) : ::curl_easy_strerror(code));
    long sent = 0;
    ::curl_easy_getinfo(curl, CURLINFO_REQUEST_SIZE, &sent);
    if (sent != 0) return problem(Errc::timed_out, "etcd has given no answer (" + causes + ")");
  }
  return problem(Errc::unreachable, "etcd cannot be reached (" + causes + ")");
}

}  // namespace weft::management
