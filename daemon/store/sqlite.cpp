#include "daemon/store/sqlite.hpp"

#include <sqlite3.h>

#include <cerrno>

#include "common/text/format.hpp"
#include "common/text/text.hpp"

namespace hwtally::daemon {
namespace {

constexpr int lock_wait_ms = 4'000;  // several such waits must fit the watchdog's period

Error sqlite_failure(sqlite3 *connection, const std::string &path) {
    const int code = sqlite3_errcode(connection);
    const bool from_system = code == SQLITE_IOERR || code == SQLITE_CANTOPEN;
    int number = from_system ? sqlite3_system_errno(connection) : 0;
    // A failure in COMMIT leaves its cause only with the file.
    if (from_system && number == 0)
        sqlite3_file_control(connection, "main", SQLITE_FCNTL_LAST_ERRNO, &number);
    const std::string detail = number != 0 ? errno_text(number) : sqlite3_errmsg(connection);
    if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB) return damaged_database(path, detail);
    if (code == SQLITE_FULL || number == ENOSPC || number == EDQUOT || number == EFBIG) {
        return {Fault::exhausted, formatted("there is no room to write {}: {}", printable(path), detail),
                "free space on that disk or raise your quota; what was stored before is intact"};
    }
    if (code == SQLITE_BUSY) {
        return {Fault::exhausted, formatted("another program keeps {} locked", printable(path)),
                "end that program's transaction, and try again"};
    }
    return {Fault::system, formatted("can't use {}: {}", printable(path), detail),
            "check that the file is hwtally's, and that the daemon may write to it and to its folder"};
}

void check_sqlite(sqlite3 *connection, std::string *damage, int code) {
    if (code == SQLITE_OK) return;
    if (damage != nullptr && (code == SQLITE_CORRUPT || code == SQLITE_NOTADB))
        *damage = sqlite3_errmsg(connection);
    const char *path = sqlite3_db_filename(connection, "main");
    throw sqlite_failure(connection, path != nullptr ? path : "");
}

// SQLite would take a null pointer for NULL.
const char *bytes_of(std::string_view value) {
    return value.empty() ? "" : value.data();
}

}  // namespace

Error damaged_database(const std::string &path, const std::string &detail) {
    return {Fault::system, formatted("the database {} is damaged: {}", printable(path), printable(detail)),
            "try again: the daemon then sets it aside, and goes on with what can be read of it"};
}

void Statement::check(int code) const {
    check_sqlite(connection_, damage_, code);
}

Statement::Statement(sqlite3 *connection, std::string *damage, const char *sql)
    : connection_(connection), damage_(damage), statement_(nullptr, sqlite3_finalize) {
    sqlite3_stmt *prepared = nullptr;
    check(sqlite3_prepare_v2(connection_, sql, -1, &prepared, nullptr));
    statement_.reset(prepared);
}

bool Statement::step() {
    const int code = sqlite3_step(statement_.get());
    if (code != SQLITE_ROW && code != SQLITE_DONE) check(code);
    return code == SQLITE_ROW;
}

std::optional<std::int64_t> Statement::integer(int column) const {
    if (sqlite3_column_type(statement_.get(), column) == SQLITE_NULL) return std::nullopt;
    return sqlite3_column_int64(statement_.get(), column);
}

void Statement::read(int column, std::string &value) const {
    const auto *bytes = static_cast<const char *>(sqlite3_column_blob(statement_.get(), column));
    const auto size = static_cast<std::size_t>(sqlite3_column_bytes(statement_.get(), column));
    value = bytes != nullptr ? std::string(bytes, size) : std::string();
}

void Statement::read(int column, double &value) const {
    value = sqlite3_column_double(statement_.get(), column);
}

void Statement::read(int column, std::optional<double> &value) const {
    value.reset();
    if (sqlite3_column_type(statement_.get(), column) != SQLITE_NULL) read(column, value.emplace());
}

void Statement::bind(int place, double value) {
    check(sqlite3_bind_double(statement_.get(), place, value));
}

void Statement::bind_integer(int place, std::int64_t value) {
    check(sqlite3_bind_int64(statement_.get(), place, value));
}

void Statement::bind(int place, std::string_view value) {
    check(sqlite3_bind_text64(statement_.get(), place, bytes_of(value), value.size(), SQLITE_TRANSIENT,
                              SQLITE_UTF8));
}

void Statement::bind(int place, Blob value) {
    check(sqlite3_bind_blob64(statement_.get(), place, bytes_of(value.bytes), value.bytes.size(),
                              SQLITE_TRANSIENT));
}

Database::Database(const std::string &path, std::string *damage)
    : connection_(nullptr, sqlite3_close_v2), damage_(damage) {
    sqlite3 *opened = nullptr;
    const int code =
        sqlite3_open_v2(path.c_str(), &opened, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, nullptr);
    connection_.reset(opened);
    if (code != SQLITE_OK) throw sqlite_failure(opened, path);
    sqlite3_busy_timeout(opened, lock_wait_ms);
}

void Database::run_script(const char *sql) {
    check_sqlite(connection_.get(), damage_, sqlite3_exec(connection_.get(), sql, nullptr, nullptr, nullptr));
}

std::int64_t Database::last_row_id() const {
    return sqlite3_last_insert_rowid(connection_.get());
}

std::int64_t Database::changed_rows() const {
    return sqlite3_changes(connection_.get());
}

}  // namespace hwtally::daemon
