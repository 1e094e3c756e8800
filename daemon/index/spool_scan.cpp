#include "daemon/index/spool_scan.hpp"

#include <dirent.h>
#include <sys/stat.h>

#include <cerrno>
#include <set>

#include "common/os/descriptor.hpp"
#include "common/os/files.hpp"
#include "common/os/job_names.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"
#include "daemon/jobs/archive.hpp"
#include "daemon/jobs/description.hpp"
#include "daemon/jobs/job_usage.hpp"
#include "daemon/jobs/spool.hpp"
#include "daemon/systemd/journal.hpp"

namespace hwtally::daemon {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t scan_batch = 4000;  // of folders, and of records: it bounds the memory
constexpr auto quick_scan = 100ms;        // which a question can wait for
constexpr std::uint64_t scan_day_ns = 86'400'000'000'000;

std::uint64_t changed_at_ns(const struct stat &facts) {
    return facts.st_mtim.tv_sec * std::uint64_t{1'000'000'000} + facts.st_mtim.tv_nsec;
}

Error unreadable_spool(const std::string &spool) {
    return {errno == ENOENT ? Fault::not_found : Fault::system,
            formatted("can't read the spool {}: {}", in_quotes(spool), errno_text(errno)),
            "mount it here; jobs.spool in accessd.toml, or else --spool or HWTALLY_SPOOL, names the folder"};
}

// Only what nodes have put there, and nothing that one has just added.
bool remove_spool_folder(const std::string &path, std::uint64_t before_ns) {
    const Descriptor folder(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    const auto names = list_folder(".", folder.get()).value_or(std::vector<std::string>());
    const auto is_old_record = [&](const std::string &name) {
        struct stat facts {};
        return contains(name, spool_suffix) &&
               fstatat(folder.get(), name.c_str(), &facts, AT_SYMLINK_NOFOLLOW) == 0 &&
               changed_at_ns(facts) < before_ns;
    };
    if (names.empty() || !std::ranges::all_of(names, is_old_record)) return false;
    for (const std::string &name : names) unlinkat(folder.get(), name.c_str(), 0);
    unlinkat(folder.get(), ".order", 0);
    return rmdir(path.c_str()) == 0;
}

}  // namespace

SpoolFolderReport read_spooled_jobs(const std::string &spool, const std::string &folder,
                                    const std::function<void(v1::Job &)> &take) {
    v1::Job job;
    return read_spool_folder(spool, folder, [&](const std::string &bytes, const OwnerCheck &check_owner) {
        if (!job.ParseFromString(bytes) || spool_name(job.id()) != folder || !job.has_total())
            throw unusable_record("it is damaged, or no record of this job");
        check_owner(job.uid());
        check_description(job.description());
        take(job);
    });
}

void SpoolScan::read_folder(Folder &folder) {
    try {
        folder.report = read_spooled_jobs(settings_.spool, folder.name, [&](v1::Job &job) {
            encode(tally_from_fields(job, job.total()), *job.mutable_tally());
            folder.entries.push_back(index_entry_of(job, false));
            ++progress_;
        });
    } catch (const Error &) {
        if (folder.name != "lost+found") ++folder.report.forbidden;
    }
    if (is_private_) folder.report.forbidden = 0;
}

void SpoolScan::store_folders(std::vector<Folder> &folders) {
    if (folders.empty()) return;
    Transaction filling = begin_filling(index_);
    // The next change could have the same time as one that has just been made.
    const std::uint64_t settled_ns = unix_time_ns() - 2'000'000'000;
    for (Folder &folder : folders) {
        add_to_index(filling, std::move(folder.entries));
        const SpoolFolderReport &report = folder.report;
        const std::size_t unusable = report.forbidden + report.faults.size();
        if (unusable > 0 &&
            filling.integer("SELECT unusable FROM folders WHERE name = ?", folder.name) == 0) {
            journal(Priority::warning, "job-index-failed",
                    report.faults.empty() ? formatted("can't read all of {}/{}", settings_.spool, folder.name)
                                          : report.faults.front());
        }
        filling.run("REPLACE INTO folders VALUES (?, ?, ?)", folder.name,
                    folder.changed_ns < settled_ns ? folder.changed_ns : 0, unusable);
    }
    filling.commit();
    folders.clear();
}

void SpoolScan::take_folders(const std::vector<std::string> &names, std::uint64_t expired_before_ns) {
    std::vector<std::uint64_t> known_ns;
    {
        Transaction reading = index_.begin_reading();
        for (const std::string &name : names)
            known_ns.push_back(
                reading.integer("SELECT changed_ns FROM folders WHERE name = ? AND NOT unusable", name));
    }
    std::vector<Folder> changed;
    std::vector<std::string> expired, gone;
    std::size_t records = 0;
    for (std::size_t i = 0; i < names.size(); ++i, ++progress_) {
        struct stat facts {};
        if (lstat(formatted("{}/{}", settings_.spool, names[i]).c_str(), &facts) != 0 && errno != ENOENT)
            throw unreadable_spool(settings_.spool);
        if (!S_ISDIR(facts.st_mode)) {
            gone.push_back(names[i]);
            continue;
        }
        Folder folder{names[i], changed_at_ns(facts)};
        if (folder.changed_ns != known_ns[i]) read_folder(folder);
        if (folder.changed_ns < expired_before_ns && folder.report.forbidden == 0)
            expired.push_back(names[i]);
        if (folder.changed_ns == known_ns[i]) continue;
        records += changed.emplace_back(std::move(folder)).entries.size();
        if (records >= scan_batch) store_folders(changed), records = 0;
    }
    store_folders(changed);
    for (const std::string &name : expired) {
        if (remove_spool_folder(settings_.spool + "/" + name, expired_before_ns)) gone.push_back(name);
    }
    if (gone.empty()) return;
    Transaction filling = begin_filling(index_);
    for (const std::string &name : gone) filling.run("DELETE FROM folders WHERE name = ?", name);
    filling.commit();
}

// A log is known by its inode, which it keeps when its node sets it aside.
void SpoolScan::follow_logs() {
    const std::string folder = formatted("{}/{}/", settings_.spool, spool_logs);
    std::map<std::string, IndexMark> known, moved;
    {
        Transaction reading = index_.begin_reading();
        Statement marks = reading.query("SELECT name, tag, place FROM marks WHERE name GLOB 'log *'");
        IndexMark mark;
        for (std::string name; marks.next(name, mark.tag, mark.place);) known[name] = mark;
    }
    std::set<std::string> names;
    const auto take = [&] {
        take_folders({names.begin(), names.end()});
        names.clear();
    };
    for (const std::string &log : names_in(folder)) {
        struct stat facts {};
        if (lstat((folder + log).c_str(), &facts) != 0 || !S_ISREG(facts.st_mode)) continue;
        const std::string key = formatted("log {}", facts.st_ino);
        const IndexMark before = known[key];
        known.erase(key);
        if (std::cmp_equal(before.place, facts.st_size)) continue;
        const std::string text = read_file(folder + log, 1 << 20).value_or("");
        const IndexMark now{text.substr(0, text.find('\n')), text.rfind('\n') + 1};
        const std::uint64_t from = now.tag == before.tag && before.place <= now.place ? before.place : 0;
        for (const auto name : split(std::string_view(text).substr(from, now.place - from), '\n')) {
            if (!name.empty() && name.front() != '.' && name.size() < 255 && !contains(name, "/"))
                names.emplace(name);
            if (names.size() >= scan_batch) take();
        }
        moved[key] = now;
    }
    take();
    if (moved.empty() && known.empty()) return;
    Transaction filling = begin_filling(index_);
    for (const auto &[key, mark] : moved) set_mark(filling, key, mark);
    for (const auto &[key, mark] : known) filling.run("DELETE FROM marks WHERE name = ?", key);
    filling.commit();
}

void SpoolScan::scan(const std::function<void()> &between_batches) {
    const auto began = std::chrono::steady_clock::now();
    const std::unique_ptr<DIR, int (*)(DIR *)> listing(opendir(settings_.spool.c_str()), closedir);
    struct stat spool {};
    if (!listing || fstat(dirfd(listing.get()), &spool) != 0) throw unreadable_spool(settings_.spool);
    // A folder is old only if the file server's clock says so too.
    const std::uint64_t now_ns = std::min(unix_time_ns(), changed_at_ns(spool));
    const auto days_ago = [&](std::uint64_t days) {
        return now_ns - std::min(days, now_ns / scan_day_ns) * scan_day_ns;
    };
    const std::uint64_t expired_before_ns = settings_.keeps_index ? days_ago(settings_.spool_days) : 0;
    std::vector<std::string> names;
    {
        // These may be gone, and then are faults no more.
        Transaction reading = index_.begin_reading();
        Statement faulty = reading.query("SELECT name FROM folders WHERE unusable > 0 LIMIT ?", scan_batch);
        for (std::string name; faulty.next(name);) names.push_back(name);
    }
    take_folders(std::exchange(names, {}));
    while (const dirent *entry = readdir(listing.get())) {
        if (entry->d_name[0] != '.') names.emplace_back(entry->d_name);
        if (names.size() < scan_batch) continue;
        take_folders(std::exchange(names, {}), expired_before_ns);
        between_batches();
    }
    take_folders(names, expired_before_ns);

    const std::uint64_t now_s = unix_time_ns() / 1'000'000'000, today = now_s / 86'400;
    const auto length = (std::chrono::steady_clock::now() - began) / 1ms;
    // Or every question about a small spool would write to the disk.
    if (const LastScan last = last_scan(); std::max(last.length, length * 1ms) < quick_scan && last.age < 1h)
        return;
    Transaction filling = begin_filling(index_);
    set_mark(filling, "scan", {std::to_string(now_s), static_cast<std::uint64_t>(length)});
    if (find_mark(filling, "expiry").place != today) {
        expire_index(filling, settings_.retention.days);
        filling.run("DELETE FROM folders WHERE changed_ns BETWEEN 1 AND ?",
                    days_ago(2 * settings_.retention.days));
        set_mark(filling, "expiry", {"", today});
    }
    filling.commit();
}

SpoolScan::LastScan SpoolScan::last_scan() {
    Transaction reading = index_.begin_reading();
    const IndexMark mark = find_mark(reading, "scan");
    const auto now_s = static_cast<std::int64_t>(unix_time_ns() / 1'000'000'000);
    return {std::chrono::seconds(
                std::abs(now_s - static_cast<std::int64_t>(parse_unsigned(mark.tag).value_or(0)))),
            std::chrono::milliseconds(mark.place)};
}

// The logs reach back for thousands of jobs of each node, which may be less than a week.
void SpoolScan::catch_up() {
    if (const auto absence =
            is_private_ ? std::nullopt : check_spool_is_mounted(settings_.spool, index_.path()))
        throw Error(*absence);
    follow_logs();
    const LastScan last = last_scan();
    if (last.length < quick_scan || last.age > 48h) scan([] {});
}

// It gets half a percent of the time.
void SpoolScan::scan_if_due(const std::function<void()> &between_batches) {
    const LastScan last = last_scan();
    if (last.length < quick_scan || last.age < std::min<std::chrono::milliseconds>(200 * last.length, 24h))
        return;
    scan([&] {
        follow_logs();
        between_batches();
    });
}

}  // namespace hwtally::daemon
