#pragma once

#include "ofi/domain.hpp"

namespace weft::ofi {

struct Completion {
  void* context;
  std::uint64_t flags;
  std::size_t size = 0;
  void* buffer = nullptr;
  std::uint64_t data = 0;
  std::uint64_t tag = 0;
  fi_addr_t source = FI_ADDR_NOTAVAIL;
};

/// It grows as needed, so it never overruns. Errors keep their place among the other entries.
class CompletionQueue final : public Object<fid_cq>, public Waitable {
 public:
  static int open(Domain& domain, fi_cq_attr* attributes, fid_cq** opened, void* context);
  ~CompletionQueue() override { leave_set(); }

  [[nodiscard]] Domain& domain() const noexcept { return *domain_; }

  // These need the engine held.
  [[gnu::always_inline]] void add(const Completion& completion) {
    if (added_ - taken_ == capacity_) [[unlikely]]
      grow();
    ring_[added_++ & (capacity_ - 1)] = completion;
    tell();
  }
  void add_error(const Completion& completion, int number, ErrorData details, std::size_t overflow = 0);
  [[nodiscard]] bool is_empty() const noexcept { return added_ == taken_ && errors_.empty(); }

  int control(int command, void* argument) override { return control_waiting(command, argument); }
  [[nodiscard]] bool may_sleep() override;

  ssize_t read(void* buffer, std::size_t count);
  ssize_t read_from(void* buffer, std::size_t count, fi_addr_t* sources);
  ssize_t await(void* buffer, std::size_t count, const void* condition, int milliseconds);
  ssize_t await_from(void* buffer, std::size_t count, fi_addr_t* sources, const void* condition,
                     int milliseconds);
  ssize_t read_error(fi_cq_err_entry* entry, std::uint64_t flags);
  int signal();

 private:
  struct Failed {
    std::uint64_t place;  // How many good entries came before it.
    Completion completion;
    int number;
    std::size_t overflow;
    ErrorData details;
  };

  CompletionQueue(Domain& domain, fi_cq_format format, void* context);

  void tell() noexcept {
    engine_.announce();
    raise();
  }
  void grow();
  ssize_t take(void* buffer, std::size_t count, fi_addr_t* sources) noexcept;

  fabric::Engine& engine_;
  std::unique_ptr<Completion[]> ring_;
  std::size_t capacity_ = 0;  // A power of two.
  std::uint64_t added_ = 0;
  std::uint64_t taken_ = 0;
  fi_cq_format format_;
  bool is_signalled_ = false;
  std::deque<Failed> errors_;
  ErrorShelf shelf_;
  Use<Domain> domain_;
};

}  // namespace weft::ofi
