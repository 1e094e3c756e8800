#include "daemon/jobs/account_reader.hpp"

#include <net/if_arp.h>
#include <sys/stat.h>

#include "common/text/format.hpp"
#include "common/text/text.hpp"

namespace hwtally::daemon {
namespace {

using AccountNumber = std::optional<std::uint64_t>;

// In a line such as "some avg10=0.00 total=123".
AccountNumber assigned_number(std::string_view line, std::string_view key) {
    for (const auto word : words(line)) {
        if (word.starts_with(key)) return parse_unsigned(word.substr(key.size()));
    }
    return std::nullopt;
}

AccountNumber times_factor(AccountNumber number, std::uint64_t factor) {
    return number ? std::optional(*number * factor) : std::nullopt;
}

// What passes through a volume, a RAID or a loop device is accounted again for the disk below.
bool is_bottom_disk(std::string_view number) {
    const std::string folder = formatted("/sys/dev/block/{}/", number);
    return names_in(folder + "slaves").empty() && access((folder + "loop").c_str(), F_OK) != 0;
}

// Not from cgroup v1, which leaves out what is written back from the page cache, and on new kernels
// shows 0 for a disk that has no throttle.
void read_block_io(const Cgroup &cgroup, AccountNumber &read, AccountNumber &written) {
    const auto text = read_file(cgroup.folder_name() + "/io.stat");
    if (!text) return;
    std::uint64_t in = 0, out = 0;
    for (const auto line : split(*text, '\n')) {
        if (!is_bottom_disk(line.substr(0, line.find(' ')))) continue;
        in += assigned_number(line, "rbytes=").value_or(0);
        out += assigned_number(line, "wbytes=").value_or(0);
    }
    read = in, written = out;
}

void add_setting(AccountNumber &sum, const std::string &path, std::uint64_t factor = 1) {
    if (const auto number = parse_unsigned(read_setting(path))) sum = sum.value_or(0) + *number * factor;
}

// The service has a network namespace of its own, whose sysfs may lack the node's interfaces.
std::string host_classes(const FileRoots &roots) {
    const std::string of_init = roots.proc + "/1/root" + roots.sys + "/class";
    return access(of_init.c_str(), X_OK) == 0 ? of_init : roots.sys + "/class";
}

// Of the adapters alone: bonds, VLANs and bridges repeat their bytes, and InfiniBand's are counted apart.
void read_network(const std::string &classes, AccountNumber &received, AccountNumber &sent) {
    for (const std::string &name : names_in(classes + "/net")) {
        const std::string folder = formatted("{}/net/{}/", classes, name);
        if (access((folder + "device").c_str(), F_OK) != 0 ||
            parse_unsigned(read_setting(folder + "type")) == ARPHRD_INFINIBAND)
            continue;
        add_setting(received, folder + "statistics/rx_bytes");
        add_setting(sent, folder + "statistics/tx_bytes");
    }
}

void read_infiniband(const std::string &classes, AccountNumber &received, AccountNumber &sent) {
    constexpr std::uint64_t word_bytes = 4;
    for (const std::string &adapter : names_in(classes + "/infiniband")) {
        const std::string ports = formatted("{}/infiniband/{}/ports", classes, adapter);
        for (const std::string &port : names_in(ports)) {
            add_setting(received, formatted("{}/{}/counters/port_rcv_data", ports, port), word_bytes);
            add_setting(sent, formatted("{}/{}/counters/port_xmit_data", ports, port), word_bytes);
        }
    }
}

}  // namespace

// v1 counts a kill only in the victim's own cgroup, and forgets it with that.
std::optional<std::uint64_t> AccountReader::oom_kills_on_v1(const std::string &folder) {
    const auto own = keyed_number(read_setting(folder + "/memory.oom_control"), "oom_kill");
    struct stat facts {};
    if (!own || stat(folder.c_str(), &facts) != 0) return std::nullopt;
    if (*own > 0) v1_oom_kills_[{folder, facts.st_ino}] = *own;
    for (const std::string &name : facts.st_nlink > 2 ? names_in(folder) : std::vector<std::string>()) {
        if (!name.starts_with("memory.") && !name.starts_with("cgroup."))
            oom_kills_on_v1(formatted("{}/{}", folder, name));
    }
    std::uint64_t sum = 0;
    for (const auto &[cgroup, kills] : v1_oom_kills_) sum += kills;
    return sum;
}

void AccountReader::read(const Cgroup &cgroup, const FileRoots &roots, bool holds_node, std::uint64_t now_ns,
                         stored::Accounts &accounts, bool only_marks) {
    const stored::Place &place = cgroup.place();
    Readings now;
    now[account_system_time] =
        place.is_v1() ? times_factor(keyed_number(cgroup.read("cpuacct.stat"), "system"),
                                     1'000'000'000 / static_cast<std::uint64_t>(sysconf(_SC_CLK_TCK)))
                      : times_factor(keyed_number(cgroup.read("cpu.stat"), "system_usec"), 1000);
    now[account_oom_kills] = place.v1_memory().empty()
                                 ? keyed_number(cgroup.read("memory.events"), "oom_kill")
                                 : oom_kills_on_v1(place.v1_memory());
    for (const auto &[account, resource] :
         {std::pair{account_cpu_stall, "cpu"}, {account_memory_stall, "memory"}, {account_io_stall, "io"}}) {
        const std::string text = read_setting(formatted("{}/{}.pressure", cgroup.folder_name(), resource));
        now[account] = times_factor(assigned_number(text.substr(0, text.find('\n')), "total="), 1000);
    }
    read_block_io(cgroup, now[account_block_read], now[account_block_written]);
    if (holds_node) {
        const std::string classes = host_classes(roots);
        read_network(classes, now[account_network_received], now[account_network_sent]);
        read_infiniband(classes, now[account_infiniband_received], now[account_infiniband_sent]);
    }
    const auto limit = parse_unsigned(
        trimmed(cgroup.read(place.v1_memory().empty() ? "memory.max" : "memory.limit_in_bytes")));
    if (!cgroup.cpu_time_ns()) return;  // it was removed meanwhile

    if (limit && *limit < std::uint64_t{1} << 62) accounts.set_memory_limit_bytes(*limit);
    for (auto *numbers : {accounts.mutable_sums(), accounts.mutable_lasts(), accounts.mutable_covered_ns()})
        numbers->Resize(std::max<int>(numbers->size(), account_count), 0);
    const std::uint64_t time_ns = saturating_sub(now_ns, accounts.seen_at_ns());
    for (int a = 0; a < account_count; ++a) {
        const std::uint64_t last = accounts.lasts(a), next = now[a] ? now[a].value_or(0) + 1 : 0;
        accounts.set_lasts(a, next);
        // One that has fallen has lost a device, or was reset.
        if (only_marks || last == 0 || next < last) continue;
        accounts.set_sums(a, accounts.sums(a) + next - last);
        accounts.set_covered_ns(a, accounts.covered_ns(a) + time_ns);
    }
    if (!only_marks) accounts.set_seen_at_ns(now_ns);
}

void add_absence(stored::Accounts &accounts, std::uint64_t now_ns) {
    for (int a = 0; a < std::min<int>(accounts.covered_ns_size(), account_network_received); ++a) {
        if (accounts.covered_ns(a) > 0)
            accounts.set_covered_ns(a,
                                    accounts.covered_ns(a) + saturating_sub(now_ns, accounts.seen_at_ns()));
    }
    accounts.set_seen_at_ns(now_ns);
}

}  // namespace hwtally::daemon
