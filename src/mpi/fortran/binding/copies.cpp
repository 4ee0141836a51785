#include "mpi/fortran/binding/copies.hpp"

#include <cstring>
#include <map>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "mpi/fortran/binding/handles.hpp"

namespace weft::mpi::fortran {

struct CopyList {
  struct Copy {
    /// Visits each element of the section, with its place in the copy.
    template <class Visit>
    void for_each_element(Visit visit) {
      const auto [extent, stride] = section.dimensions().front();
      for (std::ptrdiff_t position = 0; position < std::ssize(bytes);) {
        std::byte* row = section.base + section.offset_of(position);
        for (std::ptrdiff_t i = 0; i < extent; ++i, position += section.element_size) {
          visit(row + i * stride, &bytes[position], static_cast<std::size_t>(section.element_size));
        }
      }
    }

    /// Also one that is only written, since the call may leave parts of it alone.
    void fill() {
      for_each_element(
          [](std::byte* element, std::byte* copy, std::size_t size) { std::memcpy(copy, element, size); });
    }

    void write_back() {
      if (access == Copies::Access::read) return;
      for_each_element(
          [](std::byte* element, std::byte* copy, std::size_t size) { std::memcpy(element, copy, size); });
    }

    Section section;
    Copies::Access access;
    std::vector<std::byte> bytes;
  };

  void start() {
    for (Copy& copy : copies) copy.fill();
    is_active = true;
  }

  void complete() {
    if (!std::exchange(is_active, false)) return;
    for (Copy& copy : copies) copy.write_back();
  }

  std::vector<Copy> copies;
  bool is_active = true;
};

/// A request's copies are out of the table during a call, since another thread may get the same handle as
/// soon as this one is freed.
struct CopyWatch::Taken {
  std::vector<std::pair<int, std::unique_ptr<CopyList>>> by_index;
};

namespace {

constinit std::mutex table_mutex;
std::map<int, std::unique_ptr<CopyList>> by_request;

void put(int request, std::unique_ptr<CopyList> list) {
  const std::scoped_lock lock(table_mutex);
  by_request[request] = std::move(list);
}

bool is_complete(MPI_Request request) {
  int flag = 0;
  return PMPI_Request_get_status(request, &flag, MPI_STATUS_IGNORE) != MPI_SUCCESS || flag != 0;
}

}  // namespace

constinit std::atomic<int> CopyWatch::stored{0};

void* Copies::add(const Section& section, Access access) {
  if (list_ == nullptr) list_ = new CopyList;
  list_->copies.push_back({section, access, std::vector<std::byte>(section.size())});
  list_->copies.back().fill();
  return list_->copies.back().bytes.data();
}

void Copies::finish() noexcept { std::unique_ptr<CopyList>(list_)->complete(); }

void Copies::store(int request, Request state) {
  list_->is_active = state == Request::started;
  put(request, std::unique_ptr<CopyList>(std::exchange(list_, nullptr)));
  ++CopyWatch::stored;
}

void CopyWatch::begin(int count, Call call) {
  const std::scoped_lock lock(table_mutex);
  for (int i = 0; i < count; ++i) {
    auto found = by_request.extract(requests_[i]);
    if (found.empty()) continue;
    if (call == Call::starts && !found.mapped()->is_active) found.mapped()->start();
    if (taken_ == nullptr) taken_ = new Taken;
    taken_->by_index.emplace_back(i, std::move(found.mapped()));
  }
}

void CopyWatch::end() {
  const std::unique_ptr<Taken> taken(taken_);
  for (auto& [index, list] : taken->by_index) {
    const MPI_Request request = in_c<Kind::request>(requests_[index]);
    if (list->is_active && is_complete(request)) list->complete();
    if (request == MPI_REQUEST_NULL) {
      --stored;
    } else {
      put(requests_[index], std::move(list));
    }
  }
}

}  // namespace weft::mpi::fortran
