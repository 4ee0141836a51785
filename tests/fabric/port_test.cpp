#include "fabric/port.hpp"

#include <gmock/gmock.h>
#include <sys/socket.h>

#include "base/wire.hpp"
#include "support/memory_cap.hpp"

namespace weft::fabric {
namespace {

using testing::HasSubstr;

// The other end announces that many bytes, sends some, and ends its side.
Result<Blob> swap_with_one_that_announces(std::uint64_t size, Bytes sent) {
  std::array<int, 2> ends{};
  ::socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data());
  const Fd ours(ends[0]);
  const Fd theirs(ends[1]);
  const Blob said =
      WireWriter().put_raw(std::as_bytes(std::span("Wftswap1", 8))).put(size).put_raw(sent).take();
  EXPECT_EQ(::send(theirs.get(), said.data(), said.size(), 0), said.size());
  ::shutdown(theirs.get(), SHUT_WR);
  const test::MemoryCap cap(8);
  return swap_over(ours.get(), {}, [] { return Result<>(); });
}

TEST(Swapping, TakesMemoryOnlyForWhatHasComeAndRefusesMoreThanTheLimit) {
  const Blob some(100'000, std::byte{7});
  EXPECT_EQ(swap_with_one_that_announces(some.size(), some).value(), some);
  EXPECT_THAT(swap_with_one_that_announces(1024 * mib, some).error().message, HasSubstr("hung up"));
  EXPECT_THAT(swap_with_one_that_announces(1024 * mib + 1, some).error().message,
              HasSubstr("limit is 1 GiB"));
}

}  // namespace
}  // namespace weft::fabric
