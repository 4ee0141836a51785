#include "mpi/pt2pt/partitioned.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "mpi/pt2pt/lookup.hpp"

// A send tells its receive once how it is divided, in a message with the program's tag, so the two match in
// the order in which they were made. From then on each of the sender's partitions is a message with a tag of
// its own, which lands in its part of the receiver's buffer, however that is divided.
namespace weft::mpi {
namespace {

using fabric::Entry;

struct Division {
  std::uint32_t stream;  // Counts the sender's partitioned requests.
  std::uint32_t partitions;
  std::uint64_t partition_size;

  // Above all of the program's tags.
  [[nodiscard]] std::uint64_t tag_of(std::uint32_t partition) const noexcept {
    return std::uint64_t{1} << 63 | std::uint64_t{stream} << 31 | partition;
  }
};

// A run of a message's bytes, which need not start at an element.
class Stretch final : fabric::Layout {
 public:
  /// What lies beyond the end of `whole` is cut off.
  [[nodiscard]] fabric::Buffer select(const fabric::Buffer& whole, std::size_t offset,
                                      std::size_t size) noexcept {
    layout_ = whole.layout;
    offset_ = std::min(offset, whole.size);
    size = std::min(size, whole.size - offset_);
    return whole.is_contiguous() ? fabric::Buffer{whole.base + offset_, size}
                                 : fabric::Buffer{whole.base, size, this};
  }

 private:
  void gather(const std::byte* base, std::size_t offset, MutableBytes to) const noexcept override {
    layout_->gather(base, offset_ + offset, to);
  }
  void scatter(std::byte* base, std::size_t offset, Bytes from) const noexcept override {
    layout_->scatter(base, offset_ + offset, from);
  }

  const fabric::Layout* layout_ = nullptr;
  std::size_t offset_ = 0;
};

class Partitioned : public Activity {
 public:
  [[nodiscard]] Problem problem() const final { return about_us(failure_.value_or(Problem{})); }

  void cancel(Entry& /*entry*/) final {
    refuse(ErrorClass::request, "a partitioned request cannot be cancelled");
  }
  void let_go(Entry& /*entry*/) final {
    if (is_under_way())
      refuse(ErrorClass::request, "a partitioned request cannot be freed while it is active");
  }

  /// Counts one thing less to wait for.
  template <class Operation>
  void note_done(const Operation& operation) {
    if (operation.outcome != Errc::ok && !failure_) failure_ = problem_with(operation);
    count_down();
  }

 protected:
  Partitioned(const Data& first, int partitions, Comm& comm)
      : first_(first), partitions_(partitions), comm_(comm), type_(*first.type) {
    if (Count total = 0; __builtin_mul_overflow(
            std::max<Count>(first.count, static_cast<Count>(first.size())), partitions, &total)) {
      reject(ErrorClass::count, "partitions", partitions, "so many are more than an MPI_Count can measure");
    }
  }

  [[nodiscard]] bool is_under_way() const noexcept { return pending_ != 0; }

  /// The caller holds one count, until its count_down().
  void begin_round() noexcept {
    failure_.reset();
    pending_ = 1;
  }
  void count_up(std::size_t count) noexcept { pending_ += count; }
  void count_down() noexcept {
    if (--pending_ == 0) finish(failure_ ? Ending::failure : Ending::success);
  }
  void fail(Problem problem) noexcept { failure_ = std::move(problem); }

  void check_partition(int partition, const char* name) const {
    if (partition >= 0 && partition < partitions_) return;
    refuse(ErrorClass::arg,
           fmt::format("{} is {}, but the request has {} partitions", name, partition, partitions_));
  }
  [[noreturn]] void refuse(ErrorClass error_class, std::string message) const {
    throw about_us({error_class, std::move(message)});
  }

  const Data first_;
  const int partitions_;

 private:
  [[nodiscard]] Problem about_us(Problem problem) const {
    problem.subject = comm_;
    return problem;
  }

  Ref<Comm> comm_;
  Ref<const Datatype> type_;
  std::size_t pending_ = 0;
  std::optional<Problem> failure_;
};

template <class Operation>
struct Part : Operation {
  Part() noexcept : Operation() {
    this->on_done = [](fabric::Operation& operation) {
      const Entry entry = engine().enter();
      const auto& part = static_cast<Part&>(operation);
      part.owner->note_done(static_cast<const Operation&>(part));
    };
  }

