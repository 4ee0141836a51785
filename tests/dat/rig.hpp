#pragma once

#include <dat2/udat.h>
#include <gmock/gmock.h>
#include <netinet/in.h>

// It needs those above.
#include <dat2/dat_ib_extensions.h>

#include <deque>

// Programs of Debian's libdat2, which loads the provider from the build's dat.conf.
namespace weft::test {

inline constexpr DAT_TIMEOUT patience = 30'000'000;
inline constexpr auto signalled = DAT_COMPLETION_DEFAULT_FLAG;
inline constexpr auto everything =
    static_cast<DAT_MEM_PRIV_FLAGS>(int{DAT_MEM_PRIV_ALL_FLAG} | DAT_IB_MEM_PRIV_REMOTE_ATOMIC);

/// Throws, with the code's name, unless it is DAT_SUCCESS.
void must(DAT_RETURN code);
MATCHER_P(has_type, type, "") { return DAT_GET_TYPE(arg) == static_cast<DAT_RETURN>(type); }

[[nodiscard]] inline DAT_DTO_COOKIE cookie(std::uint64_t number) { return {.as_64 = number}; }
[[nodiscard]] DAT_EVENT next_event(DAT_EVD_HANDLE dispatcher);
[[nodiscard]] bool is_empty(DAT_EVD_HANDLE dispatcher);
/// Takes the next event, which must complete the transfer with that cookie.
DAT_EVENT expect_completion(DAT_EVD_HANDLE dispatcher, std::uint64_t number, DAT_SEG_LENGTH size,
                            DAT_DTO_COMPLETION_STATUS status = DAT_DTO_SUCCESS);
[[nodiscard]] DAT_EP_STATE state_of(DAT_EP_HANDLE endpoint);
/// Bytes that differ with the seed and the place.
[[nodiscard]] std::string pattern(std::size_t size, int seed);

struct Memory {
  [[nodiscard]] DAT_LMR_TRIPLET local(std::size_t offset, std::size_t size) const;
  [[nodiscard]] DAT_RMR_TRIPLET remote(std::size_t offset, std::size_t size) const;

  std::string bytes;
  DAT_LMR_HANDLE handle;
  DAT_LMR_CONTEXT context;
  DAT_RMR_CONTEXT remote_context;
};

/// NAME=VALUE, each only while an adapter opens.
using Variables = std::vector<std::string>;
[[nodiscard]] DAT_RETURN open_adapter(const Variables& variables, DAT_EVD_HANDLE& async,
                                      DAT_IA_HANDLE& adapter);

/// An open adapter, with a zone, a dispatcher for each kind of event, and an endpoint.
struct Side {
  explicit Side(const Variables& variables = {});
  Side(const Side&) = delete;
  ~Side();

  [[nodiscard]] DAT_EVD_HANDLE make_dispatcher(DAT_EVD_FLAGS streams, DAT_COUNT length = 64) const;
  [[nodiscard]] DAT_EP_HANDLE make_endpoint(DAT_SRQ_HANDLE queue = DAT_HANDLE_NULL) const;
  Memory& enrol(std::string bytes, DAT_MEM_PRIV_FLAGS privileges = everything,
                DAT_PZ_HANDLE other_zone = nullptr);
  /// Makes `service_point` on first use, and returns its qualifier.
  DAT_CONN_QUAL listen();
  [[nodiscard]] DAT_CR_HANDLE next_caller() const;
  DAT_CONNECTION_EVENT_DATA expect_connection_event(DAT_EVENT_NUMBER number) const;

  // Each of these posts on `endpoint`.
  void send(DAT_LMR_TRIPLET from, std::uint64_t number, DAT_COMPLETION_FLAGS flags = signalled) const;
  void receive(DAT_LMR_TRIPLET into, std::uint64_t number) const;
  void write(DAT_LMR_TRIPLET from, DAT_RMR_TRIPLET to, std::uint64_t number) const;
  void read(DAT_LMR_TRIPLET into, DAT_RMR_TRIPLET from, std::uint64_t number) const;

  DAT_IA_HANDLE adapter = DAT_HANDLE_NULL;
  DAT_EVD_HANDLE async = DAT_HANDLE_NULL;
  DAT_PZ_HANDLE zone;
  DAT_EVD_HANDLE callers;
  DAT_EVD_HANDLE connections;
  DAT_EVD_HANDLE receives;
  DAT_EVD_HANDLE requests;
  DAT_EP_HANDLE endpoint;
  DAT_PSP_HANDLE service_point = DAT_HANDLE_NULL;
  DAT_CONN_QUAL qualifier = 0;
  std::deque<Memory> memories;
};

void call(DAT_EP_HANDLE endpoint, DAT_CONN_QUAL qualifier, std::string data = "",
          DAT_TIMEOUT timeout = patience, const std::string& host = "127.0.0.1");
/// Joins the two sides' `endpoint`s.
void connect(Side& client, Side& server);

/// Settings that allow only that link. Each call's are a little different, so each adapter has its own
/// engine. For "verbs" it puts a fake card in this process, and "self" gives adapters one engine.
[[nodiscard]] Variables only_over(const std::string& link);

/// Two connected sides.
class Connected : public testing::TestWithParam<std::string> {
 protected:
  Connected() { connect(client, server); }

  Side client{only_over(GetParam())};
  Side server{only_over(GetParam())};
};

inline const auto every_link = testing::Values("self", "shm", "tcp", "verbs");
inline const auto by_name = [](const auto& info) { return info.param; };

}  // namespace weft::test
