#include "soak/traffic.hpp"

#include <mpi.h>

#include <bit>
#include <cstdio>

namespace weft::soak {
namespace {

using namespace std::chrono_literals;

constexpr int longest_message = 1 << 19;  // In words, as all sizes here are.
constexpr int longest_block = 1 << 16;

constexpr rpc::Method<Words, Words> echo{"echo"};
constexpr rpc::Method<std::uint64_t, std::uint64_t> mirror{"mirror"};
// The whole job may be stopped for a while, also in the middle of connecting, which has the time of liveness.
constexpr auto patience = 24h;

MPI_Datatype every_other_word(int count, Tally& tally) {
  MPI_Datatype type = MPI_DATATYPE_NULL;
  MPI_Type_vector(count, 1, 2, MPI_UINT32_T, &type);
  MPI_Type_commit(&type);
  ++tally.objects;
  return type;
}

// To the rank `distance` ahead. In half of the rounds they arrive before their receives.
void send_batch(Round& round, MPI_Comm comm, int distance) {
  constexpr int batch = 24;
  const int to = (round.rank + distance) % round.ranks;
  const int from = (round.rank + round.ranks - distance) % round.ranks;
  const Words outgoing = round.data_of(round.rank, longest_message);
  std::vector<Words> incoming(batch);
  std::vector<MPI_Request> requests;
  for (int tag = 0; Words & words : incoming) {
    words.resize(round.size_up_to(longest_message));
    const auto start = round.dice() % 4 == 0 ? MPI_Issend : MPI_Isend;
    start(outgoing.data(), words.size(), MPI_UINT32_T, to, tag++, comm, &requests.emplace_back());
  }
  if (round.dice() % 2 == 0) MPI_Probe(from, batch - 1, comm, MPI_STATUS_IGNORE);
  for (int tag = batch; tag-- > 0;)
    MPI_Irecv(incoming[tag].data(), incoming[tag].size(), MPI_UINT32_T, from, tag, comm,
              &requests.emplace_back());
  MPI_Waitall(requests.size(), requests.data(), MPI_STATUSES_IGNORE);
  for (const Words& words : incoming) round.check(words, from, "a message");
  round.tally.messages += batch;
}

void send_strided(Round& round, MPI_Comm comm) {
  const int count = round.size_up_to(longest_block);
  const int from = (round.rank + round.ranks - 1) % round.ranks;
  Words spread(2UL * count);
  MPI_Datatype type = every_other_word(count, round.tally);
  MPI_Sendrecv(round.data_of(round.rank, count).data(), count, MPI_UINT32_T, (round.rank + 1) % round.ranks,
               0, spread.data(), 1, type, from, 0, comm, MPI_STATUS_IGNORE);
  MPI_Type_free(&type);
  for (int place = 0; place < count; ++place) spread[place] = spread[2UL * place];
  round.check(std::span(spread).first(count), from, "a strided message");
  ++round.tally.messages;
}

void reduce_and_spread(Round& round, MPI_Comm comm) {
  const int size = round.size_up_to(longest_block);
  Words sums = round.data_of(round.rank, size);
  MPI_Request reduction = MPI_REQUEST_NULL;
  if (round.dice() % 2 == 0) {
    MPI_Allreduce(MPI_IN_PLACE, sums.data(), size, MPI_UINT32_T, MPI_SUM, comm);
  } else {
    MPI_Iallreduce(MPI_IN_PLACE, sums.data(), size, MPI_UINT32_T, MPI_SUM, comm, &reduction);
  }
  const int root = static_cast<int>(round.dice() % round.ranks);
  Words news = round.data_of(round.rank, round.size_up_to(longest_block));
  MPI_Bcast(news.data(), news.size(), MPI_UINT32_T, root, comm);
  round.check(news, root, "a broadcast");

  MPI_Wait(&reduction, MPI_STATUS_IGNORE);
  for (int author = 1; author < round.ranks; ++author) {
    for (int place = 0; place < size; ++place) sums[place] -= round.word_of(author, place);
  }
  round.check(sums, 0, "a sum");

  const std::size_t block = round.size_up_to(longest_block / 4);
  Words blocks;
  for (int to = 0; to < round.ranks; ++to)
    std::ranges::copy(round.data_of(round.rank, block), back_inserter(blocks));
  MPI_Alltoall(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, blocks.data(), block, MPI_UINT32_T, comm);
  for (int from = 0; from < round.ranks; ++from)
    round.check(std::span(blocks).subspan(from * block, block), from, "an all-to-all");
  round.tally.collectives += 3;
}

Result<std::uint64_t> copy_source_to_sink(std::uint64_t size, const rpc::Call& call) {
  Words words(size);
  if (const Result<> read = call.read(0, words); !read) return read.error();
  if (const Result<> written = call.write(0, words); !written) return written.error();
  return size;
}

}  // namespace

int Round::size_up_to(int most) {
  const unsigned scale = 1U << (dice() % std::bit_width<unsigned>(most));
  return static_cast<int>(dice() % (scale + 1));
}

Word Round::word_of(int author, std::size_t place) const {
  return (number * 31 + author) * 0x9E37'79B1 + place;
}

Words Round::data_of(int author, int size) const {
  Words words(size);
  for (std::size_t place = 0; place < words.size(); ++place) words[place] = word_of(author, place);
  return words;
}

void Round::check(std::span<const Word> data, int author, const char* what) const {
  Word difference = 0;
  for (std::size_t place = 0; place < data.size(); ++place)
    difference |= data[place] ^ word_of(author, place);
  require(difference == 0, what);
  tally.bytes += data.size_bytes();
}

void Round::require(bool holds, const char* what) const {
  if (holds) return;
  std::fprintf(stderr, "round %u: %s is wrong at rank %d\n", number, what, rank);
  MPI_Abort(MPI_COMM_WORLD, 1);
}

void send_messages(Round& round) {
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  for (int distance = 1; distance < round.ranks; ++distance) send_batch(round, comm, distance);
  send_strided(round, comm);
  MPI_Comm_free(&comm);
  ++round.tally.objects;
}

void run_collectives(Round& round) {
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, 0, round.rank, &comm);
  for (int turn = 0; turn < 3; ++turn) {
    for (MPI_Comm each : {comm, MPI_COMM_WORLD}) reduce_and_spread(round, each);
  }
  MPI_Comm_free(&comm);
  ++round.tally.objects;
}

