#pragma once

#include <unordered_map>

#include "base/net/socket.hpp"
#include "dat/object.hpp"

namespace weft::dat {

class Dispatcher;

/// An IP address that a program can be given a pointer to.
class HostAddress {
 public:
  HostAddress() = default;
  explicit HostAddress(const net::Endpoint& host) noexcept;

  [[nodiscard]] DAT_IA_ADDRESS_PTR pointer() noexcept { return reinterpret_cast<sockaddr*>(&storage_); }
  [[nodiscard]] const net::Endpoint& host() const noexcept { return host_; }
  [[nodiscard]] std::string text() const;

 private:
  net::Endpoint host_{};
  sockaddr_in6 storage_{};
};

/// One open of an interface adapter (IA).
class Adapter final : public Typed<DAT_HANDLE_TYPE_IA, DAT_INVALID_HANDLE_IA> {
 public:
  Adapter(std::shared_ptr<Station> its_station, const DAT_PROVIDER& its_provider, const net::Endpoint& host);

  template <class T, class... Args>
  T& make(Args&&... args) {
    auto object = std::make_shared<T>(*this, std::forward<Args>(args)...);
    adopt(object);
    return *object;
  }
  void adopt(const std::shared_ptr<Object>& object) { objects_.emplace(object.get(), object); }
  void free(Entry& entry, Object& object);

  /// Whether the program has left an object that it made.
  [[nodiscard]] bool has_objects() const noexcept;
  /// Frees every object. The result keeps the station alive until the caller has left its engine.
  [[nodiscard]] std::shared_ptr<Station> shut(Entry& entry);

  /// libdat2 gives programs a number of its own in place of handle().
  [[nodiscard]] DAT_IA_HANDLE public_handle() const noexcept;
  void post_async_event(DAT_EVENT_NUMBER number, const Object& subject, DAT_COUNT reason) const;

  const DAT_PROVIDER& provider;
  HostAddress address;
  std::shared_ptr<Dispatcher> async_events;
  /// Set while it is open.
  std::shared_ptr<Adapter> self;

  std::string mtu_text;
  std::vector<DAT_NAMED_ATTR> named_attributes;

 private:
  std::shared_ptr<Station> station_share_;
  std::unordered_map<Object*, std::shared_ptr<Object>> objects_;
};

/// A protection zone (PZ).
class Zone final : public Typed<DAT_HANDLE_TYPE_PZ, DAT_INVALID_HANDLE_PZ> {
 public:
  explicit Zone(Adapter& adapter) : Typed(adapter) {}
};

}  // namespace weft::dat
