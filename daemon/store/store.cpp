#include "daemon/store/store.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>

#include "common/os/descriptor.hpp"
#include "common/os/files.hpp"
#include "common/os/folders.hpp"
#include "common/os/job_names.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"

namespace hwtally::daemon {
namespace {

constexpr std::int64_t store_application_id = 0x68776c79;  // "hwly"

std::string user_state_folder() {
    const char *state = std::getenv("XDG_STATE_HOME");
    if (state != nullptr && *state == '/') return formatted("{}/hwtally", state);
    const char *home = std::getenv("HOME");
    return home != nullptr && *home == '/' ? formatted("{}/.local/state/hwtally", home) : "";
}

// SQLite would make it readable for all, who could then see every job, and lock the daemon out.
void make_private_file(const std::string &path) {
    if (const auto folder = make_folders_above(path)) {
        throw Error(
            Fault::system, formatted("can't make {}: {}", printable(*folder), errno_text(errno)),
            "give the daemon a folder that it may write to: --state, or XDG_STATE_HOME for a private one");
    }
    // Not open(): closing any descriptor of the file would drop this process's locks on it.
    mknod(path.c_str(), S_IFREG | 0600, 0);
}

}  // namespace

Store Store::in_folder(const std::string &folder, Migrations migrations) {
    // Debian's SQLite reads a path that starts with "file:" as a URI.
    return {(folder.starts_with('/') ? "" : "./") + folder + "/hwtally.db", migrations, true};
}

Store Store::of_user() {
    std::string host = host_name();
    std::replace(host.begin(), host.end(), '/', '_');
    const std::string folder = user_state_folder();
    return {folder.empty() ? "" : formatted("{}/{}.db", folder, host), store_migrations(), false};
}

Store Store::beside(const Store &other, const std::string &label, Migrations migrations) {
    const std::string stem = other.path_.substr(0, other.path_.rfind('.'));
    return {other.path_.empty() ? "" : formatted("{}-{}.db", stem, label), migrations, other.has_log_};
}

void Store::probe() {
    constexpr off_t room_of_a_job = 256 << 10;
    begin_reading().integer("SELECT (SELECT max(started_ns) FROM jobs), (SELECT max(id) FROM calibrations)");
    // As a write would, this meets quotas and limits too; but it wears no disk.
    std::string name = path_ + ".probe-XXXXXX";
    const Descriptor file(mkostemp(name.data(), O_CLOEXEC));
    if (file) unlink(name.c_str());
    struct stat database {};
    stat(path_.c_str(), &database);
    const int failure = file ? posix_fallocate(file.get(), database.st_size, room_of_a_job) : errno;
    if (failure == 0) return;
    throw Error(Fault::exhausted,
                formatted("can't write beside {}: {}", printable(path_), errno_text(failure)),
                "free space on that disk, and check that the daemon may write there");
}

std::vector<std::string> Store::damaged_files() const {
    const std::string folder = path_.substr(0, path_.rfind('/') + 1);
    std::vector<std::string> files;
    for (const std::string &name : names_in(folder)) {
        if (contains(name, ".db.damaged-") && !name.ends_with("-journal")) files.push_back(folder + name);
    }
    return files;
}

Transaction Store::begin(Transaction (Store::*start)()) {
    std::unique_lock lock(mutex_);
    const auto started = [&] {
        Transaction transaction = (this->*start)();
        transaction.swap(lock);
        return transaction;
    };
    try {
        if (damage_.empty()) return started();
    } catch (const Error &) {
        if (damage_.empty()) throw;
    }
    renew();
    return started();
}

Transaction Store::start_reading() {
    const bool is_absent = access(path_.c_str(), F_OK) != 0 && (errno == ENOENT || errno == ENOTDIR);
    Transaction transaction = open(is_absent ? ":memory:" : path_);
    transaction.run_script("BEGIN");
    if (schema_version(transaction) < newest_version()) {
        transaction.run_script("ROLLBACK");
        prepare_for_writing(transaction);
        transaction.run_script("COMMIT; BEGIN");
        if (is_absent) is_checked_ = false;
    }
    return transaction;
}

Transaction Store::start_writing() {
    Transaction transaction = open_for_writing();
    prepare_for_writing(transaction);
    return transaction;
}

Transaction Store::start_writing_in_haste() {
    Transaction transaction = open_for_writing();
    transaction.run_script("PRAGMA synchronous = FULL");
    prepare_for_writing(transaction);
    return transaction;
}

Transaction Store::open_for_writing() {
    if (path_.empty()) {
        throw Error(Fault::invalid, "there is no folder to store anything in",
                    "set HOME or XDG_STATE_HOME to an absolute path");
    }
    make_private_file(path_);
    return open(path_);
}

Transaction Store::open(const std::string &path) {
    Transaction transaction(path, &damage_);
    // The journal stays SQLite's default: WAL needs shared memory, which NFS lacks.
    transaction.run_script(
        "PRAGMA synchronous = EXTRA; PRAGMA foreign_keys = ON; PRAGMA cell_size_check = ON");
    return transaction;
}

std::size_t Store::schema_version(Database &database) const {
    const auto version = static_cast<std::size_t>(database.integer("PRAGMA user_version"));
    const bool is_new = version == 0 && database.integer("SELECT count(*) FROM sqlite_master") == 0;
    if (!is_new && database.integer("PRAGMA application_id") != store_application_id) {
        throw Error(Fault::wrong_state, formatted("{} is the database of another program", printable(path_)),
                    "it was left as it is; move it aside, or give hwtally another folder");
    }
    if (!is_new && version < first_schema_version) {
        throw Error(Fault::wrong_state,
                    formatted("the database {} has version {}, which no release has written",
                              printable(path_), version),
                    "it was left as it is; move the file aside to start an empty one");
    }
    if (version > newest_version()) {
        throw Error(
            Fault::wrong_state,
            formatted("the database {} is from a newer hwtally: it has version {}, and this one knows {}",
                      printable(path_), version, newest_version()),
            "it was left as it is; upgrade hwtally, or move the file aside to start an empty one");
    }
    return version;
}

void Store::prepare_for_writing(Database &database) {
    database.run_script("BEGIN IMMEDIATE");
    const std::size_t version = schema_version(database);
    if (!is_checked_) {
        // Writing to a damaged file could overwrite what can still be recovered.
        if (std::string finding; database.query("PRAGMA quick_check(1)").next(finding) && finding != "ok") {
            damage_ = split(finding, '\n').back();
            throw damaged_database(path_, damage_);
        }
        is_checked_ = true;
    }
    if (version == newest_version()) return;
    const std::size_t scripts_run = version == 0 ? 0 : version - first_schema_version + 1;
    for (const char *script : migrations_.subspan(scripts_run)) database.run_script(script);
    database.run_script(formatted("PRAGMA application_id = {}; PRAGMA user_version = {}",
                                  store_application_id, newest_version())
                            .c_str());
}

}  // namespace hwtally::daemon