// The first word counts visits, and a rank's data lies behind that of the rank before it.
void use_a_window(Round& round) {
  const int size = round.size_up_to(longest_block);
  Words own(1 + round.ranks * size);
  Word* memory = own.data();
  MPI_Win window = MPI_WIN_NULL;
  if (round.dice() % 2 == 0) {
    MPI_Win_create(memory, own.size() * sizeof(Word), sizeof(Word), MPI_INFO_NULL, MPI_COMM_WORLD, &window);
  } else {
    MPI_Win_allocate(own.size() * sizeof(Word), sizeof(Word), MPI_INFO_NULL, MPI_COMM_WORLD, &memory,
                     &window);
  }
  memory[0] = 0;
  const Words outgoing = round.data_of(round.rank, size);
  MPI_Win_fence(0, window);
  for (int to = 0; to < round.ranks; ++to)
    MPI_Put(outgoing.data(), size, MPI_UINT32_T, to, 1 + round.rank * size, size, MPI_UINT32_T, window);
  MPI_Win_fence(MPI_MODE_NOSUCCEED, window);

  for (int owner = 0; owner < round.ranks; ++owner) {
    const int author = (round.rank + 1) % round.ranks;
    const Word one = 1;
    Word visits = 0;
    Words fetched(size);
    MPI_Win_lock(round.dice() % 2 == 0 ? MPI_LOCK_SHARED : MPI_LOCK_EXCLUSIVE, owner, 0, window);
    MPI_Get(fetched.data(), size, MPI_UINT32_T, owner, 1 + author * size, size, MPI_UINT32_T, window);
    MPI_Fetch_and_op(&one, &visits, MPI_UINT32_T, owner, 0, MPI_SUM, window);
    MPI_Win_unlock(owner, window);
    round.check(fetched, author, "a get");
  }
  MPI_Win_fence(0, window);
  round.require(memory[0] == static_cast<Word>(round.ranks), "a count of visits");
  MPI_Win_free(&window);
  round.tally.accesses += 3UL * round.ranks;
  ++round.tally.objects;
}

Calls::Calls(int rank) {
  std::array<char, 64> address{};
  if (rank == 0) {
    server_ = rpc::Server::listen("tcp://127.0.0.1:0").value();
    server_->serve(echo, [](Words words) { return words; }).value();
    server_->serve(mirror, copy_source_to_sink).value();
    server_->start().value();
    server_->address().copy(address.data(), address.size() - 1);
  }
  MPI_Bcast(address.data(), address.size(), MPI_CHAR, 0, MPI_COMM_WORLD);
  address_ = address.data();
}

// It comes last in a round, since the server rolls no dice.
void Calls::make(Round& round) {
  if (server_) return;
  if (!client_) {
    client_ = rpc::Client::open({.liveness = patience}).value();
    ++round.tally.clients;
  }
  std::vector<rpc::Pending<Words>> echoes;
  for (int call = 0; call < 16; ++call) {
    const Words request = round.data_of(round.rank, round.size_up_to(longest_block));
    echoes.push_back(client_->start(address_, echo, request, {.timeout = patience}));
  }
  const Words source = round.data_of(round.rank, round.size_up_to(longest_message));
  Words sink(source.size());
  client_->call(address_, mirror, source.size(), {.timeout = patience, .source = source, .sink = sink})
      .value();
  round.check(sink, round.rank, "bulk data");
  for (const rpc::Pending<Words>& call : echoes) round.check(call.wait().value(), round.rank, "a reply");
  round.tally.calls += echoes.size() + 1;
  round.require(client_->link_to(address_) == (round.rank == 1 ? "shm" : "tcp"), "the link of a call");

  if (round.dice() % 2 == 0) return;
  // Some leave with a call under way.
  if (round.dice() % 2 == 0) std::ignore = client_->start(address_, echo, sink).is_done();
  client_.reset();
}

}  // namespace weft::soak
