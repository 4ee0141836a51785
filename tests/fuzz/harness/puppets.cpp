#include "fuzz/harness/puppets.hpp"

#include <sys/socket.h>

namespace weft::fuzz {
namespace {

constexpr std::size_t room_in_frames = 12;

}  // namespace

std::byte* PuppetConnection::reserve(std::size_t size) noexcept {
  require(size >= 1 && size <= capabilities().max_frame, "a frame has 1 to max_frame bytes");
  require(receiver != nullptr && !is_closed_, "only an open connection sends");
  return sent_.size() < room_in_frames ? sent_.emplace_back(Item{Blob(size)}).frame.data() : nullptr;
}

bool PuppetConnection::send_body(Bytes frame, Bytes body) noexcept {
  require(!body.empty() && body.size() <= capabilities().max_body, "a body has 1 to max_body bytes");
  std::byte* room = holds_body() ? nullptr : reserve(frame.size());
  if (room == nullptr) return false;
  copy_bytes(room, frame.data(), frame.size());
  sent_.back().body = body;
  return true;
}

bool PuppetConnection::holds_body() const noexcept {
  return std::ranges::any_of(sent_, [](const Item& item) { return !item.body.empty(); });
}

bool PuppetConnection::copy_bodies(Bytes memory) noexcept {
  for (Item& item : sent_) {
    if (item.body.data() >= memory.data() && item.body.data() < memory.data() + memory.size())
      item.body = item.copy = Blob(item.body.begin(), item.body.end());
  }
  return true;
}

// The address only decides whether the copy works.
bool PuppetConnection::copy_from(std::uint64_t address, MutableBytes to) noexcept {
  touch(to);
  return address % 2 == 0;
}

bool PuppetConnection::copy_to(std::uint64_t address, Bytes from) noexcept {
  touch(from);
  return address % 2 == 0;
}

void PuppetConnection::drop() noexcept {
  receiver = nullptr;
  sent_.clear();
  landing_.reset();
}

void PuppetConnection::hear(Bytes frame) {
  land();
  if (receiver != nullptr) receiver->on_frame(frame);
}

void PuppetConnection::hear_body(Bytes frame, std::size_t size) {
  land();
  if (receiver == nullptr || size == 0 || size > capabilities().max_body) return;
  std::byte* place = receiver->on_body(frame, size);
  if (receiver == nullptr) return;
  require(place != nullptr || capabilities().loose_bodies, "a refused body ends the connection");
  landing_.emplace(place, place != nullptr ? size : 0);
}

void PuppetConnection::land() {
  if (!landing_) return;
  touch(*landing_);
  landing_.reset();
  receiver->on_body_landed();
}

void PuppetConnection::hang_up() {
  link::Receiver* last = receiver;
  drop();
  if (last != nullptr) last->on_end({Errc::peer_closed, "the fuzzer has hung up"});
}

std::deque<PuppetConnection::Item> PuppetConnection::take_sent() {
  for (Item& item : sent_) item.body = item.copy = Blob(item.body.begin(), item.body.end());
  return std::exchange(sent_, {});
}

Result<> PuppetLink::dial(link::EngineId remote, Bytes address) {
  touch(address);
  dialled.push_back(remote);
  return {};
}

PuppetConnection& PuppetLink::connect(link::EngineId remote, bool we_dialled) {
  PuppetConnection& connection = connections.emplace_back(can_);
  connection.receiver = owner.on_connection(remote, connection, we_dialled);
  return connection;
}

void Sink::send(std::size_t size) {
  if (!may_send()) return;
  size = std::clamp<std::size_t>(size, 1, connection_->capabilities().max_frame);
  if (std::byte* room = connection_->reserve(size)) {
    std::memset(room, 'f', size);
    connection_->commit(link::Delivery::now);
  }
}

void Sink::send_body(std::size_t size) {
  if (!may_send() || connection_->capabilities().max_body == 0) return;
  const Blob& body =
      lent_.emplace_back(std::clamp<std::size_t>(size, 1, connection_->capabilities().max_body));
  if (!connection_->send_body(Blob(link::aligned_header), body)) lent_.pop_back();
}

void Sink::start_native(link::NativeAccess::Kind kind, std::uint64_t key, std::size_t size) {
  if (!may_send() || !connection_->capabilities().native_put || !connection_->capabilities().native_get)
    return;
  Blob& memory = lent_.emplace_back(std::max<std::size_t>(size, 1));
  std::byte* result = kind == link::NativeAccess::Kind::put ? nullptr : memory.data();
  if (!connection_->start_native({kind, key, 0, memory.size(), memory.data(), result})) lent_.pop_back();
}

void Sink::close() {
  if (may_send()) connection_->close();
  is_closing_ = true;
}

void Sink::on_frame(Bytes frame) {
  require(connection_ != nullptr && !landing_, "no frame comes after the end, or inside a body");
  require(frame.size() <= connection_->capabilities().max_frame, "no frame is longer than was agreed");
  touch(frame);
  ++frames_heard;
}

std::byte* Sink::on_body(Bytes frame, std::size_t size) {
  on_frame(frame);
  require(size != 0 && size <= connection_->capabilities().max_body, "no body is longer than was agreed");
  // As an engine would, that expects no such body.
  if (size <= 128 * kib) return landing_.emplace(size).data();
  std::exchange(connection_, nullptr)->drop();
  return nullptr;
}

void Sink::on_body_landed() {
  require(connection_ != nullptr && landing_, "only a body that was announced lands");
  landing_.reset();
}

void Sink::on_end(Error cause) {
  require(connection_ != nullptr && cause.code != Errc::ok, "a connection ends once, and with a cause");
  connection_ = nullptr;
}

SocketPair::SocketPair() {
  std::array<int, 2> ends{};
  require(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends.data()) == 0, "descriptors do not leak");
  ours.reset(ends[0]);
  theirs.reset(ends[1]);
}

void pour(const Fd& socket, Bytes bytes) noexcept {
  ::send(socket.get(), bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
}

Blob drain(const Fd& socket) {
  static std::array<std::byte, 64 * kib> buffer;
  WireWriter all;
  for (ssize_t count = 0; (count = ::recv(socket.get(), buffer.data(), buffer.size(), MSG_DONTWAIT)) > 0;)
    all.put_raw(Bytes(buffer).first(count));
  return all.take();
}

}  // namespace weft::fuzz