  Partitioned* owner = nullptr;
};

class Sender final : public Partitioned {
 public:
  Sender(const Data& first, int partitions, const Destination& to, Comm& comm)
      : Partitioned(first, partitions, comm), to_(to), parts_(partitions), is_ready_(partitions) {
    to_.envelope.context = comm.context_of(Channel::partitions);
  }

  // The announcement owns itself, since the request may be freed before it has left.
  void announce() {
    static constinit std::uint32_t streams = 0;
    struct Announcement : fabric::Send {
      Division division;
    };
    division_ = {streams++, static_cast<std::uint32_t>(partitions_), first_.size()};
    if (to_.peer == fabric::no_peer) return;
    auto* message = new Announcement{{}, division_};
    to_.address(*message);
    message->data = fabric::Buffer::of(&message->division, sizeof(Division));
    message->on_done = [](fabric::Operation& sent) { delete static_cast<Announcement*>(&sent); };
    engine().post(*message, fabric::Delivery::now);
  }

  void start(Entry& /*entry*/) override {
    begin_round();
    is_ready_.assign(partitions_, false);
    count_up(partitions_);
    count_down();
  }

  void explain(fabric::Explanation& to) const override {
    const bool all_are_ready = std::ranges::count(is_ready_, false) == 0;
    all_are_ready ? to.needs_receiver(to_.peer, to_.envelope, partitions_ * first_.size())
                  : to.needs_something_else();
  }

  void send_partitions(const auto& partitions, const char* name) {
    if (!is_under_way() && !partitions.empty())
      refuse(ErrorClass::request, "request has not been started, or all its partitions have been sent");
    mark(partitions, name);
    for (const int partition : partitions) send_one(partition);
    engine().flush();
  }

  void send_range(int low, int high) {
    check_partition(low, "partition_low");
    check_partition(high, "partition_high");
    if (low > high)
      refuse(ErrorClass::arg, fmt::format("partition_low is {}, but partition_high is {}", low, high));
    send_partitions(std::views::iota(low, high + 1), "a partition in the range");
  }

 private:
  void mark(const auto& partitions, const char* name) {
    for (const int partition : partitions) check_partition(partition, name);
    for (auto next = partitions.begin(); next != partitions.end(); ++next) {
      if (is_ready_[*next]) {
        std::for_each(partitions.begin(), next, [&](int marked) { is_ready_[marked] = false; });
        refuse(ErrorClass::arg, fmt::format("{} is {}, but that is ready already", name, *next));
      }
      is_ready_[*next] = true;
    }
  }

  void send_one(int partition) {
    Part<fabric::Send>& part = parts_[partition];
    to_.address(part);
    part.envelope.tag = division_.tag_of(partition);
    part.data = first_.slice(partition * first_.count, first_.count).buffer();
    part.owner = this;
    if (part.peer == fabric::no_peer ||
        engine().try_send(part.peer, part.envelope, part.data, fabric::Delivery::may_gather)) {
      count_down();
    } else {
      engine().post(part);
    }
  }

  Destination to_;
  Division division_{};
  std::vector<Part<fabric::Send>> parts_;
  std::vector<bool> is_ready_;
};

class Receiver final : public Partitioned {
 public:
  Receiver(const Data& first, int partitions, const Origin& from, Comm& comm)
      : Partitioned(first, partitions, comm),
        from_(from),
        whole_(first.slice(0, first.count * partitions).buffer()) {
    from_.pattern.context = comm.context_of(Channel::partitions);
  }
  ~Receiver() override {
    if (inquiry_ != nullptr) inquiry_->owner = nullptr;
  }

  // The inquiry outlives a freed request, and takes the announcement that is not meant for the next one.
  void inquire() {
    if (from_.peer == fabric::no_peer) return;
    inquiry_ = new Inquiry{{}, this};
    from_.address(*inquiry_);
    inquiry_->data = fabric::Buffer::of(&inquiry_->division, sizeof(Division));
    inquiry_->on_done = [](fabric::Operation& operation) {
      const std::unique_ptr<Inquiry> answered(static_cast<Inquiry*>(&operation));
      const Entry entry = engine().enter();
      if (answered->owner != nullptr) answered->owner->learn(*answered);
    };
    engine().post(*inquiry_);
  }

  void start(Entry& /*entry*/) override {
    begin_round();
    if (inquiry_ == nullptr) post_parts();
  }

  [[nodiscard]] Status status() const noexcept override {
    if (from_.peer == fabric::no_peer) return status_from_nobody;
    const std::size_t sent = division_.partitions * division_.partition_size;
    return {from_.pattern.source, static_cast<int>(from_.pattern.tag),
            static_cast<Count>(std::min(sent, whole_.size))};
  }

