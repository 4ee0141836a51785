#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "mpi/datatype/data.hpp"

namespace weft::mpi::io {

/// The functions given to MPI_Register_datarep. Each returns whether it succeeded.
struct Conversions {
  /// `count` and `position` are in basic elements of `data`. An empty function copies the bytes.
  using Convert = std::function<bool(const Data& data, Count count, std::byte* in_file, Count position)>;

  Convert read;
  Convert write;
  std::function<bool(const Datatype& basic, Aint& extent)> extent;
  Count largest_count = 0;
};

/// How data looks in a file. One lives for good.
class Representation : Pinned {
 public:
  enum class Style : std::uint8_t { native, external32, custom };

  Representation(std::string_view name, Style style, Conversions conversions = {})
      : name_(name), style_(style), conversions_(std::move(conversions)) {}

  /// Raises MPI_ERR_UNSUPPORTED_DATAREP.
  [[nodiscard]] static const Representation& named(std::string_view name);
  /// MPI_Register_datarep
  static void add(std::string_view name, Conversions conversions);

  [[nodiscard]] const std::string& name() const noexcept { return name_; }
  [[nodiscard]] bool is_native() const noexcept { return style_ == Style::native; }
  /// If so, all that follows calls the program, and is only for its threads.
  [[nodiscard]] bool is_custom() const noexcept { return style_ == Style::custom; }

  /// Bytes in the file for one element.
  [[nodiscard]] Count size_of(const Datatype& type) const;
  /// A type whose bytes lie where the data of `type` does in a file.
  [[nodiscard]] Ref<const Datatype> layout_of(const Datatype& type) const;

  // Not for a native representation.
  void encode(const Data& data, std::byte* to) const;
  /// Converts as many basic elements as `from` holds.
  void decode(MutableBytes from, const Data& data) const;
  /// The bytes of `data` that are in the first `size` bytes of its form in the file.
  [[nodiscard]] Count native_size(const Data& data, Count size) const;

 private:
  template <class Visit>
  void for_each_within(const Data& data, Count size, const Visit& visit) const;
  void call(const Conversions::Convert& convert, const Data& data, Count native_bytes,
            std::byte* in_file) const;
  [[noreturn]] void fail(std::string_view cause) const;

  std::string name_;
  Style style_;
  Conversions conversions_;
};

}  // namespace weft::mpi::io
