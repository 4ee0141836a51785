#include <complex>

#include "ofi/party.hpp"

namespace weft::test {
namespace {

class Accesses : public Pair {
 protected:
  Accesses() : Pair(with(FI_RMA_EVENT | FI_TRIGGER)) {}

  /// What the target is afterwards. It must have fetched what was there.
  template <class T>
  T after(fi_datatype type, fi_op op, T target, T operand, T comparand = {}) {
    std::array<T, 2> memory{target, target};
    const std::array<T, 2> operands{operand, operand};
    const std::array<T, 2> comparands{comparand, comparand};
    std::array<T, 2> fetched{};
    fid_mr* region = far.expose(memory.data(), sizeof memory, 1);
    must(op >= FI_CSWAP ? fi_compare_atomic(near.endpoint, operands.data(), 2, nullptr, comparands.data(),
                                            nullptr, fetched.data(), nullptr, 0, 0, 1, type, op, nullptr)
                        : fi_fetch_atomic(near.endpoint, operands.data(), 2, nullptr, fetched.data(), nullptr,
                                          0, 0, 1, type, op, nullptr));
    EXPECT_EQ(near.sent().flags, FI_ATOMIC | FI_READ);
    far.close(&region->fid);
    EXPECT_TRUE(fetched[0] == target && fetched[1] == target && memory[0] == memory[1]);
    return memory[1];
  }

  struct Case {
    fi_op op;
    int target, operand, comparand, result;
  };

