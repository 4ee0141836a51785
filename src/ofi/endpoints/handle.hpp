#pragma once

#include "ofi/transfers/mailbox.hpp"
#include "ofi/transfers/sender.hpp"

namespace weft::ofi {

/// Whatever libfabric calls a fid_ep: an endpoint, an alias of one, or a context. It is a way to a transmit
/// context, a receive context or both, with default flags of its own.
class EndpointHandle : public Object<fid_ep> {
 public:
  /// Completion queues and counters.
  int bind(fid_t other, std::uint64_t flags) override;
  int control(int command, void* argument) override;

  ssize_t cancel(void* context);
  int get_option(int level, int name, void* value, std::size_t* size);
  int set_option(int level, int name, const void* value, std::size_t size);

  fabric::Engine& engine;
  // Each is null if the handle has none.
  Endpoint* endpoint = nullptr;
  Sender* sender = nullptr;
  Mailbox* mailbox = nullptr;

  std::uint64_t send_flags = 0;
  std::uint64_t receive_flags = 0;
  bool is_directed = false;  ///< A receive heeds its source address.
  const Use<Domain> domain;

 protected:
  EndpointHandle(Domain& owner, std::size_t kind, void* context);

  /// With the engine held.
  [[nodiscard]] virtual int enable() { return 0; }

 private:
  int bind_queue(CompletionQueue& queue, std::uint64_t flags);
  int bind_counter(Counter& counter, std::uint64_t flags);
  int make_alias(const struct fi_alias& wanted);
  [[nodiscard]] std::uint64_t* flags_for(std::uint64_t direction) noexcept;
};

/// Gives an option's value to fi_getopt().
[[nodiscard]] inline int report_option(std::size_t option, void* value, std::size_t* size) noexcept {
  return copy_out(bytes_of(option), value, size);
}

}  // namespace weft::ofi
