#pragma once

#include "base/wire.hpp"
#include "fabric/operation.hpp"
#include "mpi/communicator/comm.hpp"

namespace weft::mpi {

/// Blocking messages between processes that are about to make a communicator, and so have no ranks in common.
/// They raise if the other process has ended.
class SideChannel {
 public:
  SideChannel(const Comm& parent, Channel channel, int tag) noexcept
      : context_(parent.context_of(channel)), tag_(tag) {}
  /// With no parent.
  SideChannel(Channel channel, std::string_view tag) noexcept;

  void send(fabric::PeerId to, Bytes message) const;
  [[nodiscard]] Blob receive(fabric::PeerId from) const;
  /// Both at once, so that two processes can each call it.
  [[nodiscard]] Blob swap(fabric::PeerId with, Bytes message) const;

  template <class T>
  [[nodiscard]] T receive_value(fabric::PeerId from) const {
    Blob message = receive(from);
    message.resize(sizeof(T));
    return load<T>(message.data());
  }

 private:
  void post(fabric::Send& send, fabric::PeerId to, Bytes message) const;

  std::uint64_t context_;
  std::uint64_t tag_;
};

}  // namespace weft::mpi
