#include "daemon/jobs/cgroup.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>

#include "common/error.hpp"
#include "common/os/files.hpp"
#include "common/saturating.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"

namespace hwtally::daemon {
namespace {

Descriptor open_cgroup_folder(const std::string &name) {
    return Descriptor(::open(name.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
}

Descriptor open_account(int folder, const std::string &name) {
    return Descriptor(openat(folder, name.c_str(), O_RDONLY | O_CLOEXEC));
}

struct stat facts_of(const Descriptor &folder) {
    struct stat facts {};
    fstat(folder.get(), &facts);
    return facts;
}

using AccountBuffer = std::array<char, 8192>;

// Empty on failure.
std::string_view read_account(const Descriptor &file, AccountBuffer &buffer) {
    const ssize_t size = file ? pread(file.get(), buffer.data(), buffer.size(), 0) : 0;
    return trimmed({buffer.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0))});
}

// v1 does not tell a cgroup's own. An older figure will do where it is only a start to count from.
std::uint64_t huge_faults_of_node(bool must_be_current) {
    thread_local std::uint64_t faults = 0;
    thread_local std::chrono::steady_clock::time_point read_at;
    const auto now = std::chrono::steady_clock::now();
    if (!must_be_current && now < read_at + std::chrono::seconds(1)) return faults;
    read_at = now;
    return faults = keyed_number(read_setting("/proc/vmstat"), "thp_fault_alloc").value_or(0);
}

}  // namespace

std::optional<std::uint64_t> keyed_number(std::string_view text, std::string_view key) {
    for (auto at = text.find(key); at != std::string_view::npos; at = text.find(key, at + 1)) {
        const std::string_view rest = text.substr(at + key.size());
        if ((at == 0 || text[at - 1] == '\n') && rest.starts_with(' '))
            return parse_unsigned(trimmed(rest.substr(0, rest.find('\n'))));
    }
    return std::nullopt;
}

Cgroup::Cgroup(Descriptor folder, std::string folder_name, stored::Place place)
    : folder_(std::move(folder)), folder_name_(std::move(folder_name)), place_(std::move(place)) {
    cpu_stat_ = open_account(folder_.get(), place_.is_v1() ? "cpuacct.usage" : "cpu.stat");
    if (!cpu_stat_ && errno != ENOENT) {
        throw Error(Fault::system, formatted("can't read {}: {}", in_quotes(folder_name_), errno_text(errno)),
                    "check the daemon's rights, and its limit on open files");
    }
    if (place_.is_v1()) {
        v1_cpu_times_ = open_account(folder_.get(), "cpuacct.usage_percpu");
        v1_perf_event_ = open_cgroup_folder(place_.v1_perf_event());
    } else if (!cgroup_mounts("perf_event").empty()) {
        v1_perf_event_ = open_cgroup_folder(v1_folder("perf_event", place_.path()));
    }
    reopen_files();
}

int Cgroup::counted_folder() const {
    if (!v1_perf_event_) return folder_.get();
    if (*v1_perf_event_) return v1_perf_event_->get();
    throw Error(Fault::unsupported, "the controller perf_event is on cgroup v1, where the job has no cgroup",
                "boot with cgroup_no_v1=perf_event, or put the job under the same path there");
}

Cgroup Cgroup::open(const CgroupPath &path, pid_t member) {
    const std::string name = path.folder();
    Descriptor folder = open_cgroup_folder(name);
    if (!folder) {
        throw Error(Fault::not_found,
                    formatted("can't open the cgroup {}: {}", in_quotes(path.path), errno_text(errno)),
                    "register a job while it runs");
    }
    stored::Place place;
    place.set_path(path.path);
    place.set_is_v1(path.is_v1);
    place.set_inode(facts_of(folder).st_ino);
    place.set_v1_cpuset(v1_folder("cpuset", path.path, member));
    place.set_v1_memory(v1_folder("memory", path.path, member));
    for (const std::string_view top : {std::string_view(), own_perf_event_cgroups}) {
        if (has_only_accounts(place))
            place.set_v1_perf_event(v1_folder("perf_event", std::string(top) + path.path));
    }
    return {std::move(folder), name, std::move(place)};
}

std::optional<Cgroup> Cgroup::again(const stored::Place &place) {
    const std::string name = path_of(place).folder();
    Descriptor folder = open_cgroup_folder(name);
    if (!folder || facts_of(folder).st_ino != place.inode()) return std::nullopt;
    return Cgroup(std::move(folder), name, place);
}

void Cgroup::reopen_files() {
    const auto open_memory = [&](const char *of_v2, const char *of_v1) {
        return open_account(folder_.get(), place_.v1_memory().empty() ? of_v2 : place_.v1_memory() + of_v1);
    };
    memory_peak_ = open_memory("memory.peak", "/memory.max_usage_in_bytes");
    memory_stat_ = open_memory("memory.stat", "/memory.stat");

    cpuset_.reset();
    // The second is its name under 'mount -t cpuset', or the option noprefix.
    for (const char *file : {"/cpuset.effective_cpus", "/effective_cpus"}) {
        if (!cpuset_ && !place_.v1_cpuset().empty())
            cpuset_ = open_account(AT_FDCWD, place_.v1_cpuset() + file);
    }
    std::string name = "cpuset.cpus.effective";
    for (auto above = std::ranges::count(place_.path(), '/'); !cpuset_ && above >= 0; --above) {
        cpuset_ = open_account(folder_.get(), name);
        name.insert(0, "../");
    }
}

std::uint64_t Cgroup::descriptors() const {
    const bool can_have_memory = !place_.v1_memory().empty() || cgroup_mounts("memory").empty();
    return (place_.is_v1() ? 5 : v1_perf_event_ ? 4 : 3) + (can_have_memory ? 2 : 0);
}

uid_t Cgroup::owner() const {
    return facts_of(folder_).st_uid;
}

std::optional<std::uint64_t> Cgroup::cpu_time_ns() const {
    AccountBuffer buffer;
    const std::string_view text = read_account(cpu_stat_, buffer);
    if (place_.is_v1()) return parse_unsigned(text);
    const auto microseconds = keyed_number(text, "usage_usec");
    return microseconds ? std::optional(*microseconds * 1000) : std::nullopt;
}

// It has a column for each possible CPU.
std::map<int, std::uint64_t> Cgroup::busy_ns() const {
    if (!v1_cpu_times_) return {};
    static const std::vector<int> cpus = read_range_list("/sys/devices/system/cpu/possible");
    std::string text(21 * cpus.size() + 1, '\0');
    text.resize(std::max<ssize_t>(pread(v1_cpu_times_.get(), text.data(), text.size(), 0), 0));
    const auto columns = words(trimmed(text));
    std::map<int, std::uint64_t> times;
    for (std::size_t i = 0; i < std::min(cpus.size(), columns.size()); ++i)
        times[cpus[i]] = parse_unsigned(columns[i]).value_or(0);
    return times;
}

std::optional<MemoryLook> Cgroup::memory(const MemoryLook &before) const {
    static const auto page_bytes = static_cast<std::uint64_t>(sysconf(_SC_PAGESIZE));
    static const std::uint64_t huge_bytes =
        parse_unsigned(read_setting("/sys/kernel/mm/transparent_hugepage/hpage_pmd_size")).value_or(0);
    AccountBuffer buffer;
    // The peak first, so that no cache is in it that the statistics lack.
    MemoryLook look{parse_unsigned(read_account(memory_peak_, buffer))};
    const std::string_view text = read_account(memory_stat_, buffer);
    if (text.empty()) return std::nullopt;
    const auto number = [&](std::string_view key) { return keyed_number(text, key).value_or(0); };
    if (place_.v1_memory().empty()) {
        look.used_bytes = number("anon") + number("shmem");
        look.cache_bytes = saturating_sub(number("file"), number("shmem")) + number("slab_reclaimable");
        look.faulted_bytes = number("pgfault") * page_bytes + number("thp_fault_alloc") * huge_bytes;
    } else {
        look.used_bytes = number("total_rss") + number("total_shmem");
        look.cache_bytes = saturating_sub(number("total_cache"), number("total_shmem"));
        look.faulted_bytes = number("total_pgfault") * page_bytes +
                             huge_faults_of_node(look.peak_bytes != before.peak_bytes) * huge_bytes;
    }
    return look;
}

std::string Cgroup::read(const std::string &file) const {
    const bool is_on_v1 = file.starts_with("memory.") && !place_.v1_memory().empty();
    return read_file(is_on_v1 ? place_.v1_memory() + "/" + file : file, 1 << 20, folder_.get()).value_or("");
}

std::optional<std::vector<int>> Cgroup::cpuset() const {
    AccountBuffer buffer;
    const std::string_view text = read_account(cpuset_, buffer);
    return text.empty() ? std::nullopt : parse_range_list(text);
}

bool Cgroup::is_known_empty() const {
    return !place_.is_v1() && !has_processes();
}

bool Cgroup::has_processes() const {
    if (place_.is_v1()) return !processes_in_cgroup(folder_name_).empty();
    return contains(read_file("cgroup.events", 4096, folder_.get()).value_or(""), "populated 1");
}

}  // namespace hwtally::daemon
