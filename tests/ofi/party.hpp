#pragma once

#include <gtest/gtest.h>
#include <netinet/in.h>
#include <rdma/fi_atomic.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_rma.h>
#include <rdma/fi_tagged.h>
#include <rdma/fi_trigger.h>

#include <functional>

namespace weft::test {

inline constexpr std::uint32_t api = FI_VERSION(1, 17);
inline constexpr int patience = 30'000;  ///< Milliseconds.

/// Throws unless a call has succeeded.
void must(ssize_t result);

using Hints = std::function<void(fi_info&)>;
using Info = std::unique_ptr<fi_info, void (*)(fi_info*)>;

/// By default a reliable datagram endpoint on loopback, for every kind of transfer. Null if there is none.
[[nodiscard]] Info find_info(const Hints& hints = {}, std::uint32_t version = api);
[[nodiscard]] Hints with(std::uint64_t caps);

/// A completion, good or not.
struct Done : fi_cq_err_entry {
  fi_addr_t source = FI_ADDR_NOTAVAIL;
  std::string why;
};

/// A domain of its own, with one of each thing that an endpoint needs. It closes all that it has opened.
class Party {
 public:
  explicit Party(const Hints& hints = {}, std::uint32_t version = api);
  Party(const Party&) = delete;
  Party& operator=(const Party&) = delete;
  ~Party();

  /// Bound to the queues and the address vector, and then to `also`, and enabled.
  fid_ep* open_endpoint(fi_info* from = nullptr, fid_t also = nullptr);
  fid_cq* open_queue(fi_cq_attr attributes);
  fid_cntr* open_counter(fi_cntr_attr attributes = {.wait_obj = FI_WAIT_UNSPEC});
  fid_av* open_addresses(fi_av_attr attributes = {});
  fid_mr* expose(void* memory, std::size_t size, std::uint64_t key,
                 std::uint64_t access = FI_REMOTE_READ | FI_REMOTE_WRITE);
  template <class Fid>
  Fid* keep(Fid* opened) {
    opened_.push_back(&opened->fid);
    return opened;
  }
  void close(fid_t handle);

  [[nodiscard]] sockaddr_in name() const { return name_of(&endpoint->fid); }
  [[nodiscard]] static sockaddr_in name_of(fid_t handle);
  fi_addr_t meet(const sockaddr_in& other) const;

  [[nodiscard]] Done sent() const { return next_of(transmits); }
  [[nodiscard]] Done received() const { return next_of(receives); }
  [[nodiscard]] static Done next_of(fid_cq* queue);
  [[nodiscard]] static bool is_empty(fid_cq* queue) { return fi_cq_read(queue, nullptr, 0) == -FI_EAGAIN; }

  Info info;
  fid_fabric* fabric = nullptr;
  fid_domain* domain = nullptr;
  fid_eq* events = nullptr;
  fid_av* addresses = nullptr;
  fid_cq* transmits = nullptr;
  fid_cq* receives = nullptr;
  fid_ep* endpoint = nullptr;

 private:
  std::vector<fid_t> opened_;
};

/// Runs on each link.
class OnLinks : public testing::TestWithParam<std::string> {
 protected:
  OnLinks() { ::setenv("WEFT_LINKS", GetParam().c_str(), 1); }
  ~OnLinks() override { ::unsetenv("WEFT_LINKS"); }
};

/// Two parties, each of which has the other at address 0.
class Pair : public OnLinks {
 protected:
  explicit Pair(const Hints& hints = {}) : near(hints), far(hints) {
    near.meet(far.name());
    far.meet(near.name());
  }

  Party near;
  Party far;
};

#define ON_EACH_LINK(Suite) \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::Values("shm", "tcp"), [](const auto& run) { return run.param; })

/// Bytes that differ with the place and the size.
[[nodiscard]] std::string text_of(std::size_t size);

}  // namespace weft::test
