// The verbs link on a fake card: its session's messages, what arrives on its queue pair, and what it reads
// from the peer's directory. The first record's code chooses the card, and which end has dialled.

#include "fuzz/harness/puppets.hpp"
#include "link/verbs/calls.hpp"
#include "link/verbs/fake/cards.hpp"
#include "link/verbs/verbs_link.hpp"

namespace weft::fuzz {
namespace {

enum class Step : std::uint8_t {
  session,
  message,
  readable,
  failure,
  send,
  send_body,
  put,
  get,
  close,
  count
};

constexpr std::array cards{"mlx5_ib", "e810_roce", "tiny_roce"};

// The fake sets everything up, but would abort at what a faulty peer brings about. So this takes the place
// of its data path: whatever is posted succeeds, and whatever the fuzzer has arrives.
struct Card {
  struct Posted {
    std::uint64_t id;
    MutableBytes buffer;
  };

  void arrive(Bytes message) {
    if (receives.empty() || pair == nullptr || message.size() > receives.front().buffer.size()) return;
    copy_bytes(receives.front().buffer.data(), message.data(), message.size());
    completions.push_back({.wr_id = receives.front().id,
                           .opcode = IBV_WC_RECV,
                           .byte_len = static_cast<std::uint32_t>(message.size()),
                           .qp_num = pair->qp_num});
    receives.pop_front();
  }

  void post(const ibv_send_wr& work) {
    const MutableBytes buffer(std::bit_cast<std::byte*>(work.sg_list->addr), work.sg_list->length);
    require(!buffer.empty(), "no request is empty");
    touch(buffer);
    if (work.opcode == IBV_WR_SEND) sent.emplace_back(buffer.begin(), buffer.end());
    if (work.opcode == IBV_WR_RDMA_READ)
      copy_bytes(buffer.data(), readable.data(), std::min(buffer.size(), readable.size()));
    const auto status = std::exchange(next_status, IBV_WC_SUCCESS);
    if ((work.send_flags & IBV_SEND_SIGNALED) != 0 || status != IBV_WC_SUCCESS)
      completions.push_back({.wr_id = work.wr_id, .status = status, .qp_num = pair->qp_num});
  }

  int post(const ibv_recv_wr& work) {
    receives.push_back({work.wr_id, {std::bit_cast<std::byte*>(work.sg_list->addr), work.sg_list->length}});
    return 0;
  }

  int poll(std::span<ibv_wc> room) {
    int count = 0;
    for (; count < std::ssize(room) && !completions.empty(); completions.pop_front())
      room[count++] = completions.front();
    return count;
  }

  ibv_qp* pair = nullptr;
  std::deque<Posted> receives;
  std::deque<ibv_wc> completions;
  std::vector<Blob> sent;
  Blob readable;
  ibv_wc_status next_status = IBV_WC_SUCCESS;
};

Card* card = nullptr;  // Of the end whose turn it is.

link::verbs::Calls calls_with_own_data_path() {
  link::verbs::Calls calls = fake::calls();
  calls.open_device = [](ibv_device* device) {
    ibv_context* context = fake::calls().open_device(device);
    ibv_context_ops& ops = context->ops;
    ops.poll_cq = [](ibv_cq*, int most, ibv_wc* room) { return card->poll(std::span(room, most)); };
    ops.post_srq_recv = [](ibv_srq*, ibv_recv_wr* work, ibv_recv_wr**) { return card->post(*work); };
    ops.post_recv = [](ibv_qp*, ibv_recv_wr* work, ibv_recv_wr**) { return card->post(*work); };
    ops.post_send = [](ibv_qp*, ibv_send_wr* work, ibv_send_wr**) {
      for (; work != nullptr; work = work->next) card->post(*work);
      return 0;
    };
    return context;
  };
  calls.create_qp = [](ibv_pd* domain, ibv_qp_init_attr* wanted) {
    return card->pair = fake::calls().create_qp(domain, wanted);
  };
  calls.destroy_qp = [](ibv_qp* pair) {
    if (pair->srq == nullptr) card->receives.clear();
    card->pair = nullptr;
    return fake::calls().destroy_qp(pair);
  };
  return calls;
}

class End {
 public:
  End(std::uint8_t choice, bool has_dialled) {
    static const link::verbs::Calls calls = calls_with_own_data_path();
    card = &own_card;
    fake::controls().cards = {cards[choice / 2 % cards.size()]};
    PuppetLink* side_link = nullptr;
    const auto make_side = [&](const link::Context& context) -> Result<std::unique_ptr<link::Link>> {
      auto made = std::make_unique<PuppetLink>(context, link::Capabilities{.max_frame = 4 * kib});
      side_link = made.get();
      return made;
    };
    const link::verbs::Options options{.most_receive_depth = 8, .log = {LogLevel::error}, .calls = &calls};
    link_ = link::make_verbs_link(host.context(link::EngineId{1}), options, make_side).value();
    side = &side_link->connect(link::EngineId{2}, has_dialled);
    link_->poll();
  }
  ~End() { card = &own_card; }