  template <class T>
  void check(fi_datatype type, std::initializer_list<Case> cases) {
    for (const Case& one : cases) {
      EXPECT_TRUE(after<T>(type, one.op, T(one.target), T(one.operand), T(one.comparand)) == T(one.result))
          << "type " << type << ", operation " << one.op << ", comparand " << one.comparand;
    }
  }
  template <class T>
  void check_number(fi_datatype type) {
    check<T>(type, {{FI_SUM, 6, 3, 0, 9},
                    {FI_PROD, 6, 3, 0, 18},
                    {FI_LOR, 6, 0, 0, 1},
                    {FI_LAND, 6, 0, 0, 0},
                    {FI_LAND, 6, 3, 0, 1},
                    {FI_LXOR, 6, 3, 0, 0},
                    {FI_LXOR, 0, 3, 0, 1},
                    {FI_ATOMIC_READ, 6, 3, 0, 6},
                    {FI_ATOMIC_WRITE, 6, 3, 0, 3},
                    {FI_CSWAP, 6, 3, 6, 3},
                    {FI_CSWAP, 6, 3, 5, 6},
                    {FI_CSWAP_NE, 6, 3, 6, 6},
                    {FI_CSWAP_NE, 6, 3, 5, 3}});
  }
  template <class T>
  void check_real(fi_datatype type) {
    check_number<T>(type);
    const bool is_signed = T(-1) < T(0);
    check<T>(type, {{FI_MIN, 6, 3, 0, 3},
                    {FI_MAX, 6, -1, 0, is_signed ? 6 : -1},
                    {FI_CSWAP_LE, 6, 3, 6, 3},
                    {FI_CSWAP_LE, 6, 3, 7, 6},
                    {FI_CSWAP_LT, 6, 3, 6, 6},
                    {FI_CSWAP_LT, 6, 3, -1, is_signed ? 3 : 6},
                    {FI_CSWAP_GE, 6, 3, 6, 3},
                    {FI_CSWAP_GE, 6, 3, 5, 6},
                    {FI_CSWAP_GT, 6, 3, 6, 6},
                    {FI_CSWAP_GT, 6, 3, 7, 3}});
  }
  template <class T>
  void check_integer(fi_datatype type) {
    check_real<T>(type);
    check<T>(type,
             {{FI_BOR, 6, 3, 0, 7}, {FI_BAND, 6, 3, 0, 2}, {FI_BXOR, 6, 3, 0, 5}, {FI_MSWAP, 6, 9, 3, 5}});
  }
};
ON_EACH_LINK(Accesses);

TEST_P(Accesses, WriteAndReadAndTellTheTarget) {
  fid_cntr* writes = far.open_counter();
  fid_cntr* reads = far.open_counter();
  must(fi_ep_bind(far.endpoint, &reads->fid, FI_REMOTE_READ));
  std::string memory(300'001, ' ');
  must(fi_mr_bind(far.expose(memory.data(), memory.size(), 0), &writes->fid, FI_REMOTE_WRITE));
  for (const std::size_t size : {8, 300'000}) {
    const std::string text = text_of(size);
    must(fi_writedata(near.endpoint, text.data(), size, nullptr, ~size, 0, 1, 0, nullptr));
    const Done news = far.received();
    EXPECT_EQ(std::tuple(news.flags, news.len, news.data),
              std::tuple(FI_RMA | FI_REMOTE_WRITE | FI_REMOTE_CQ_DATA, size, ~size));
    EXPECT_TRUE(memory.substr(1, size) == text);
    EXPECT_EQ(near.sent().flags, FI_RMA | FI_WRITE);
    std::string back(size, ' ');
    must(fi_read(near.endpoint, back.data(), size, nullptr, 0, 1, 0, nullptr));
    EXPECT_EQ(near.sent().flags, FI_RMA | FI_READ);
    EXPECT_TRUE(back == text);
  }
  EXPECT_EQ(fi_cntr_wait(reads, 2, patience), 0);
  EXPECT_EQ(fi_cntr_read(writes), 2);
}

TEST_P(Accesses, ThatAreRefusedChangeNothingAndSayWhy) {
  std::string memory = "....";
  far.expose(memory.data(), 4, 1, FI_REMOTE_READ);
  far.expose(memory.data(), 4, 2, FI_REMOTE_WRITE);
  const auto write = [&](std::uint64_t offset, std::uint64_t key) {
    must(fi_writedata(near.endpoint, "ab", 2, nullptr, 0, 0, offset, key, nullptr));
    return near.sent().err;
  };
  EXPECT_EQ(write(0, 1), FI_EACCES);
  EXPECT_EQ(write(3, 2), FI_EFAULT);
  EXPECT_EQ(write(0, 3), FI_ENOKEY);
  char byte = 0;
  must(fi_read(near.endpoint, &byte, 1, nullptr, 0, 0, 2, nullptr));
  EXPECT_EQ(near.sent().err, FI_EACCES);
  EXPECT_EQ(memory, "....");
  EXPECT_TRUE(Party::is_empty(far.receives));
  fid_mr* twin = nullptr;
  EXPECT_EQ(fi_mr_reg(far.domain, &byte, 1, FI_REMOTE_READ, 0, 1, 0, &twin, nullptr), -FI_ENOKEY);
}

TEST_P(Accesses, EveryAtomicOperationWorksOnEveryType) {
  check_integer<std::int8_t>(FI_INT8);
  check_integer<std::uint8_t>(FI_UINT8);
  check_integer<std::int16_t>(FI_INT16);
  check_integer<std::uint16_t>(FI_UINT16);
  check_integer<std::int32_t>(FI_INT32);
  check_integer<std::uint32_t>(FI_UINT32);
  check_integer<std::int64_t>(FI_INT64);
  check_integer<std::uint64_t>(FI_UINT64);
  check_integer<__int128_t>(FI_INT128);
  check_integer<__uint128_t>(FI_UINT128);
  check_real<float>(FI_FLOAT);
  check_real<double>(FI_DOUBLE);
  check_real<long double>(FI_LONG_DOUBLE);
  check_number<std::complex<float>>(FI_FLOAT_COMPLEX);
  check_number<std::complex<double>>(FI_DOUBLE_COMPLEX);
  check_number<std::complex<long double>>(FI_LONG_DOUBLE_COMPLEX);
  std::size_t count = 0;
  EXPECT_EQ(fi_atomicvalid(near.endpoint, FI_FLOAT, FI_BOR, &count), -FI_EOPNOTSUPP);
  EXPECT_EQ(fi_atomicvalid(near.endpoint, FI_INT8, FI_ATOMIC_READ, &count), -FI_EOPNOTSUPP);
}

TEST_P(Accesses, TheAtomicsOfLaterVersionsWorkToo) {
  const auto subtract = [&](int type, std::uint16_t target, std::uint16_t amount) {
    fid_mr* region = far.expose(&target, 2, 1);
    must(fi_atomic(near.endpoint, &amount, 1, nullptr, 0, 0, 1, fi_datatype(type), fi_op(19), nullptr));
    EXPECT_EQ(near.sent().flags, FI_ATOMIC | FI_WRITE);
    far.close(&region->fid);
    return target;
  };
  EXPECT_EQ(subtract(FI_INT16, 3, 5), 0xFFFE);
  EXPECT_EQ(subtract(16, 0x4200, 0x3C00), 0x4000);  // 3 - 1, in half precision
  EXPECT_EQ(subtract(17, 0x4040, 0x3F80), 0x4000);  // and in bfloat16.
}

TEST_P(Accesses, TriggeredOnesWaitForTheirThresholds) {
  std::string memory = ".";
  far.expose(memory.data(), 1, 1);
  fid_cntr* counter = near.open_counter();
  fid_ep* alias = nullptr;
  must(fi_ep_alias(near.endpoint, &alias, FI_TRANSMIT | FI_TRIGGER));
  near.keep(alias);
  fi_triggered_context second{FI_TRIGGER_THRESHOLD, {{counter, 2}}};
  fi_triggered_context first{FI_TRIGGER_THRESHOLD, {{counter, 1}}};
  fi_triggered_context never{FI_TRIGGER_THRESHOLD, {{counter, 9}}};
  must(fi_write(alias, "2", 1, nullptr, 0, 0, 1, &second));
  must(fi_write(alias, "1", 1, nullptr, 0, 0, 1, &first));
  must(fi_send(alias, "9", 1, nullptr, 0, &never));
  must(fi_write(near.endpoint, "0", 1, nullptr, 0, 0, 1, nullptr));
  EXPECT_EQ(near.sent().op_context, nullptr);
  EXPECT_EQ(fi_close(&counter->fid), -FI_EBUSY);
  must(fi_cntr_add(counter, 2));
  EXPECT_EQ(near.sent().op_context, &first);
  EXPECT_EQ(near.sent().op_context, &second);
  EXPECT_EQ(memory, "2");
  must(fi_cancel(&alias->fid, &never));
  EXPECT_EQ(near.sent().err, FI_ECANCELED);
}

TEST(OldMemoryMode, HasAddressesAndTheProvidersKeysAndASendCanStayBehindAWrite) {
  const Hints hints = [](fi_info& asked) {
    asked.domain_attr->mr_mode = FI_MR_BASIC;
    asked.tx_attr->msg_order = FI_ORDER_SAW;
  };
  const Party near(hints);
  Party far(hints);
  const std::string text = text_of(8 << 20);
  std::string memory(text.size(), ' ');
  const std::uint64_t key = fi_mr_key(far.expose(memory.data(), memory.size(), 0));
  EXPECT_NE(fi_mr_key(far.expose(memory.data(), 1, 0)), key);
  must(fi_recv(far.endpoint, nullptr, 0, nullptr, 0, nullptr));
  must(fi_write(near.endpoint, text.data(), text.size(), nullptr, near.meet(far.name()),
                std::bit_cast<std::uint64_t>(memory.data()), key, nullptr));
  must(fi_inject(near.endpoint, "", 0, 0));
  EXPECT_EQ(far.received().err, 0);
  EXPECT_EQ(memory.back(), text.back());
  EXPECT_EQ(near.sent().err, 0);
}

}  // namespace
}  // namespace weft::test
