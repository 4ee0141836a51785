// RMA and atomics.

#include "fabric/remote/update.hpp"
#include "ofi/endpoints/endpoint.hpp"
#include "ofi/memory_region.hpp"
#include "ofi/transfers/tables.hpp"

namespace weft::ofi {
namespace {

using fabric::Access;
using fabric::Element;
using fabric::Operator;
using std::size_t;
using std::uint64_t;

ssize_t submit(EndpointHandle& handle, const Order& order, const fi_rma_iov& target,
               FunctionRef<void(Outgoing&)> describe) {
  if (handle.sender == nullptr) return -FI_EOPNOTSUPP;
  if (!are_among(order.flags, transmit_flags | silent)) return -FI_EBADFLAGS;
  if ((order.flags & silent) != 0 && target.len > limits::inject_size) return -FI_EMSGSIZE;
  Entry entry = handle.engine.enter();
  return handle.sender->submit(entry, order, [&](Outgoing& operation) {
    operation.size = target.len;
    // Only the owner knows how large the region is.
    operation.access.region = {region_key(target.key), UINT64_MAX};
    operation.access.target = {target.addr, target.len};
    describe(operation);
  });
}

namespace rma {

template <uint64_t direction>
ssize_t transfer(EndpointHandle& handle, const fi_msg_rma* message, uint64_t flags) {
  Scatter memory;
  if (!memory.take(message->msg_iov, message->iov_count) || message->rma_iov_count > 1) return -FI_EINVAL;
  const Buffer data = memory.buffer();
  fi_rma_iov target = message->rma_iov_count == 1 ? message->rma_iov[0] : fi_rma_iov{};
  if (target.len < data.size) return -FI_EINVAL;
  target.len = data.size;
  const Order order{message->addr, FI_RMA | direction, flags, message->context, message->data};
  return submit(handle, order, target, [&](Outgoing& operation) {
    Access& access = operation.access;
    access.kind = direction == FI_WRITE ? Access::Kind::put : Access::Kind::get;
    (direction == FI_WRITE ? access.source : access.result) = data;
  });
}

template <uint64_t direction>
ssize_t vector(EndpointHandle& handle, const iovec* parts, void** /*regions*/, size_t count, fi_addr_t peer,
               uint64_t address, uint64_t key, void* context) {
  const fi_rma_iov target{address, SIZE_MAX, key};
  const fi_msg_rma message{parts, nullptr, count, peer, &target, 1, context, 0};
  return transfer<direction>(handle, &message, handle.send_flags);
}

ssize_t put(EndpointHandle& handle, const void* data, const fi_rma_iov& target, const Order& order) {
  return submit(handle, order, target,
                [&](Outgoing& operation) { operation.access.source = Buffer::of(data, target.len); });
}

ssize_t read(EndpointHandle& handle, void* data, size_t size, void* /*region*/, fi_addr_t peer,
             uint64_t address, uint64_t key, void* context) {
  const iovec part{data, size};
  return vector<FI_READ>(handle, &part, nullptr, 1, peer, address, key, context);
}
ssize_t write(EndpointHandle& handle, const void* data, size_t size, void* /*region*/, fi_addr_t peer,
              uint64_t address, uint64_t key, void* context) {
  return put(handle, data, {address, size, key}, {peer, FI_RMA | FI_WRITE, handle.send_flags, context});
}
ssize_t inject(EndpointHandle& handle, const void* data, size_t size, fi_addr_t peer, uint64_t address,
               uint64_t key) {
  return put(handle, data, {address, size, key}, {peer, FI_RMA | FI_WRITE, FI_INJECT | silent});
}
ssize_t writedata(EndpointHandle& handle, const void* data, size_t size, void* /*region*/,
                  uint64_t remote_data, fi_addr_t peer, uint64_t address, uint64_t key, void* context) {
  return put(handle, data, {address, size, key},
             {peer, FI_RMA | FI_WRITE, handle.send_flags | FI_REMOTE_CQ_DATA, context, remote_data});
}
ssize_t injectdata(EndpointHandle& handle, const void* data, size_t size, uint64_t remote_data,
                   fi_addr_t peer, uint64_t address, uint64_t key) {
  return put(handle, data, {address, size, key},
             {peer, FI_RMA | FI_WRITE, FI_INJECT | silent | FI_REMOTE_CQ_DATA, nullptr, remote_data});
}

}  // namespace rma

namespace atomic {

enum class Form : std::uint8_t { plain, fetch, compare };

struct Arithmetic {
  Operator op;
  Element element;
  size_t size;
};

std::optional<Arithmetic> arithmetic_for(Form form, unsigned type, unsigned op) noexcept {
  // In libfabric's order.
  static constexpr std::array elements{Element::int8,
                                       Element::uint8,
                                       Element::int16,
                                       Element::uint16,
                                       Element::int32,
                                       Element::uint32,
                                       Element::int64,
                                       Element::uint64,
                                       Element::float32,
                                       Element::float64,
                                       Element::complex_float32,
                                       Element::complex_float64,
                                       Element::long_double,
                                       Element::complex_long_double,
                                       Element::int128,
                                       Element::uint128,
                                       Element::float16,
                                       Element::brain_float};
  static constexpr std::array operators{Operator::min,
                                        Operator::max,
                                        Operator::sum,
                                        Operator::prod,
                                        Operator::number_or,
                                        Operator::number_and,
                                        Operator::bor,
                                        Operator::band,
                                        Operator::number_xor,
                                        Operator::bxor,
                                        Operator::no_op,
                                        Operator::replace,
                                        Operator::swap_if_equal,
                                        Operator::swap_if_unequal,
                                        Operator::swap_if_at_most,
                                        Operator::swap_if_less,
                                        Operator::swap_if_at_least,
                                        Operator::swap_if_greater,
                                        Operator::swap_masked,
                                        Operator::subtract};
  static_assert(elements[added::brain_float] == Element::brain_float &&
                operators[added::difference] == Operator::subtract);
  if (type >= elements.size() || op >= operators.size()) return std::nullopt;
  const Arithmetic found{operators[op], elements[type], size_of(elements[type])};
  const size_t operands = operands_of(found.op);
  const bool has_form =
      form == Form::compare ? operands == 2 : operands == 1 || (operands == 0 && form == Form::fetch);
  return has_form && fabric::Update::of(false, found.op, found.element, {0, found.size})
             ? std::optional(found)
             : std::nullopt;
}

/// A list of elements in the caller's memory.
struct Elements {
  const fi_ioc* parts = nullptr;
  size_t count = 0;
};

// The engine takes each new value together with what it is compared with.
Blob interleave(const Buffer& values, const Buffer& comparands, size_t element_size) {
  Blob pairs(2 * values.size);
  for (size_t at = 0; at < values.size; at += element_size) {
    values.read(at, {&pairs[2 * at], element_size});
    comparands.read(at, {&pairs[2 * at + element_size], element_size});
  }
  return pairs;
}

ssize_t update(EndpointHandle& handle, Form form, const fi_msg_atomic& message, Elements comparands,
               Elements results, uint64_t flags) {
  const std::optional<Arithmetic> arithmetic = arithmetic_for(form, message.datatype, message.op);
  if (!arithmetic) return -FI_EOPNOTSUPP;
  const bool only_reads = arithmetic->op == Operator::no_op;
  Scatter source;
  Scatter compared;
  Scatter result;
  if (message.rma_iov_count != 1 ||
      (!only_reads && !source.take(message.msg_iov, message.iov_count, arithmetic->size)) ||
      !compared.take(comparands.parts, comparands.count, arithmetic->size) ||
      !result.take(results.parts, results.count, arithmetic->size)) {
    return -FI_EINVAL;
  }
  const fi_rma_ioc& target = message.rma_iov[0];
  const size_t size = (only_reads ? result : source).buffer().size;
  if (target.count < size / arithmetic->size || (form != Form::plain && result.buffer().size < size) ||
      (form == Form::compare && compared.buffer().size < size)) {
    return -FI_EINVAL;
  }
  const Order order{message.addr, FI_ATOMIC | (form == Form::plain ? FI_WRITE : FI_READ), flags,
                    message.context, message.data};
  return submit(handle, order, {target.addr, size, target.key}, [&](Outgoing& operation) {
    Access& access = operation.access;
    access.kind = Access::Kind::update;
    access.op = arithmetic->op;
    access.element = arithmetic->element;
    access.fetches = form != Form::plain;
    access.source = source.buffer();
    access.result = result.buffer();
    if (form == Form::compare)
      operation.copy = interleave(source.buffer(), compared.buffer(), arithmetic->size);
  });
}

/// What the calls with no message structure say of their target.
struct Call {
  fi_addr_t peer;
  uint64_t address;
  uint64_t key;
  fi_datatype type;
  fi_op op;
  void* context;
  uint64_t flags;
};

ssize_t update(EndpointHandle& handle, Form form, const Call& call, Elements values, Elements comparands = {},
               Elements results = {}) {
  const fi_rma_ioc target{call.address, SIZE_MAX, call.key};
  const fi_msg_atomic message{values.parts, nullptr, values.count, call.peer, &target, 1,
                              call.type,    call.op, call.context, 0};
  return update(handle, form, message, comparands, results, call.flags);
}

ssize_t update_contiguous(EndpointHandle& handle, Form form, const Call& call, size_t count,
                          const void* values, const void* comparands = nullptr, void* results = nullptr) {
  const std::array<fi_ioc, 3> parts{{{const_cast<void*>(values), count},
                                     {const_cast<void*>(comparands), form == Form::compare ? count : 0},
                                     {results, form != Form::plain ? count : 0}}};
  return update(handle, form, call, {parts.data(), 1}, {&parts[1], 1}, {&parts[2], 1});
}

ssize_t write(EndpointHandle& handle, const void* values, size_t count, void* /*region*/, fi_addr_t peer,
              uint64_t address, uint64_t key, fi_datatype type, fi_op op, void* context) {
  return update_contiguous(handle, Form::plain, {peer, address, key, type, op, context, handle.send_flags},
                           count, values);
}
ssize_t writev(EndpointHandle& handle, const fi_ioc* values, void** /*regions*/, size_t count, fi_addr_t peer,
               uint64_t address, uint64_t key, fi_datatype type, fi_op op, void* context) {
  return update(handle, Form::plain, {peer, address, key, type, op, context, handle.send_flags},
                {values, count});
}
ssize_t writemsg(EndpointHandle& handle, const fi_msg_atomic* message, uint64_t flags) {
  return update(handle, Form::plain, *message, {}, {}, flags);
}
ssize_t inject(EndpointHandle& handle, const void* values, size_t count, fi_addr_t peer, uint64_t address,
               uint64_t key, fi_datatype type, fi_op op) {
  return update_contiguous(handle, Form::plain, {peer, address, key, type, op, nullptr, FI_INJECT | silent},
                           count, values);
}
ssize_t fetch(EndpointHandle& handle, const void* values, size_t count, void* /*region*/, void* results,
              void* /*result_region*/, fi_addr_t peer, uint64_t address, uint64_t key, fi_datatype type,
              fi_op op, void* context) {
  return update_contiguous(handle, Form::fetch, {peer, address, key, type, op, context, handle.send_flags},
                           count, values, nullptr, results);
}
ssize_t fetchv(EndpointHandle& handle, const fi_ioc* values, void** /*regions*/, size_t count,
               fi_ioc* results, void** /*result_regions*/, size_t result_count, fi_addr_t peer,
               uint64_t address, uint64_t key, fi_datatype type, fi_op op, void* context) {
  return update(handle, Form::fetch, {peer, address, key, type, op, context, handle.send_flags},
                {values, count}, {}, {results, result_count});
}
ssize_t fetchmsg(EndpointHandle& handle, const fi_msg_atomic* message, fi_ioc* results,
                 void** /*result_regions*/, size_t result_count, uint64_t flags) {
  return update(handle, Form::fetch, *message, {}, {results, result_count}, flags);
}
ssize_t compare(EndpointHandle& handle, const void* values, size_t count, void* /*region*/,
                const void* comparands, void* /*comparand_region*/, void* results, void* /*result_region*/,
                fi_addr_t peer, uint64_t address, uint64_t key, fi_datatype type, fi_op op, void* context) {
  return update_contiguous(handle, Form::compare, {peer, address, key, type, op, context, handle.send_flags},
                           count, values, comparands, results);
}
ssize_t comparev(EndpointHandle& handle, const fi_ioc* values, void** /*regions*/, size_t count,
                 const fi_ioc* comparands, void** /*comparand_regions*/, size_t comparand_count,
                 fi_ioc* results, void** /*result_regions*/, size_t result_count, fi_addr_t peer,
                 uint64_t address, uint64_t key, fi_datatype type, fi_op op, void* context) {
  return update(handle, Form::compare, {peer, address, key, type, op, context, handle.send_flags},
                {values, count}, {comparands, comparand_count}, {results, result_count});
}
ssize_t comparemsg(EndpointHandle& handle, const fi_msg_atomic* message, const fi_ioc* comparands,
                   void** /*comparand_regions*/, size_t comparand_count, fi_ioc* results,
                   void** /*result_regions*/, size_t result_count, uint64_t flags) {
  return update(handle, Form::compare, *message, {comparands, comparand_count}, {results, result_count},
                flags);
}

template <Form form>
int valid(EndpointHandle& handle, fi_datatype type, fi_op op, size_t* count) {
  const std::optional<Arithmetic> arithmetic = arithmetic_for(form, type, op);
  if (!arithmetic || handle.sender == nullptr) return -FI_EOPNOTSUPP;
  *count = handle.endpoint->longest_message() / arithmetic->size;
  return 0;
}

}  // namespace atomic
}  // namespace

int query_atomic(Domain& /*domain*/, fi_datatype type, fi_op op, fi_atomic_attr* attributes, uint64_t flags) {
  using atomic::Form;
  if (flags == FI_TAGGED) return -FI_ENOSYS;
  if (flags != 0 && flags != FI_FETCH_ATOMIC && flags != FI_COMPARE_ATOMIC) return -FI_EBADFLAGS;
  const Form form = flags == 0 ? Form::plain : flags == FI_FETCH_ATOMIC ? Form::fetch : Form::compare;
  const std::optional<atomic::Arithmetic> arithmetic = atomic::arithmetic_for(form, type, op);
  if (!arithmetic) return -FI_EOPNOTSUPP;
  *attributes = {.count = limits::message_size / arithmetic->size, .size = arithmetic->size};
  return 0;
}

fi_ops_rma rma_table{sizeof(fi_ops_rma),
                     Via<&rma::read>::call,
                     Via<&rma::vector<FI_READ>>::call,
                     Via<&rma::transfer<FI_READ>>::call,
                     Via<&rma::write>::call,
                     Via<&rma::vector<FI_WRITE>>::call,
                     Via<&rma::transfer<FI_WRITE>>::call,
                     Via<&rma::inject>::call,
                     Via<&rma::writedata>::call,
                     Via<&rma::injectdata>::call};

fi_ops_atomic atomic_table{sizeof(fi_ops_atomic),
                           Via<&atomic::write>::call,
                           Via<&atomic::writev>::call,
                           Via<&atomic::writemsg>::call,
                           Via<&atomic::inject>::call,
                           Via<&atomic::fetch>::call,
                           Via<&atomic::fetchv>::call,
                           Via<&atomic::fetchmsg>::call,
                           Via<&atomic::compare>::call,
                           Via<&atomic::comparev>::call,
                           Via<&atomic::comparemsg>::call,
                           Via<&atomic::valid<atomic::Form::plain>>::call,
                           Via<&atomic::valid<atomic::Form::fetch>>::call,
                           Via<&atomic::valid<atomic::Form::compare>>::call};

}  // namespace weft::ofi
