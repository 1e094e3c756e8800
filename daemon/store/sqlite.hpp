// SQLite's connections and statements, owned by objects. Every failure throws an Error with cause and remedy.
#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "common/error.hpp"

struct sqlite3;
struct sqlite3_stmt;

namespace hwtally::daemon {

// Bound as a BLOB, where a string is bound as TEXT.
struct Blob {
    std::string_view bytes;
};

// Must not outlive its database.
class Statement {
  public:
    // Moves to the next row, and reads its first columns into the variables; false if there is none. A string
    // takes the bytes of a BLOB too.
    template <typename... Values>
    bool next(Values &...values) {
        if (!step()) return false;
        [[maybe_unused]] int column = 0;
        (read(column++, values), ...);
        return true;
    }

  private:
    friend class Database;
    Statement(sqlite3 *connection, std::string *damage, const char *sql);
    void check(int code) const;
    bool step();

    template <typename Number>
    void read(int column, Number &value) const {
        value = static_cast<Number>(integer(column).value_or(0));
    }
    void read(int column, std::optional<std::uint64_t> &value) const { value = integer(column); }
    void read(int column, double &value) const;
    void read(int column, std::optional<double> &value) const;
    void read(int column, std::string &value) const;
    std::optional<std::int64_t> integer(int column) const;

    template <std::integral Number>
    void bind(int place, Number value) {
        bind_integer(place, static_cast<std::int64_t>(value));
    }
    template <typename Value>
    void bind(int place, const std::optional<Value> &value) {
        if (value) bind(place, *value);  // what is not bound is NULL
    }
    void bind(int place, double value);
    void bind(int place, std::string_view value);
    void bind(int place, Blob value);
    void bind_integer(int place, std::int64_t value);

    sqlite3 *connection_;
    std::string *damage_;
    std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt *)> statement_;
};

// One connection, for one thread at a time. Closing it rolls back what was not committed.
class Database {
  public:
    // Creates the file if there is none. A call that finds it damaged also writes its finding to damage.
    explicit Database(const std::string &path, std::string *damage = nullptr);

    // The values take the places of the question marks, and are copied.
    template <typename... Values>
    Statement query(const char *sql, const Values &...values) {
        Statement statement(connection_.get(), damage_, sql);
        [[maybe_unused]] int place = 0;
        (statement.bind(++place, values), ...);
        return statement;
    }
    // The first column of the first row; 0 if there is none, or it is NULL.
    template <typename... Values>
    std::int64_t integer(const char *sql, const Values &...values) {
        std::int64_t first = 0;
        query(sql, values...).next(first);
        return first;
    }
    // For INSERT, UPDATE and DELETE: how many rows it changed.
    template <typename... Values>
    std::int64_t run(const char *sql, const Values &...values) {
        query(sql, values...).next();
        return changed_rows();
    }
    // Any number of statements without values.
    void run_script(const char *sql);

    std::int64_t last_row_id() const;

  private:
    std::int64_t changed_rows() const;

    std::unique_ptr<sqlite3, int (*)(sqlite3 *)> connection_;
    std::string *damage_;
};

Error damaged_database(const std::string &path, const std::string &detail);

}  // namespace hwtally::daemon
