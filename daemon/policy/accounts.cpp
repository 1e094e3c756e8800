#include "daemon/policy/accounts.hpp"

#include <fcntl.h>
#include <linux/nsfs.h>
#include <pwd.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include <map>
#include <mutex>

#include "common/os/files.hpp"
#include "common/text/text.hpp"
#include "common/text/text_file.hpp"
#include "daemon/policy/caller.hpp"

namespace hwtally::daemon {
namespace {

constexpr const char *subuid_file = "/etc/subuid";

// Of the outermost namespace below the daemon's, since its owner's other uids can make inner ones.
std::optional<uid_t> owner_of_namespace(const Process &process) {
    const Descriptor own(open("/proc/self/ns/user", O_RDONLY | O_CLOEXEC));
    std::optional<uid_t> owner;
    for (Descriptor space = process.open_namespace("user"); space && !same_namespace(space, own);
         space.reset(ioctl(space.get(), NS_GET_PARENT))) {
        if (uid_t uid = 0; ioctl(space.get(), NS_GET_OWNER_UID, &uid) == 0) owner = uid;
    }
    return owner;
}

class Accounts {
  public:
    uid_t of(uid_t uid) {
        const std::lock_guard lock(mutex_);
        read_if_changed();
        const auto known = owners_.find(uid);
        return known != owners_.end() ? known->second : remember(uid, owner_in_file(uid));
    }

    void learn(uid_t uid, uid_t owner) {
        const std::lock_guard lock(mutex_);
        remember(uid, owner);
    }

  private:
    struct Range {
        std::string owner;
        std::uint64_t first, count;
    };

    // Root's containers get no share of root's freedom from limits. Ranges are sometimes laid over the uids
    // of a
    // directory service, whose users must not share one quota.
    uid_t remember(uid_t uid, std::optional<uid_t> owner) {
        constexpr std::size_t most_remembered = 1 << 17;
        if (owners_.size() >= most_remembered) owners_.clear();
        const bool is_subordinate = owner && *owner != 0 && *owner != geteuid() && !user_name(uid);
        return owners_[uid] = is_subordinate ? *owner : uid;
    }

    std::optional<uid_t> owner_in_file(uid_t uid) const {
        for (const Range &range : ranges_) {
            if (uid >= range.first && uid - range.first < range.count) return uid_named(range.owner);
        }
        return std::nullopt;
    }

    void read_if_changed() {
        struct stat file {};
        stat(subuid_file, &file);
        const std::tuple version{file.st_ino, file.st_size, file.st_mtim.tv_sec, file.st_mtim.tv_nsec};
        if (version == version_) return;
        const auto text = read_file(subuid_file);
        if (text || file.st_ino == 0) version_ = version;
        ranges_.clear();
        owners_.clear();
        const std::string lines = plain_text(text.value_or(""));
        for (const auto line : split(lines, '\n')) {
            const auto fields = split(trimmed(line), ':');
            if (fields.size() != 3) continue;
            const auto first = parse_unsigned(fields[1], 0), count = parse_unsigned(fields[2], 0);
            if (first && count) ranges_.push_back({std::string(fields[0]), *first, *count});
        }
    }

    std::mutex mutex_;
    std::tuple<ino_t, off_t, time_t, long> version_;
    std::vector<Range> ranges_;
    std::map<uid_t, uid_t> owners_;
};

Accounts &accounts() {
    static Accounts all;
    return all;
}

}  // namespace

std::optional<std::string> user_name(uid_t uid) {
    passwd user{}, *found = nullptr;
    std::vector<char> buffer(1 << 14);
    getpwuid_r(uid, &user, buffer.data(), buffer.size(), &found);
    return found != nullptr ? std::optional<std::string>(user.pw_name) : std::nullopt;
}

std::optional<uid_t> uid_named(const std::string &name) {
    if (const auto number = parse_unsigned(name); number && *number < 0xffffffff) return *number;
    passwd user{}, *found = nullptr;
    std::vector<char> buffer(1 << 14);
    getpwnam_r(name.c_str(), &user, buffer.data(), buffer.size(), &found);
    return found != nullptr ? std::optional(user.pw_uid) : std::nullopt;
}

bool is_unthrottled(uid_t uid) {
    return uid == 0 || uid == geteuid();
}

uid_t account_of(uid_t uid) {
    return is_unthrottled(uid) ? uid : accounts().of(uid);
}

void learn_account(const Caller &caller) {
    if (!caller.process || caller.uid == 0 || account_of(caller.uid) != caller.uid) return;
    const auto owner = owner_of_namespace(*caller.process);
    if (owner && *owner != caller.uid) accounts().learn(caller.uid, account_of(*owner));
}

}  // namespace hwtally::daemon
