#include "launch/streams/line_merger.hpp"

#include <algorithm>
#include <utility>

namespace weft::launch {

std::size_t LineMerger::add_stream(std::string tag) {
  streams_.push_back({.tag = std::move(tag)});
  return streams_.size() - 1;
}

void LineMerger::feed(std::size_t stream, std::string_view text, Instant now) {
  Stream& source = streams_[stream];
  if (source.held.empty()) source.held_since = now;
  source.held += text;
}

std::string LineMerger::take(Instant now) {
  std::string out;
  const auto whole_lines = [&](std::size_t stream) { return streams_[stream].held.rfind('\n') + 1; };
  const auto is_overdue = [&](std::size_t stream) {
    return now >= std::max(streams_[stream].held_since, floor_since_) + longest_wait;
  };

  if (const auto speaker = floor_) {
    const std::size_t lines = whole_lines(*speaker);
    emit(*speaker, lines != 0 ? lines : streams_[*speaker].held.size(), now, out);
  }
  for (std::size_t stream = 0; stream < streams_.size(); ++stream) {
    if (!must_wait(stream) || is_overdue(stream)) emit(stream, whole_lines(stream), now, out);
  }
  // Only now the unfinished lines, so that they keep no whole one waiting.
  for (std::size_t stream = 0; stream < streams_.size(); ++stream) {
    const Stream& source = streams_[stream];
    const bool ripe = source.closed || is_full(stream) || now >= source.held_since + prompt_delay;
    if (must_wait(stream) ? is_overdue(stream) : ripe) emit(stream, source.held.size(), now, out);
  }
  return out;
}

std::optional<Instant> LineMerger::next_due() const {
  std::optional<Instant> due;
  for (std::size_t stream = 0; stream < streams_.size(); ++stream) {
    const Stream& source = streams_[stream];
    if (source.held.empty()) continue;
    const Instant own = must_wait(stream) ? std::max(source.held_since, floor_since_) + longest_wait
                                          : source.held_since + prompt_delay;
    due = std::min(due.value_or(own), own);
  }
  return due;
}

bool LineMerger::must_wait(std::size_t stream) const {
  return floor_ && *floor_ != stream && !streams_[*floor_].closed;
}

void LineMerger::emit(std::size_t stream, std::size_t size, Instant now, std::string& out) {
  if (size == 0) return;
  Stream& source = streams_[stream];
  if (floor_ && *floor_ != stream) out += '\n';

  bool continues = floor_ == stream;
  std::string_view text = std::string_view(source.held).substr(0, size);
  const bool ends_line = text.ends_with('\n');
  while (!text.empty()) {
    const std::size_t length =
        source.tag.empty() ? text.size() : std::min(text.find('\n'), text.size() - 1) + 1;
    if (!std::exchange(continues, false)) out += source.tag;
    out += text.substr(0, length);
    text.remove_prefix(length);
  }

  if (floor_ != stream) floor_since_ = now;
  floor_ = ends_line ? std::nullopt : std::optional(stream);
  source.held.erase(0, size);
  source.held_since = now;
}

}  // namespace weft::launch