  void explain(fabric::Explanation& to) const override { to.needs_message(from_.pattern, from_.peer); }

  [[nodiscard]] bool has_arrived(int partition) const {
    check_partition(partition, "partition");
    if (inquiry_ != nullptr) return false;
    if (division_.partition_size == 0) return !is_under_way();
    const std::size_t end = (partition + std::size_t{1}) * first_.size();
    for (std::size_t index = partition * first_.size() / division_.partition_size;
         index < parts_.size() && index * division_.partition_size < end; ++index) {
      if (!parts_[index].is_done()) return false;
      if (parts_[index].outcome != Errc::ok) throw problem_of(parts_[index]);
    }
    return true;
  }

 private:
  struct Inquiry : fabric::Receive {
    Receiver* owner;
    Division division{};
  };
  struct Landing : Part<fabric::Receive> {
    Stretch stretch;
  };

  [[nodiscard]] Problem problem_of(const fabric::Receive& part) const {
    Problem problem = problem_with(part);
    problem.subject = Partitioned::problem().subject;
    return problem;
  }

  void learn(const Inquiry& answered) {
    inquiry_ = nullptr;
    if (answered.outcome == Errc::ok) {
      divide(answered.division);
    } else {
      obstacle_ = problem_with(answered);
    }
    if (is_under_way()) post_parts();
  }

  void divide(const Division& division) try {
    parts_ = std::vector<Landing>(division.partitions);
    division_ = division;
    for (std::uint32_t index = 0; index < division.partitions; ++index) {
      Landing& part = parts_[index];
      from_.address(part);
      part.pattern.tag = division.tag_of(index);
      part.data = part.stretch.select(whole_, index * division.partition_size, division.partition_size);
      part.owner = this;
    }
    if (const std::size_t sent = division.partitions * division.partition_size; sent > whole_.size) {
      obstacle_ = {ErrorClass::truncate,
                   fmt::format("the partitions from rank {} have {} bytes, but those here have room for {}",
                               from_.pattern.source, sent, whole_.size)};
    }
  } catch (const std::bad_alloc&) {
    obstacle_ = {ErrorClass::no_mem, "out of memory"};
  }

  void post_parts() {
    if (obstacle_) fail(*obstacle_);
    count_up(parts_.size());
    for (Landing& part : parts_) engine().post(part);
    count_down();
  }

  Origin from_;
  fabric::Buffer whole_;
  Inquiry* inquiry_ = nullptr;  // Null once the division is known.
  Division division_{};
  std::optional<Problem> obstacle_;  // What makes every round fail.
  std::vector<Landing> parts_;
};

constexpr const char* needs_sender = "it must come from MPI_Psend_init";

}  // namespace

Handle prepare_partitioned_send(const Data& first, int partitions, int dest, int tag, Comm& comm) {
  auto owned = std::make_unique<Sender>(first, partitions, Destination(dest, tag, comm), comm);
  Sender& sender = *owned;
  const Entry entry = engine().enter();
  const Handle request = request_table.make_persistent_activity(std::move(owned)).handle;
  sender.announce();
  return request;
}

Handle prepare_partitioned_receive(const Data& first, int partitions, int source, int tag, Comm& comm) {
  if (source == any_source) reject_rank("source", source, comm);
  auto owned = std::make_unique<Receiver>(first, partitions, Origin(source, tag, comm), comm);
  Receiver& receiver = *owned;
  const Entry entry = engine().enter();
  const Handle request = request_table.make_persistent_activity(std::move(owned)).handle;
  receiver.inquire();
  return request;
}

void mark_ready(std::span<const int> partitions, const char* name, const RequestList& request) {
  const Entry entry = engine().enter();
  activity_of<Sender>(request, needs_sender).send_partitions(partitions, name);
}

void mark_range_ready(int low, int high, const RequestList& request) {
  const Entry entry = engine().enter();
  activity_of<Sender>(request, needs_sender).send_range(low, high);
}

bool has_arrived(const RequestList& request, int partition) {
  Entry entry = engine().enter();
  const bool was_active = engine().progress(entry);
  if (request_at(request, 0) == nullptr) return true;
  const Receiver& receiver = activity_of<Receiver>(request, "it must come from MPI_Precv_init");
  if (active_at(request, 0) == nullptr || receiver.has_arrived(partition)) return true;
  if (!was_active) engine().pause(entry);
  return false;
}

}  // namespace weft::mpi