  void take(const Record& record) {
    using Kind = link::NativeAccess::Kind;
    card = &own_card;
    const Step step = record.as<Step>();
    if (step == Step::session) side->hear(record.bytes);
    if (step == Step::message) card->arrive(record.bytes);
    if (step == Step::readable) card->readable = record.bytes;
    if (step == Step::failure)
      card->next_status = static_cast<ibv_wc_status>(record.value<std::uint8_t>() % 16);
    for (Sink& sink : host.sinks) {
      const auto size = record.value<std::uint16_t>();
      if (step == Step::send) sink.send(size);
      if (step == Step::send_body) sink.send_body(size);
      if (step == Step::put || step == Step::get)
        sink.start_native(step == Step::put ? Kind::put : Kind::get, 1, size);
      if (step == Step::close) sink.close();
    }
    for (int round = 0; round < 4; ++round) link_->poll();
    link_->attend({});
  }

  Input take_sent() {
    Input records;
    for (const auto& item : side->take_sent()) records.emplace_back(Step::session, item.frame);
    for (const Blob& message : std::exchange(own_card.sent, {})) records.emplace_back(Step::message, message);
    return records;
  }

  Card own_card;
  Host host;
  PuppetConnection* side;

 private:
  std::unique_ptr<link::Link> link_;
};

// Both ends do what the script says. The input is what one of them went through.
Input converse(std::uint8_t choice, const Input& script) {
  End ours(choice, choice % 2 == 0);
  End theirs(choice, choice % 2 != 0);
  Input input{choice};
  const auto settle = [&] {
    for (int round = 0; round < 6; ++round) {
      for (const Record& record : ours.take_sent()) theirs.take(record);
      for (Record& record : theirs.take_sent()) {
        if (record.bytes.size() > 256) record.bytes.resize(16);  // A probe's filling.
        ours.take(input.emplace_back(record));
      }
    }
  };
  settle();
  require(ours.host.sinks.size() == 1, "the seeds get a connection");
  for (const Record& step : script) {
    ours.take(input.emplace_back(step));
    theirs.take(step);
    settle();
  }
  return input;
}

}  // namespace

std::vector<Input> seeds() {
  const auto sized = [](Step step, std::uint16_t size) { return Record(step, bytes_of(size)); };
  const Record frame = sized(Step::send, 30);
  // The directory's entry for the key 1: a seal, an address, a size, an rkey and all rights.
  const std::array<std::uint64_t, 4> entry{1 ^ 60'000, 0, 60'000, std::uint64_t{15} << 32};
  const Record region(Step::readable, bytes_of(entry));
  std::vector<Input> all;
  for (std::size_t choice = 0; choice < 2 * cards.size(); ++choice) {
    all.push_back(
        converse(choice, {frame, sized(Step::send_body, 100), sized(Step::send_body, 60'000), Step::close}));
    all.push_back(converse(choice, {region, sized(Step::put, 8), sized(Step::get, 40'000), frame}));
    all.push_back(converse(choice, {frame, sized(Step::failure, IBV_WC_RETRY_EXC_ERR), frame, frame}));
  }
  return all;
}

void run(const Input& input) {
  End end(input.front().code, input.front().code % 2 == 0);
  for (const Record& record : std::span(input).subspan(1)) {
    end.take(record);
    end.take_sent();
  }
}

}  // namespace weft::fuzz
