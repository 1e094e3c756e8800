// The daemon's database. Nothing is opened, or kept open, outside a transaction, so a database that can't be
// used fails only the calls that need it, and works again as soon as it is repaired. A damaged one
// is set aside, and a new one takes its place.
#pragma once

#include <atomic>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "daemon/store/sqlite.hpp"

namespace hwtally::daemon {

// SQL scripts. The first creates the schema of the first release, and each later one raises the version by 1.
using Migrations = std::span<const char *const>;

inline constexpr std::size_t first_schema_version = 3;

Migrations store_migrations();

// Rolls back unless it was committed, and then releases the store's lock.
class Transaction : private std::unique_lock<std::mutex>, public Database {
  public:
    // When this returns, the change is on the disk.
    void commit() { run_script("COMMIT"); }

  private:
    friend class Store;
    Transaction(const std::string &path, std::string *damage) : Database(path, damage) {}
};

// Thread-safe. There is one transaction at a time, so a thread must end one before it begins the next.
class Store {
  public:
    // The file hwtally.db in that folder.
    static Store in_folder(const std::string &folder, Migrations migrations = store_migrations());
    // Under $XDG_STATE_HOME/hwtally. Each host has its own file, as locks between NFS clients can't be
    // trusted.
    static Store of_user();
    // A further database, whose name has the label before ".db".
    static Store beside(const Store &other, const std::string &label, Migrations migrations);

    // Creates nothing: where there is no file yet, all tables are empty.
    Transaction begin_reading() { return begin(&Store::start_reading); }
    Transaction begin_writing() { return begin(&Store::start_writing); }
    // One sync less. A loss of power just after the commit may undo it, and still leaves the file whole.
    Transaction begin_writing_in_haste() { return begin(&Store::start_writing_in_haste); }

    // Empty if the user has no home.
    const std::string &path() const { return path_; }
    // Whether a new file has taken a damaged one's place since the last call.
    bool take_renewal() { return was_renewed_.exchange(false); }
    // Throws if it can't be read, or if its disk has no room. Stores nothing.
    void probe();
    // The damaged databases that have been set aside in its folder.
    std::vector<std::string> damaged_files() const;

  private:
    Store(std::string path, Migrations migrations, bool has_log)
        : path_(std::move(path)), migrations_(migrations), has_log_(has_log) {}

    Transaction begin(Transaction (Store::*start)());
    Transaction start_reading();
    Transaction start_writing();
    Transaction start_writing_in_haste();
    Transaction open_for_writing();
    void renew();
    Transaction open(const std::string &path);
    std::size_t newest_version() const { return first_schema_version + migrations_.size() - 1; }
    std::size_t schema_version(Database &database) const;
    void prepare_for_writing(Database &database);

    const std::string path_;
    const Migrations migrations_;
    const bool has_log_;
    std::mutex mutex_;
    bool is_checked_ = false;
    std::string damage_;  // empty unless some was found
    std::atomic<bool> was_renewed_ = false;
};

}  // namespace hwtally::daemon
