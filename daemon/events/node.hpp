// Facts about the machine, from sysfs and procfs.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/os/files.hpp"
#include "daemon/events/pmu.hpp"
#include "daemon/threads/cache.hpp"

namespace hwtally::daemon {

class Node {
  public:
    explicit Node(FileRoots roots);

    void add_pmu(const Pmu &pmu) { pmus_.add(pmu); }

    const FileRoots &roots() const { return roots_; }
    const Pmus &pmus() const { return pmus_; }
    const std::string &cpu_name() const { return cpu_name_; }
    // Such as "GenuineIntel-6-55-7" or "Arm-41-D0C".
    const std::string &cpu_id() const { return cpu_id_; }
    bool is_virtual() const { return is_virtual_; }
    // Empty if it can't be read.
    std::string boot_id() const { return read_setting(roots_.proc + "/sys/kernel/random/boot_id"); }

    // These can change, and are read at each call.
    std::vector<int> online_cpus() const;
    // The same CPUs, or all that are online for none. Throws if one is not online, or is listed twice.
    std::vector<int> checked_cpus(const std::vector<int> &cpus) const;
    // By the kernel's id of each; all are in socket 0 where it does not tell.
    std::map<int, std::vector<int>> cpus_by_socket() const;
    // Of one kind of core. Intel's driver lists only those that are online.
    std::vector<int> cpus_of(const Pmu &core) const;
    bool smt_is_on() const;
    // Memory without CPUs, such as CXL, is left aside.
    bool has_one_numa_domain_per_socket() const;
    // Where the NMI watchdog runs; none while it is off.
    std::vector<int> watchdog_cpus() const;
    // A file in that CPU's folder of sysfs, and the CPUs that one lists. Empty if there is none.
    std::string cpu_setting(int cpu, std::string_view file) const;
    std::vector<int> cpus_around(int cpu, std::string_view file) const;
    // The CPUs of its socket, and of its core. Sorted; just that CPU where the kernel does not tell.
    std::vector<int> cpus_of_socket(int cpu) const;
    std::vector<int> siblings_of(int cpu) const;
    // The first of its siblings, as it was at the first call.
    int core_of(int cpu) const;
    // One of Group::constant_names.
    std::optional<double> constant(std::string_view name) const;

  private:
    std::optional<double> nominal_clock_hz() const;

    FileRoots roots_;
    Pmus pmus_;
    std::string cpu_name_;
    std::string cpu_id_;
    bool is_virtual_ = false;
    std::optional<double> tsc_hz_;
    std::shared_ptr<Cache<int, int>> cores_ = std::make_shared<Cache<int, int>>();
};

}  // namespace hwtally::daemon
