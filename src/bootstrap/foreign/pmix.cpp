#include <dlfcn.h>
#include <fmt/core.h>
#include <pmix.h>

#include <cstdlib>

#include "bootstrap/foreign/manager.hpp"

namespace weft::bootstrap {
namespace {

constexpr const char* library_name = "libpmix.so.2";

/// The library is never unloaded, since it has a thread.
struct Client {
  decltype(&PMIx_Init) init;
  decltype(&PMIx_Finalize) finalize;
  decltype(&PMIx_Abort) abort_job;
  decltype(&PMIx_Put) put;
  decltype(&PMIx_Commit) commit;
  decltype(&PMIx_Fence) fence;
  decltype(&PMIx_Get) get;
  decltype(&PMIx_Error_string) error_string;
};

Result<Client> load_client() {
  void* library = ::dlopen(library_name, RTLD_NOW | RTLD_LOCAL);
  const auto find = [&]<class Function>(Function*& function, const char* name) {
    function = reinterpret_cast<Function*>(::dlsym(library, name));
    return function != nullptr;
  };
  Client client{};
  if (library != nullptr && find(client.init, "PMIx_Init") && find(client.finalize, "PMIx_Finalize") &&
      find(client.abort_job, "PMIx_Abort") && find(client.put, "PMIx_Put") &&
      find(client.commit, "PMIx_Commit") && find(client.fence, "PMIx_Fence") &&
      find(client.get, "PMIx_Get") && find(client.error_string, "PMIx_Error_string")) {
    return client;
  }
  return fail(Errc::unreachable,
              fmt::format("it speaks PMIx, whose client library does not load ({}). Install it, "
                          "or add the folder of the launcher's {} to LD_LIBRARY_PATH",
                          ::dlerror(), library_name));
}

class Pmix final : public Manager {
 public:
  explicit Pmix(const Client& client) noexcept : client_(client) {}

  Result<> open();
  [[nodiscard]] Place place() const override { return place_; }
  Result<std::vector<Blob>> share(Bytes ours, int speakers) override;
  void finalize() noexcept override { client_.finalize(nullptr, 0); }
  void abort_job(int status) noexcept override { client_.abort_job(status, "", nullptr, 0); }

 private:
  using Value = std::unique_ptr<pmix_value_t, void (*)(void*)>;

  [[nodiscard]] Result<> check(pmix_status_t status, std::string_view call) const {
    if (status == PMIX_SUCCESS) return {};
    return fail(Errc::system, fmt::format("{} failed: {}", call, client_.error_string(status)));
  }
  [[nodiscard]] Result<Value> get(pmix_rank_t rank, const char* key) const;
  [[nodiscard]] int number(pmix_rank_t rank, const char* key, int otherwise) const;
  [[nodiscard]] Result<> fence() const;

  Client client_;
  pmix_proc_t self_{};
  Place place_;
  int round_ = 0;
};

Result<> Pmix::open() {
  if (auto begun = check(client_.init(&self_, nullptr, 0), "PMIx_Init"); !begun) return begun;
  place_ = {.rank = static_cast<int>(self_.rank),
            .size = number(PMIX_RANK_WILDCARD, PMIX_JOB_SIZE, 0),
            .program = number(self_.rank, PMIX_APPNUM, 0),
            .local_rank = number(self_.rank, PMIX_LOCAL_RANK, 0),
            .local_size = number(PMIX_RANK_WILDCARD, PMIX_LOCAL_SIZE, 1)};
  if (place_.rank >= 0 && place_.rank < place_.size) return {};
  return fail(Errc::bad_frame, "PMIx does not tell the job's size");
}

Result<Pmix::Value> Pmix::get(pmix_rank_t rank, const char* key) const {
  pmix_proc_t whose = self_;
  whose.rank = rank;
  pmix_value_t* value = nullptr;
  return check(client_.get(&whose, key, nullptr, 0, &value), "PMIx_Get").map([&] {
    return Value(value, std::free);
  });
}

int Pmix::number(pmix_rank_t rank, const char* key, int otherwise) const {
  const Result<Value> value = get(rank, key);
  if (value && (*value)->type == PMIX_UINT16) return (*value)->data.uint16;
  if (value && ((*value)->type == PMIX_UINT32 || (*value)->type == PMIX_INT)) return (*value)->data.integer;
  return otherwise;
}

Result<> Pmix::fence() const {
  pmix_proc_t everyone = self_;
  everyone.rank = PMIX_RANK_WILDCARD;
  const pmix_info_t collect{.key = PMIX_COLLECT_DATA, .value = {.type = PMIX_BOOL, .data = {.flag = true}}};
  return check(client_.commit(), "PMIx_Commit").and_then([&] {
    return check(client_.fence(&everyone, 1, &collect, 1), "PMIx_Fence");
  });
}

Result<std::vector<Blob>> Pmix::share(Bytes ours, int speakers) {
  pmix_key_t key{};
  fmt::format("weft-{}", ++round_).copy(key, PMIX_MAX_KEYLEN);
  // With its size in front, since not every version can store nothing.
  Blob sized = WireWriter().put_sized(ours).take();
  pmix_value_t value{.type = PMIX_BYTE_OBJECT,
                     .data = {.bo = {reinterpret_cast<char*>(sized.data()), sized.size()}}};
  const Result<> stored =
      place_.rank < speakers ? check(client_.put(PMIX_GLOBAL, key, &value), "PMIx_Put") : Result<>();
  if (auto met = stored.and_then([&] { return fence(); }); !met) return Failure(met.error());

  std::vector<Blob> parts;
  for (int rank = 0; rank < speakers; ++rank) {
    const Result<Value> part = get(rank, key);
    if (!part) return Failure(part.error());
    if ((*part)->type != PMIX_BYTE_OBJECT)
      return fail(Errc::bad_frame, fmt::format("PMIx has garbled the address of rank {}", rank));
    const pmix_byte_object_t& object = (*part)->data.bo;
    parts.push_back(WireReader(std::as_bytes(std::span(object.bytes, object.size))).get_blob());
    std::free(object.bytes);
  }
  return parts;
}

}  // namespace

Result<std::unique_ptr<Manager>> connect_pmix() {
  const Result<Client> client = load_client();
  if (!client) return Failure(client.error());
  auto pmix = std::make_unique<Pmix>(*client);
  if (auto opened = pmix->open(); !opened) return Failure(opened.error());
  return pmix;
}

}  // namespace weft::bootstrap
