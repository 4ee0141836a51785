#pragma once

#include <span>

#include "cluster/protocol.hpp"

namespace weft::management {

struct Change {
  std::string key;
  std::optional<std::string> value;  ///< Absent to remove it.
};

using Contents = std::map<std::string, std::string>;

/// Names one time that this daemon is the primary.
enum class Term : std::int64_t { none };

struct Standing {
  Term term = Term::none;
  Instant until;        ///< No other daemon is the primary before then.
  std::string primary;  ///< For a standby: the primary's address, or empty.
  Instant next_campaign;
};

/// Keys and values that outlive the daemon, and the choice of the one daemon that may change them.
/// Of its errors, `unreachable` passes by itself, and `timed_out` means that a write may have been made, or
/// may yet be. One thread may write while another does the rest.
class Store {
 public:
  virtual ~Store() = default;

  /// For people.
  [[nodiscard]] virtual std::string name() const = 0;
  /// Whether other daemons may use it too.
  [[nodiscard]] virtual bool is_shared() const noexcept = 0;

  /// Keeps the primary's role, or takes it if it is free. After an error, the last standing holds.
  [[nodiscard]] virtual Result<Standing> campaign(const std::string& address) = 0;
  /// Gives the role up. Once a later campaign has succeeded, no write of the old term can take effect.
  virtual void resign() = 0;

  [[nodiscard]] virtual Result<Contents> load() = 0;
  /// All or nothing, and durable on return. No key comes twice. The error is `denied` if the term is over.
  [[nodiscard]] virtual Result<> write(Term term, std::span<const Change> changes) = 0;
};

/// The file is made if it is not there, and locked.
[[nodiscard]] Result<std::unique_ptr<Store>> open_sqlite(const std::string& path);
/// `place` is what follows etcd://. A new primary takes over within `lease` of the old one's end.
[[nodiscard]] Result<std::unique_ptr<Store>> open_etcd(std::string_view place, Duration lease);

}  // namespace weft::management
