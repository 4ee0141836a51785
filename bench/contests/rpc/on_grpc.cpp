// At its best: unary calls on completion queues, raw bytes in place of protocol buffers, no deadlines, and
// blocks that are neither copied into a message nor gathered out of one.

#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/grpcpp.h>

#include <cstring>
#include <optional>

#include "race.hpp"

namespace {

using grpc::ByteBuffer;
using race::Kind;
using race::Note;

constexpr const char* method = "/race/call";

ByteBuffer message_of(const Note& note, race::Block* block, std::uint64_t stamp) {
  std::array<grpc::Slice, 2> slices{grpc::Slice(&note, sizeof note)};
  if (block == nullptr) return {slices.data(), 1};
  block->stamp(stamp);
  slices[1] = grpc::Slice(block->words.data(), race::block_size, grpc::Slice::STATIC_SLICE);
  return {slices.data(), 2};
}

class Received {
 public:
  explicit Received(const ByteBuffer& message) : size_(message.Length()) {
    std::ignore = message.Dump(&slices_);
  }

  template <class T>
  [[nodiscard]] T at(std::size_t offset) const {
    T value{};
    std::size_t copied = 0;
    for (const grpc::Slice& slice : slices_) {
      const std::size_t skipped = std::min(offset, slice.size());
      const std::size_t count = std::min(slice.size() - skipped, sizeof value - copied);
      std::memcpy(reinterpret_cast<char*>(&value) + copied, slice.begin() + skipped, count);
      offset -= skipped;
      copied += count;
    }
    return value;
  }

  [[nodiscard]] bool has_block(std::uint64_t stamp) const {
    return size_ == sizeof(Note) + race::block_size && at<std::uint64_t>(sizeof(Note)) == stamp &&
           at<std::uint64_t>(size_ - sizeof stamp) == stamp;
  }

 private:
  std::size_t size_;
  std::vector<grpc::Slice> slices_;
};

struct Incoming {
  grpc::ServerContext context;
  ByteBuffer request;
  grpc::ServerAsyncResponseWriter<ByteBuffer> writer{&context};
  bool is_answered = false;
};

// What the stub compiler makes for a raw method.
struct Service : grpc::Service {
  Service() {
    AddMethod(new grpc::internal::RpcServiceMethod(method, grpc::internal::RpcMethod::NORMAL_RPC, nullptr));
    MarkMethodRaw(0);
  }

  void await_call(grpc::ServerCompletionQueue* queue) {
    auto* call = new Incoming;
    RequestAsyncUnary(0, &call->context, &call->request, &call->writer, queue, queue, call);
  }
};

void serve(const auto& announce) {
  Service service;
  grpc::ServerBuilder builder;
  int port = 0;
  builder.AddListeningPort("127.0.0.1:0", grpc::InsecureServerCredentials(), &port).RegisterService(&service);
  const auto queue = builder.AddCompletionQueue();
  const auto server = builder.BuildAndStart();
  for (int waiting = 0; waiting < 128; ++waiting) service.await_call(queue.get());
  announce("127.0.0.1:" + std::to_string(port));

  std::array<race::Block, race::bulk_depth> blocks;
  void* tag = nullptr;
  for (bool is_ok = false; queue->Next(&tag, &is_ok);) {
    auto* call = static_cast<Incoming*>(tag);
    if (std::exchange(call->is_answered, true)) {
      delete call;
      service.await_call(queue.get());
      continue;
    }
    const Received request(call->request);
    Note note = request.at<Note>(0);
    const std::uint64_t stamp = note.stamp++;
    if (note.kind == Kind::write && !request.has_block(stamp)) note = {};
    call->writer.Finish(message_of(note, note.kind == Kind::read ? &blocks[note.lane] : nullptr, stamp),
                        grpc::Status::OK, call);
  }
}

struct Outgoing {
  grpc::ClientContext context;
  std::unique_ptr<grpc::GenericClientAsyncResponseReader> reader;
  ByteBuffer reply;
  grpc::Status status;
  bool is_done = false;
};

class Client {
 public:
  Client(const std::string& address, const race::Row& row)
      : stub_(grpc::CreateChannel(address, grpc::InsecureChannelCredentials())), calls_(row.depth) {
    std::printf("library gRPC %s\n", grpc::Version().c_str());
  }

  void start(const Note& note) {
    Outgoing& call = calls_[note.lane].emplace();
    const ByteBuffer request =
        message_of(note, note.kind == Kind::write ? &blocks_[note.lane] : nullptr, note.stamp);
    call.reader = stub_.PrepareUnaryCall(&call.context, method, request, &queue_);
    call.reader->StartCall();
    call.reader->Finish(&call.reply, &call.status, &call);
  }

  bool finish(const Note& note) {
    const Outgoing& call = *calls_[note.lane];
    void* tag = nullptr;
    for (bool is_ok = false; !call.is_done && queue_.Next(&tag, &is_ok);)
      static_cast<Outgoing*>(tag)->is_done = true;
    const Received reply(call.reply);
    const bool is_right = call.status.ok() && reply.at<Note>(0).stamp == note.stamp + 1 &&
                          (note.kind != Kind::read || reply.has_block(note.stamp));
    calls_[note.lane].reset();
    return is_right;
  }

 private:
  grpc::GenericStub stub_;
  grpc::CompletionQueue queue_;
  std::array<race::Block, race::bulk_depth> blocks_;
  std::vector<std::optional<Outgoing>> calls_;
};

}  // namespace

int main(int argc, char** argv) {
  return race::main<Client>(argc, argv, [](const auto& announce) { serve(announce); });
}
