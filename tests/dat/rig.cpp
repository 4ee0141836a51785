#include "dat/rig.hpp"

#include <arpa/inet.h>
#include <unistd.h>

#include <filesystem>

#include "link/verbs/fake/cards.hpp"

extern "C" [[gnu::visibility("default")]] const weft::link::verbs::Calls* weft_verbs_stand_in() {
  return &weft::fake::calls();
}

namespace weft::test {

void must(DAT_RETURN code) {
  const char* type = "an unknown code";
  const char* subtype = "";
  ::dat_strerror(code, &type, &subtype);
  if (code != DAT_SUCCESS) throw std::runtime_error(std::string(type) + " " + subtype);
}

DAT_EVENT next_event(DAT_EVD_HANDLE dispatcher) {
  DAT_EVENT event;
  DAT_COUNT left = 0;
  must(::dat_evd_wait(dispatcher, patience, 1, &event, &left));
  EXPECT_EQ(event.evd_handle, dispatcher);
  return event;
}

bool is_empty(DAT_EVD_HANDLE dispatcher) {
  DAT_EVENT event;
  return ::dat_evd_dequeue(dispatcher, &event) == DAT_QUEUE_EMPTY;
}

DAT_EVENT expect_completion(DAT_EVD_HANDLE dispatcher, std::uint64_t number, DAT_SEG_LENGTH size,
                            DAT_DTO_COMPLETION_STATUS status) {
  const DAT_EVENT event = next_event(dispatcher);
  const DAT_DTO_COMPLETION_EVENT_DATA& completion = event.event_data.dto_completion_event_data;
  EXPECT_EQ(completion.user_cookie.as_64, number);
  EXPECT_EQ(completion.status, status) << "of transfer " << number;
  EXPECT_EQ(completion.transfered_length, size) << "of transfer " << number;
  return event;
}

DAT_EP_STATE state_of(DAT_EP_HANDLE endpoint) {
  DAT_EP_STATE state{};
  must(::dat_ep_get_status(endpoint, &state, nullptr, nullptr));
  return state;
}

std::string pattern(std::size_t size, int seed) {
  std::string bytes(size, '\0');
  char* next = bytes.data();
  for (std::size_t place = 0; place < size; ++place) *next++ = static_cast<char>(seed + place % 251);
  return bytes;
}

DAT_LMR_TRIPLET Memory::local(std::size_t offset, std::size_t size) const {
  return {reinterpret_cast<DAT_VADDR>(bytes.data()) + offset, static_cast<DAT_SEG_LENGTH>(size), context};
}

DAT_RMR_TRIPLET Memory::remote(std::size_t offset, std::size_t size) const {
  return {local(offset, size).virtual_address, static_cast<DAT_SEG_LENGTH>(size), remote_context};
}

DAT_RETURN open_adapter(const Variables& variables, DAT_EVD_HANDLE& async, DAT_IA_HANDLE& adapter) {
  const auto name_of = [](const std::string& variable) { return variable.substr(0, variable.find('=')); };
  for (const std::string& variable : variables)
    ::setenv(name_of(variable).c_str(), &variable[variable.find('=') + 1], 1);
  const DAT_RETURN code = dat_ia_open(std::string("weft").data(), 8, &async, &adapter);
  for (const std::string& variable : variables) ::unsetenv(name_of(variable).c_str());
  return code;
}

Side::Side(const Variables& variables) {
  must(open_adapter(variables, async, adapter));
  must(::dat_pz_create(adapter, &zone));
  callers = make_dispatcher(DAT_EVD_CR_FLAG);
  connections = make_dispatcher(DAT_EVD_CONNECTION_FLAG);
  receives = make_dispatcher(DAT_EVD_DTO_FLAG);
  requests = make_dispatcher(static_cast<DAT_EVD_FLAGS>(DAT_EVD_DTO_FLAG | DAT_EVD_RMR_BIND_FLAG));
  endpoint = make_endpoint();
}

Side::~Side() {
  if (adapter == DAT_HANDLE_NULL) return;
  EXPECT_EQ(::dat_ia_close(adapter, DAT_CLOSE_ABRUPT_FLAG), DAT_SUCCESS);
}

DAT_EVD_HANDLE Side::make_dispatcher(DAT_EVD_FLAGS streams, DAT_COUNT length) const {
  DAT_EVD_HANDLE made = nullptr;
  must(::dat_evd_create(adapter, length, DAT_HANDLE_NULL, streams, &made));
  return made;
}

DAT_EP_HANDLE Side::make_endpoint(DAT_SRQ_HANDLE queue) const {
  DAT_EP_HANDLE made = nullptr;
  must(queue != DAT_HANDLE_NULL
           ? ::dat_ep_create_with_srq(adapter, zone, receives, requests, connections, queue, nullptr, &made)
           : ::dat_ep_create(adapter, zone, receives, requests, connections, nullptr, &made));
  return made;
}

Memory& Side::enrol(std::string bytes, DAT_MEM_PRIV_FLAGS privileges, DAT_PZ_HANDLE other_zone) {
  Memory& memory = memories.emplace_back(std::move(bytes));
  must(::dat_lmr_create(adapter, DAT_MEM_TYPE_VIRTUAL, {.for_va = memory.bytes.data()}, memory.bytes.size(),
                        other_zone != nullptr ? other_zone : zone, privileges, DAT_VA_TYPE_VA, &memory.handle,
                        &memory.context, &memory.remote_context, nullptr, nullptr));
  return memory;
}

DAT_CONN_QUAL Side::listen() {
  if (service_point == DAT_HANDLE_NULL)
    must(::dat_psp_create_any(adapter, &qualifier, callers, DAT_PSP_CONSUMER_FLAG, &service_point));
  return qualifier;
}

DAT_CR_HANDLE Side::next_caller() const {
  const DAT_EVENT event = next_event(callers);
  EXPECT_EQ(event.event_number, DAT_CONNECTION_REQUEST_EVENT);
  return event.event_data.cr_arrival_event_data.cr_handle;
}

DAT_CONNECTION_EVENT_DATA Side::expect_connection_event(DAT_EVENT_NUMBER number) const {
  const DAT_EVENT event = next_event(connections);
  EXPECT_EQ(event.event_number, number);
  return event.event_data.connect_event_data;
}

void Side::send(DAT_LMR_TRIPLET from, std::uint64_t number, DAT_COMPLETION_FLAGS flags) const {
  must(::dat_ep_post_send(endpoint, 1, &from, cookie(number), flags));
}

void Side::receive(DAT_LMR_TRIPLET into, std::uint64_t number) const {
  must(::dat_ep_post_recv(endpoint, 1, &into, cookie(number), signalled));
}

void Side::write(DAT_LMR_TRIPLET from, DAT_RMR_TRIPLET to, std::uint64_t number) const {
  must(::dat_ep_post_rdma_write(endpoint, 1, &from, cookie(number), &to, signalled));
}

void Side::read(DAT_LMR_TRIPLET into, DAT_RMR_TRIPLET from, std::uint64_t number) const {
  must(::dat_ep_post_rdma_read(endpoint, 1, &into, cookie(number), &from, signalled));
}

void call(DAT_EP_HANDLE endpoint, DAT_CONN_QUAL qualifier, std::string data, DAT_TIMEOUT timeout,
          const std::string& host) {
  sockaddr_in address{.sin_family = AF_INET};
  ::inet_pton(AF_INET, host.c_str(), &address.sin_addr);
  must(::dat_ep_connect(endpoint, reinterpret_cast<sockaddr*>(&address), qualifier, timeout,
                        static_cast<DAT_COUNT>(data.size()), data.data(), DAT_QOS_BEST_EFFORT,
                        DAT_CONNECT_DEFAULT_FLAG));
}

void connect(Side& client, Side& server) {
  call(client.endpoint, server.listen());
  must(::dat_cr_accept(server.next_caller(), server.endpoint, 0, nullptr));
  EXPECT_EQ(client.expect_connection_event(DAT_CONNECTION_EVENT_ESTABLISHED).ep_handle, client.endpoint);
  EXPECT_EQ(server.expect_connection_event(DAT_CONNECTION_EVENT_ESTABLISHED).ep_handle, server.endpoint);
}

Variables only_over(const std::string& link) {
  static int seconds = 15;
  if (link == "self") return {};
  if (link == "verbs" && fake::controls().cards.empty()) fake::controls().cards = {"mlx5_ib"};
  return {"WEFT_LINKS=" + link, "WEFT_HOST_TIMEOUT=" + std::to_string(++seconds)};
}

}  // namespace weft::test

int main(int count, char** arguments) {
  // libdat2 reads its registry before main() starts.
  if (const char* registry = std::getenv("DAT_OVERRIDE");
      registry == nullptr || registry != std::string(REGISTRY)) {
    ::setenv("DAT_OVERRIDE", REGISTRY, 1);
    return ::execv("/proc/self/exe", arguments);
  }
  testing::InitGoogleMock(&count, arguments);
  std::string home = testing::TempDir() + "weft-user-XXXXXX";
  if (::mkdtemp(home.data()) == nullptr) return 1;
  ::setenv("HOME", home.c_str(), 1);
  const int status = RUN_ALL_TESTS();
  std::filesystem::remove_all(home);
  return status;
}
