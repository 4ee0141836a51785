#pragma once

#include <netinet/in.h>

#include <map>

#include "link/verbs/adapter.hpp"

namespace weft::link::verbs {

/// Joins iWARP queue pairs, which only librdmacm can do. The pairs are ours, and it knows them by number.
class IwarpManager final : Watcher, Pinned {
 public:
  /// How to reach a pair that waits for its call. It goes on the wire as it is.
  struct Invitation {
    sockaddr_in6 listener;  ///< Or a sockaddr_in.
    std::uint32_t unused;
    std::uint64_t token;
  };

  /// One pair's part in it. It must go before the pair does.
  class Junction : Pinned {
   public:
    class Host {
     public:
      virtual ~Host() = default;
      /// Only for the side that calls, which must be the first to send.
      virtual void on_joined() = 0;
      virtual void on_trouble(Error cause) = 0;
    };

    Junction(IwarpManager& manager, Host& host, const ibv_qp& pair, const Limits& agreed);
    ~Junction() { manager_.junctions_.erase(token_); }

    [[nodiscard]] Invitation invitation() const noexcept { return {manager_.address_, 0, token_}; }
    [[nodiscard]] Result<> call(const Invitation& theirs);

   private:
    friend IwarpManager;

    [[nodiscard]] rdma_conn_param parameters() const noexcept;
    Result<> call_from_new_port();
    Result<> accept(Owned<rdma_cm_id> caller);
    Result<> advance(rdma_cm_event_type event, int status);

    IwarpManager& manager_;
    Host& host_;
    std::uint32_t pair_number_;
    std::uint8_t read_depth_;
    std::uint64_t token_ = make_random<std::uint64_t>();
    std::optional<std::uint64_t> their_token_;
    sockaddr_in6 their_listener_{};
    int ports_tried_ = 0;
    Owned<rdma_cm_id> id_;
  };

  IwarpManager(const Adapter& adapter, Poller& poller) noexcept
      : adapter_(adapter), calls_(adapter.calls().manager), poller_(poller) {}
  ~IwarpManager() override;

  [[nodiscard]] Result<> listen();

 private:
  void on_ready(int fd) override;
  void on_call(Owned<rdma_cm_id> caller, std::uint64_t token);
  Result<Owned<rdma_cm_id>> make_id(Junction* junction);

  const Adapter& adapter_;
  const Calls::Manager& calls_;
  Poller& poller_;
  Owned<rdma_event_channel, void> channel_;
  Owned<rdma_cm_id> listener_;
  sockaddr_in6 address_{};
  std::map<std::uint64_t, Junction*> junctions_;  // By token.
};

}  // namespace weft::link::verbs
