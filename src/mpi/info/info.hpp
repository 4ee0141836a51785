#pragma once

#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "mpi/common/object.hpp"

namespace weft::mpi {

/// The value of the key mpi_memory_alloc_kinds.
inline constexpr std::string_view memory_kinds = "mpi,system";

/// The longest key and value that the calling ABI allows, in characters.
struct InfoLimits {
  std::size_t key = 255;
  std::size_t value = 1023;
};

/// Keys and values, in the order in which the keys were first set. It works before MPI_Init too.
class Info final : public Object {
 public:
  static constexpr Kind object_kind = Kind::info;

  /// MPI_INFO_ENV
  [[nodiscard]] static Info& environment();
  /// MPI_Info_create_env. With no `arguments`, it asks the kernel for them.
  [[nodiscard]] static Ref<Info> describe_environment(std::span<const char* const> arguments = {});

  explicit Info(int predefined = not_predefined) noexcept : Object(object_kind, predefined) {}

  void set(std::string_view key, std::string_view value, InfoLimits limits = {});
  [[nodiscard]] std::optional<std::string> get(std::string_view key, InfoLimits limits = {}) const;
  void erase(std::string_view key, InfoLimits limits = {});

  [[nodiscard]] int size() const;
  [[nodiscard]] std::string nth_key(int n) const;
  [[nodiscard]] Ref<Info> duplicate() const;

 private:
  struct Entry {
    std::string key;
    std::string value;
  };

  mutable std::mutex mutex_;
  std::vector<Entry> entries_;
};

}  // namespace weft::mpi
