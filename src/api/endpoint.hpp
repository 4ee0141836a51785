#pragma once

#include "api/request.hpp"
#include "base/key_file.hpp"
#include "bootstrap/job.hpp"
#include "exported/errors.hpp"

/// What may change needs the engine held.
struct weft_endpoint : weft::Pinned {  // NOLINT(readability-identifier-naming): the ABI names it.
  [[nodiscard]] weft::fabric::Engine& engine() const noexcept { return *owned_engine; }
  [[nodiscard]] bool is_in_job() const noexcept { return job != nullptr; }

  /// In a forked child. The connections are the parent's, and a thread that we lack may hold the engine.
  [[nodiscard]] bool is_inherited() const noexcept { return generation != forks; }

  [[nodiscard]] std::string name_of(weft::fabric::PeerId peer) const;
  [[nodiscard]] std::string explain_end_of(weft::fabric::PeerId peer) const;

  /// For a user that goes: runs `last_words(entry)`, and then destroys the endpoint if no user is left.
  template <class Action>
  void leave(const Action& last_words) noexcept {
    if (is_inherited()) [[unlikely]]
      return;
    bool is_unused = false;
    {
      weft::fabric::Entry entry = engine().enter();
      last_words(entry);
      is_unused = --users == 0;
    }
    if (is_unused) delete this;
  }

  /// How many lie between this process and the one that loaded us. It changes only in a child's one thread.
  static inline constinit unsigned forks = 0;
  unsigned generation = forks;

  std::unique_ptr<weft::bootstrap::Job> job;
  weft::bootstrap::Place place;
  weft::UserKey user_key;
  std::string address;
  /// Outside a job, it stands for the proxy if there is one.
  weft::fabric::PeerId proxy = weft::fabric::no_peer;

  /// Its own handle, and each request, region and queue, since those may outlive weft_close().
  std::size_t users = 1;
  bool is_closed = false;                    ///< Or closing: nothing more is started.
  bool has_progress = true;                  ///< False once nothing would run a callback any more.
  std::vector<weft::fabric::PeerId> fences;  ///< Whose next access waits for the earlier ones.
  std::unordered_map<weft::fabric::PeerId, std::string> addresses_called;
  weft::Pool<weft_request> requests;
  std::unique_ptr<weft::fabric::Engine> owned_engine;  // Last, so that its helper stops first.
};
