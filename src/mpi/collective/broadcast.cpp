#include "mpi/collective/algorithms.hpp"
#include "mpi/collective/arguments.hpp"
#include "mpi/collective/background.hpp"
#include "mpi/collective/on_board.hpp"
#include "mpi/recovery/obstacle.hpp"

namespace weft::mpi {
namespace collective {
namespace {

// A tree sends everything once for each level. A ring sends it twice in all, but in many steps.
constexpr std::size_t smallest_ring_piece = 64 * kib;
constexpr int smallest_ring = 5;
// Up to here, the root sends to all sooner than a tree's second level would hear.
constexpr int most_fanned_out_to = 8;

// Between two, a message takes a faster way.
bool suits_board(const Call& call) noexcept { return call.plan().host().size > 2; }

// The size has no say in when the board is made, since only the root knows it for sure.
Board* suitable_board(Call& call) { return suits_board(call) ? call.board(0) : nullptr; }

void broadcast_on_board(Call& call, Board& board, const fabric::Buffer& data, int root) {
  if (root == board.self()) return on_board::broadcast(board, call.entry(), data);
  const std::size_t size = on_board::hear_broadcast(board, call.entry(), data, root);
  call.note_arrival(call.plan().host().rank_of(root), size, data.size);
}

// A member with room to spare passes on only what it got.
fabric::Buffer cut_to_last_arrival(const Call& call, fabric::Buffer data) noexcept {
  data.size = std::min(data.size, call.last_arrival());
  return data;
}

// A binomial tree. `part(first, count)` is what the members need that lie so many places after the root.
template <class Part>
Task pass_down(Call& call, Team team, int root, Part part) {
  const int place = team.after(-root);
  int distance = 1;
  while (distance < team.size && (place & distance) == 0) distance *= 2;
  if (place != 0) {
    call.receive(team, team.after(-distance), part(place, std::min(distance, team.size - place)));
    co_await call.transfers();
  }
  while ((distance /= 2) > 0) {
    const int child = place + distance;
    if (child >= team.size) continue;
    const fabric::Buffer data = part(child, std::min(distance, team.size - child));
    call.send(team, team.after(distance), place == 0 ? data : cut_to_last_arrival(call, data));
  }
  co_await call.transfers();
}

Task pass_whole_down(Call& call, Team team, fabric::Buffer data, int root) {
  return pass_down(call, team, root, [data](int /*first*/, int /*count*/) { return data; });
}

// `size` is the root's.
Task scatter_and_circulate(Call& call, Team team, fabric::Buffer data, std::size_t size, int root) {
  const bool is_staged = !data.is_contiguous() || size > data.size;
  std::byte* bytes = is_staged ? call.scratch(size).base : data.base;
  if (is_staged && team.self == root) data.read(0, {bytes, size});
  const auto pieces = [&](int first, int count) {
    const auto start = [&](int piece) { return piece == team.size ? size : size / team.size * piece; };
    return fabric::Buffer{bytes + start(first), start(first + count) - start(first)};
  };
  co_await pass_down(call, team, root, pieces);

  const int place = team.after(-root);
  for (int step = 0; step < team.size - 1; ++step) {
    if (place != team.size - 1)
      call.send(team, team.after(1), pieces((place - step + team.size) % team.size, 1));
    if (place != 0) call.receive(team, team.after(-1), pieces((place - step - 1 + team.size) % team.size, 1));
    co_await call.transfers();
  }
  if (is_staged && team.self != root) data.write(0, {bytes, std::min(size, data.size)});
  call.note_arrival(team.rank_of(root), size, data.size);
}

// The root chooses, since a member with a wrong count would choose another way or cut other pieces.
// It announces a ring by an empty message in place of the data.
Task by_tree_or_ring(Call& call, Team team, fabric::Buffer data, int root) {
  const bool announces = team.self == root && data.size / team.size >= smallest_ring_piece;
  co_await pass_whole_down(call, team, announces ? fabric::Buffer{} : data, root);
  if (team.self == root ? !announces : call.last_arrival() != 0) co_return;
  const fabric::Buffer size = call.scratch(sizeof(std::uint64_t)).buffer();
  store<std::uint64_t>(size.base, data.size);
  co_await pass_whole_down(call, team, size, root);
  co_await scatter_and_circulate(call, team, data, load<std::uint64_t>(size.base), root);
}

Task broadcast_by_hosts(Call& call, Board* board, fabric::Buffer data, int root) {
  const Team host = call.plan().host();
  const Team leaders = call.plan().leaders();
  const int local_root = call.plan().stand_in_for(root);
  if (local_root != 0) {
    if (host.self == local_root) call.send(host, 0, data);
    if (host.self == 0) call.receive(host, local_root, data);
    co_await call.transfers();
    if (host.self == 0) data = cut_to_last_arrival(call, data);
  }
  if (leaders.includes_us()) {
    const int root_leader = call.plan().leader_for(root);
    co_await broadcast_in(call, leaders, data, root_leader);
    if (leaders.self != root_leader) data = cut_to_last_arrival(call, data);
  }
  co_await broadcast_on_host(call, board, data, local_root);
}

Task broadcast_across(Call& call, Data data, int root) {
  if (root == root_here) {
    call.send(call.peers(), 0, data);
  } else if (call.all().self == 0) {
    call.receive(call.peers(), root, data);
  }
  co_await call.transfers();
  if (root != root_here) co_await broadcast_in_group(call, data, 0);
}

Task choose_broadcast(Call& call, const Data& data, int root) {
  if (!call.is_blocking() || !call.plan().is_on_one_host()) return broadcast_in_group(call, data, root);
  const Team all = call.all();
  const fabric::Buffer buffer = data.buffer();
  if (Board* board = suitable_board(call)) {
    broadcast_on_board(call, *board, buffer, root);
    return {};
  }
  if (all.size > most_fanned_out_to) return broadcast_in(call, all, buffer, root);
  raise_any_obstacle(call.comm());
  if (all.self != root) call.receive(all, root, buffer);
  for (int step = 1; all.self == root && step < all.size; ++step) call.send(all, all.after(step), buffer);
  return {};
}

}  // namespace

Task broadcast_in(Call& call, Team team, fabric::Buffer data, int root) {
  return team.size < smallest_ring || data.size == 0 ? pass_whole_down(call, team, data, root)
                                                     : by_tree_or_ring(call, team, data, root);
}

Task broadcast_on_host(Call& call, Board* board, fabric::Buffer data, int root) {
  if (board != nullptr && suits_board(call)) {
    broadcast_on_board(call, *board, data, root);
  } else {
    co_await broadcast_in(call, call.plan().host(), data, root);
  }
}

Task broadcast_in_group(Call& call, const Data& data, int root) {
  if (call.comm().size() == 1) return {};
  Board* board = suitable_board(call);
  return call.plan().is_on_one_host() ? broadcast_on_host(call, board, data.buffer(), root)
                                      : broadcast_by_hosts(call, board, data.buffer(), root);
}

}  // namespace collective

Handle broadcast(const Data& data, int root, Comm& comm, Timing timing) {
  using namespace collective;
  check_root(root, comm);
  if (root == proc_null) return sit_out(timing, comm);
  check_present(data, "buffer");
  if (data.size() == 0 && !comm.is_inter()) return sit_out(timing, comm);
  return comm.is_inter() ? perform<broadcast_across>(timing, comm, data, root)
                         : perform<choose_broadcast>(timing, comm, data, root);
}

}  // namespace weft::mpi
