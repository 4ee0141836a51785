#pragma once

#include <cstddef>

#include "mpi/common/constants.hpp"
#include "mpi/common/error_class.hpp"

namespace weft::mpi {

/// The default is the standard's empty status.
struct Status {
  int source = any_source;
  int tag = any_tag;
  Count size = 0;  ///< In bytes.
  bool cancelled = false;
};

/// Where a call's status, or its array of them, goes. Only the ABI knows the layout.
class StatusOut {
 public:
  struct Format {
    /// Leaves MPI_ERROR alone.
    void (*write)(void* first, std::size_t index, const Status& status) noexcept;
    void (*write_with_success)(void* first, std::size_t index, const Status& status) noexcept;
    void (*write_error)(void* first, std::size_t index, ErrorClass error) noexcept;
  };

  /// For MPI_STATUS_IGNORE.
  StatusOut() = default;
  StatusOut(void* first, const Format& format) noexcept : first_(first), format_(&format) {}

  [[nodiscard]] bool is_wanted() const noexcept { return first_ != nullptr; }
  void set(const Status& status, std::size_t index = 0) const noexcept {
    if (is_wanted()) format_->write(first_, index, status);
  }
  void set_with_success(const Status& status, std::size_t index) const noexcept {
    if (is_wanted()) format_->write_with_success(first_, index, status);
  }
  void set_error(ErrorClass error, std::size_t index = 0) const noexcept {
    if (is_wanted()) format_->write_error(first_, index, error);
  }

 private:
  void* first_ = nullptr;
  const Format* format_ = nullptr;
};

}  // namespace weft::mpi
