#include <fmt/core.h>
#include <sqlite3.h>

#include "cluster/daemon/store.hpp"

namespace weft::management {
namespace {

constexpr int application_id = 0x57656674;  // "Weft"
// A daemon that has just been killed may still hold the lock.
constexpr int lock_patience_ms = 1000;

using Statement = std::unique_ptr<sqlite3_stmt, detail::Releaser<sqlite3_finalize>>;
using Row = std::vector<std::string>;

// With a rollback journal, all that has been acknowledged is in the one file, and that is its backup too.
// A write-ahead log would drop its commits without a word if it were damaged or left behind.
class SqliteStore final : public Store {
 public:
  explicit SqliteStore(std::string path) : path_(std::move(path)) {}

  Result<> open() {
    // SQLite gives names such as ":memory:" a meaning of their own.
    const std::string file = path_.starts_with('/') ? path_ : "./" + path_;
    sqlite3* opened = nullptr;
    const int code =
        ::sqlite3_open_v2(file.c_str(), &opened, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, nullptr);
    database_.reset(opened);
    if (code != SQLITE_OK) return last_error();
    ::sqlite3_busy_timeout(opened, lock_patience_ms);
    for (const char* sql : {"PRAGMA locking_mode=EXCLUSIVE", "PRAGMA synchronous=EXTRA", "BEGIN EXCLUSIVE"}) {
      if (const auto done = run(sql); !done) return done.error();
    }
    const auto check = run("PRAGMA integrity_check(1)");
    if (!check) return check.error();
    if (check->at(0)[0] != "ok") return damage(check->at(0)[0]);

    const auto kind =
        run("SELECT application_id, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id");
    if (!kind) return kind.error();
    const bool is_new = kind->at(0) == Row{"0", "0"};
    if (!is_new && kind->at(0)[0] != std::to_string(application_id))
      return problem(Errc::system,
                     fmt::format("{} is another program's database, and is left as it is", path_));
    const std::string make = fmt::format(
        "PRAGMA application_id={}; CREATE TABLE entries (key TEXT PRIMARY KEY, value BLOB NOT NULL); COMMIT",
        application_id);
    if (::sqlite3_exec(opened, is_new ? make.c_str() : "COMMIT", nullptr, nullptr, nullptr) != SQLITE_OK)
      return last_error();
    return {};
  }

  [[nodiscard]] std::string name() const override { return path_; }
  [[nodiscard]] bool is_shared() const noexcept override { return false; }

  Result<Standing> campaign(const std::string& /*address*/) override {
    return Standing{.term = Term{1}, .until = Instant::max(), .next_campaign = now() + std::chrono::hours(1)};
  }
  void resign() override {}

  Result<Contents> load() override {
    auto rows = run("SELECT key, value FROM entries");
    if (!rows) return rows.error();
    Contents contents;
    for (Row& row : *rows) contents[row[0]] = std::move(row[1]);
    return contents;
  }

  Result<> write(Term /*term*/, std::span<const Change> changes) override {
    auto done = run("BEGIN");
    for (const auto& [key, value] : changes) {
      if (!done) break;
      done = value ? run("INSERT OR REPLACE INTO entries VALUES (CAST(? AS TEXT), ?)", {key, *value})
                   : run("DELETE FROM entries WHERE key = CAST(? AS TEXT)", {key});
    }
    if (done) done = run("COMMIT");
    if (done) return {};
    std::ignore = run("ROLLBACK");
    return done.error();
  }

 private:
  Result<std::vector<Row>> run(const char* sql, std::initializer_list<std::string_view> values = {}) {
    sqlite3_stmt* prepared = nullptr;
    if (::sqlite3_prepare_v2(database_.get(), sql, -1, &prepared, nullptr) != SQLITE_OK) return last_error();
    const Statement statement(prepared);
    for (int place = 0; const std::string_view value : values)
      ::sqlite3_bind_blob64(prepared, ++place, value.data(), value.size(), SQLITE_STATIC);
    std::vector<Row> rows;
    int step = ::sqlite3_step(prepared);
    for (; step == SQLITE_ROW; step = ::sqlite3_step(prepared)) {
      Row& row = rows.emplace_back();
      for (int column = 0; column < ::sqlite3_column_count(prepared); ++column) {
        const auto* bytes = static_cast<const char*>(::sqlite3_column_blob(prepared, column));
        row.emplace_back(bytes, bytes + ::sqlite3_column_bytes(prepared, column));
      }
    }
    if (step != SQLITE_DONE) return last_error();
    return rows;
  }

  [[nodiscard]] Error damage(std::string_view how) const {
    return problem(Errc::system,
                   fmt::format("the store {} is damaged, and is left as it is: {}", path_, printable(how)));
  }

  [[nodiscard]] Error last_error() const {
    const int code = ::sqlite3_errcode(database_.get());
    const char* text = ::sqlite3_errmsg(database_.get());
    if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB || code == SQLITE_ERROR) return damage(text);
    if (code == SQLITE_BUSY)
      return problem(Errc::system,
                     fmt::format("the store {} is in use. Daemons share only an etcd store", path_));
    return problem(Errc::system, fmt::format("the store {}: {}", path_, text));
  }

  std::string path_;
  std::unique_ptr<sqlite3, detail::Releaser<sqlite3_close>> database_;
};

}  // namespace

Result<std::unique_ptr<Store>> open_sqlite(const std::string& path) {
  auto store = std::make_unique<SqliteStore>(path);
  if (const Result<> opened = store->open(); !opened) return opened.error();
  return std::unique_ptr<Store>(std::move(store));
}

}  // namespace weft::management
