#pragma once

#include <condition_variable>
#include <deque>

#include "ofi/info.hpp"
#include "ofi/queues/error_data.hpp"
#include "ofi/queues/waiting.hpp"

namespace weft::ofi {

/// It belongs to no engine: their helpers fill it. For any thread, with or without an engine held.
class EventQueue final : public Object<fid_eq>, public Waitable {
 public:
  static int open(Fabric& fabric, fi_eq_attr* attributes, fid_eq** opened, void* context);
  ~EventQueue() override { leave_set(); }

  void add(std::uint32_t type, fid_t subject, void* context, std::uint64_t data);
  void add_connection_event(std::uint32_t type, fid_t subject, Bytes private_data = {}, Info info = {});
  void add_error(fid_t subject, void* context, std::uint64_t data, int number, ErrorData details);
  /// For an object that closes. Returns the handles of the connection requests among them.
  std::vector<fid_t> remove_all_of(fid_t subject);

  int control(int command, void* argument) override { return control_waiting(command, argument); }
  [[nodiscard]] bool may_sleep() override;

  ssize_t read(std::uint32_t* type, void* buffer, std::size_t size, std::uint64_t flags);
  ssize_t await(std::uint32_t* type, void* buffer, std::size_t size, int milliseconds, std::uint64_t flags);
  ssize_t read_error(fi_eq_err_entry* entry, std::uint64_t flags);
  ssize_t write(std::uint32_t type, const void* buffer, std::size_t size, std::uint64_t flags);

 private:
  struct Event {
    std::uint32_t type;
    fid_t subject;
    Blob bytes;
    std::size_t fixed_size;  // Private data beyond this is cut to fit the reader's buffer.
    Info info;
    int error = 0;
    ErrorData details;
  };

  EventQueue(Fabric& fabric, void* context);

  void push(Event event);

  Use<Fabric> fabric_;
  std::mutex lock_;
  std::condition_variable filled_;
  std::deque<Event> events_;
  ErrorShelf shelf_;
};

}  // namespace weft::ofi
