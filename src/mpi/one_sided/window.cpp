#include "mpi/one_sided/window.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "mpi/collective/collectives.hpp"
#include "mpi/inspection/retelling.hpp"
#include "mpi/pt2pt/transfer.hpp"

namespace weft::mpi {
namespace {

using one_sided::Control;
using one_sided::Target;

// What a rank tells the others about its part.
struct Card {
  fabric::RemoteRegion region;
  fabric::RemoteRegion lock_region;
  Aint unit;
  std::uint64_t offset;
};

struct Hint {
  std::string_view key;
  std::string_view initial;
  bool (*accepts)(std::string_view value);
};

bool is_truth(std::string_view value) { return value == "true" || value == "false"; }

bool is_ordering(std::string_view value) {
  const auto is_order = [](std::string_view word) {
    return word == "rar" || word == "raw" || word == "war" || word == "waw";
  };
  return value == "none" || std::ranges::all_of(split(value, ','), is_order);
}

// They are promises that Weft has no use for, apart from the one that shapes a shared window.
constexpr std::array<Hint, 8> known_hints{{
    {"no_locks", "false", is_truth},
    {"accumulate_ordering", "rar,raw,war,waw", is_ordering},
    {"accumulate_ops", "same_op_no_op",
     [](std::string_view value) { return value == "same_op" || value == "same_op_no_op"; }},
    {"mpi_accumulate_granularity", "0",
     [](std::string_view value) { return value.find_first_not_of("0123456789") == std::string_view::npos; }},
    {"same_size", "false", is_truth},
    {"same_disp_unit", "false", is_truth},
    {"alloc_shared_noncontig", "false", is_truth},
    {"mpi_memory_alloc_kinds", memory_kinds, [](std::string_view /*value*/) { return false; }},
}};

fabric::RemoteRegion expose(MutableBytes memory, const fabric::RegionOptions& options) {
  const fabric::Entry entry = engine().enter();
  Result<fabric::RemoteRegion> region = engine().expose(memory, options);
  if (!region) raise(ErrorClass::no_mem, "too many windows exist");
  return *region;
}

}  // namespace

Window::Window(Comm& comm, Flavor flavor, one_sided::Memory memory)
    : ErrorSubject(object_kind),
      targets_(comm.size()),
      flavor_(flavor),
      comm_(comm),
      memory_(std::move(memory)),
      hints_(make_ref<Info>()) {
  for (const Hint& hint : known_hints) hints_->set(hint.key, hint.initial);
}

Window::~Window() {
  if (is_open_) close();
}

void Window::open(MutableBytes part, Aint unit) {
  is_open_ = true;
  part_ = {part.data(), std::ssize(part), std::in_range<int>(unit) ? static_cast<int>(unit) : undefined};
  const bool is_dynamic = flavor_ == Flavor::dynamic;
  Control* control = memory_.control_of(comm_->rank());
  Target& self = own();
  // Only the engine knows what is attached to a dynamic window.
  self.is_direct = !is_dynamic;
  self.base = part.data();
  self.lock_words = control != nullptr ? &control->lock_words : &private_lock_words_;
  self.region =
      expose(part, {.is_sparse = is_dynamic, .guard = control != nullptr ? &control->guard : nullptr});
  self.lock_region = expose(std::as_writable_bytes(std::span(self.lock_words, 1)), {.is_watchable = true});

  const Card ours{self.region, self.lock_region, unit, memory_.offset()};
  std::vector<Card> cards(targets_.size());
  all_gather(Data::of_bytes(&ours, sizeof ours), Blocks(Data::of_bytes(cards.data(), sizeof ours)), *comm_);
  for (int rank = 0; rank < comm_->size(); ++rank) {
    Target& target = targets_[rank];
    const Card& card = cards[rank];
    target.rank = rank;
    target.peer = comm_->peers()[rank];
    target.region = card.region;
    target.lock_region = card.lock_region;
    target.unit = card.unit;
    if (Control* mapped = memory_.control_of(rank)) {
      target.is_direct = true;
      target.base = memory_.at(card.offset);
      target.guard = &mapped->guard;
      target.lock_words = &mapped->lock_words;
    }
    is_served_by_engine_ |= !target.is_direct;
  }
  const fabric::Entry entry = engine().enter();
  note_open(*this);
}

void Window::close() {
  const fabric::Entry entry = engine().enter();
  is_open_ = false;
  note_closed(*this);
  engine().withdraw(own().region.key);
  engine().withdraw(own().lock_region.key);
}

void Window::reject_rank(int rank, const char* name) const {
  reject(ErrorClass::rank, name, rank, fmt::format("the window's ranks are 0 to {}", targets_.size() - 1));
}

void Window::require_dynamic() const {
  if (flavor_ != Flavor::dynamic) {
    reject(ErrorClass::rma_flavor, "win", "a window of fixed memory",
           "the call needs one from MPI_Win_create_dynamic");
  }
}

void Window::attach(void* base, Aint size) {
  require_dynamic();
  if (size < 0) reject(ErrorClass::size, "size", size, "it must not be negative");
  if (base == nullptr && size != 0) reject(ErrorClass::base, "base", "NULL", "size is not 0");
  const fabric::Entry entry = engine().enter();
  if (size == 0) {
    empty_attachments_.push_back(base);
  } else if (!engine().attach(own().region.key, {static_cast<std::byte*>(base), std::size_t(size)})) {
    reject(ErrorClass::rma_attach, "base", fmt::format("{}", base),
           fmt::format("some of the {} bytes there are attached already", size));
  }
}

void Window::detach(const void* base) {
  require_dynamic();
  const fabric::Entry entry = engine().enter();
  if (const auto empty = std::ranges::find(empty_attachments_, base); empty != empty_attachments_.end()) {
    empty_attachments_.erase(empty);
  } else if (!engine().detach(own().region.key, base)) {
    reject(ErrorClass::rma_attach, "base", fmt::format("{}", base), "no attached memory starts there");
  }
}

std::string Window::name() const {
  const std::scoped_lock lock(name_mutex_);
  return name_;
}

void Window::set_name(std::string_view name) {
  const std::scoped_lock lock(name_mutex_);
  name_ = name.substr(0, name.find_last_not_of(' ') + 1);
}

void Window::set_hints(const Info& info) {
  for (const Hint& hint : known_hints) {
    const std::optional<std::string> value = info.get(hint.key);
    if (value && !value->empty() && hint.accepts(*value)) hints_->set(hint.key, *value);
  }
}

}  // namespace weft::mpi
