#include "mpi/io/hints.hpp"

#include <array>

#include "base/text.hpp"

namespace weft::mpi::io {
namespace {

// A Piece counts in 32 bits.
constexpr Count largest_number = Count{1} << 30;

constexpr std::array<std::pair<std::string_view, Count Hints::*>, 3> numbers{{
    {"cb_buffer_size", &Hints::window_size},
    {"cb_nodes", &Hints::aggregators},
    {"ind_rd_buffer_size", &Hints::sieve_size},
}};

constexpr std::array<std::pair<std::string_view, Hints::Choice Hints::*>, 3> choices{{
    {"romio_cb_read", &Hints::buffers_reads},
    {"romio_cb_write", &Hints::buffers_writes},
    {"romio_ds_read", &Hints::sieves_reads},
}};

constexpr std::array<std::string_view, 3> choice_names{"automatic", "enable", "disable"};

}  // namespace

void Hints::update(const Info* info) {
  if (info == nullptr) return;
  for (const auto& [key, member] : numbers) {
    const Count number = to_number<Count>(info->get(key).value_or("")).value_or(0);
    if (number > 0) this->*member = std::min(number, largest_number);
  }
  aggregators = std::min(aggregators, most_aggregators);
  if (const auto buffers = info->get("collective_buffering"); buffers == "true" || buffers == "false") {
    buffers_reads = buffers_writes = buffers == "true" ? Choice::automatic : Choice::disable;
  }
  for (const auto& [key, member] : choices) {
    const auto* name = std::ranges::find(choice_names, info->get(key).value_or(""));
    if (name != choice_names.end()) this->*member = static_cast<Choice>(name - choice_names.begin());
  }
}

void Hints::describe(Info& info) const {
  const bool buffers = buffers_reads != Choice::disable || buffers_writes != Choice::disable;
  info.set("collective_buffering", buffers ? "true" : "false");
  for (const auto& [key, member] : numbers) info.set(key, std::to_string(this->*member));
  for (const auto& [key, member] : choices)
    info.set(key, choice_names[static_cast<std::size_t>(this->*member)]);
}

}  // namespace weft::mpi::io
