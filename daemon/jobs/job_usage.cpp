#include "daemon/jobs/job_usage.hpp"

#include <cmath>

#include "daemon/jobs/description.hpp"
#include "daemon/jobs/running_job.hpp"
#include "groups/roles.hpp"

namespace hwtally::daemon {
namespace {

constexpr const char *at_least_code = "lower_bound";

void encode_figure(const Value &value, const char *name, const char *unit, v1::Value &message) {
    message.set_name(name);
    message.set_unit(unit);
    message.set_value(value.number.value_or(NAN));
    message.set_coverage(value.coverage);
    message.set_reason(value.reason);
    if (value.is_lower_bound) message.set_reason_code(at_least_code);
}

// A record's owner may have written anything.
Value decode_figure(const v1::Value &message) {
    if (!message.reason().empty() || !(message.value() >= 0 && message.value() < 1e20))
        return Value::missing(message.reason().empty() ? "not measured" : message.reason());
    return {message.value(), message.coverage() > 0 ? std::min(message.coverage(), 1.0) : 0, "",
            message.reason_code() == at_least_code};
}

const char *why_unaccounted(JobAccount account, const stored::Job &job) {
    if (!job.has_accounts()) return "it was not recorded";
    if (job.accounts().seen_at_ns() == 0) return "the cgroup was removed before it was read";
    switch (account) {
        case account_cpu_stall:
        case account_memory_stall:
        case account_io_stall:
            return "it needs cgroup v2, and a kernel with PSI switched on";
        case account_block_read:
        case account_block_written:
            return "the job's cgroup has no controller io";
        case account_network_received:
        case account_network_sent:
        case account_infiniband_received:
        case account_infiniband_sent:
            return "the job did not hold the whole node, or that has no such adapter";
        default:
            return "the job's cgroup has no memory controller";
    }
}

Value stored_account(JobAccount account, const stored::Job &job, const v1::Job &message) {
    const stored::Accounts &kept = job.accounts();
    if (account == account_memory_limit) {
        const std::uint64_t given = message.description().memory_bytes();
        if (given == 0 && kept.memory_limit_bytes() == 0) return Value::missing("it has none");
        return {given != 0 ? given : kept.memory_limit_bytes(), 1};
    }
    if (account == account_memory_with_cache && job.usage().has_memory()) {
        const double coverage = message.peak_memory().coverage();
        return {job.usage().peak_memory_bytes(), coverage, "",
                coverage < 0.999 || job.usage().peak_is_sampled()};
    }
    if (account >= std::min(kept.sums_size(), kept.covered_ns_size()) || kept.covered_ns(account) == 0)
        return Value::missing(why_unaccounted(account, job));
    // Nothing is added to a cgroup's accounts once it is empty.
    const bool is_final = job.usage().is_final() && account < account_network_received;
    const std::uint64_t all_ns = is_final ? kept.seen_at_ns() : job.elapsed_ns();
    const double coverage = job.end_was_missed() ? 0
                            : kept.covered_ns(account) + 50'000'000 >= all_ns
                                ? 1
                                : static_cast<double>(kept.covered_ns(account)) / static_cast<double>(all_ns);
    const double unit = std::string_view(job_account_names[account].unit) == "s" ? 1e9 : 1;
    return {static_cast<double>(kept.sums(account)) / unit, coverage, "", coverage < 0.999};
}

// Of the packages and their memory, from the group that has seen most of it.
Value energy_of_sockets(const v1::Reading &total, double elapsed_s) {
    Value best;
    for (const v1::GroupReading &group : total.groups()) {
        Value package, memory;
        for (const v1::Value &metric : group.total().metrics()) {
            const Role role = role_by_name(metric.name(), metric.unit());
            if (role == Role::package_power) package = decode_figure(metric);
            if (role == Role::dram_power) memory = decode_figure(metric);
        }
        if (package.number && package.coverage > best.coverage)
            best = {(*package.number + memory.number.value_or(0)) * elapsed_s, package.coverage};
    }
    // The mean of so little is no estimate of the whole.
    if (best.number && best.coverage < 0.9) best = {*best.number * best.coverage, best.coverage, "", true};
    return best;
}

}  // namespace

void encode_accounts(const stored::Job &job, v1::Job &message) {
    if (!job.description().empty()) *message.mutable_description() = description_of(job);
    for (int a = 0; a < account_count; ++a) {
        encode_figure(stored_account(static_cast<JobAccount>(a), job, message), job_account_names[a].name,
                      job_account_names[a].unit, *message.add_accounts());
    }
    const stored::Accounts &kept = job.accounts();
    for (const GpuSum &sum : gpu_sums_in(kept)) {
        const GpuUsage gpu = sum.usage(kept.gpus_watched_s(), static_cast<double>(job.elapsed_ns()) / 1e9);
        v1::JobGpu &added = *message.add_gpus();
        added.set_index(gpu.index);
        added.set_uuid(gpu.uuid);
        added.set_name(gpu.name);
        added.set_memory_bytes(gpu.memory_bytes);
        encode_figure(gpu.use, "GPU use", "", *added.mutable_use());
        encode_figure(gpu.peak_memory, "Peak GPU memory", "B", *added.mutable_peak_memory());
        encode_figure(gpu.energy, "GPU energy", "J", *added.mutable_energy());
    }
    if (message.description().gpus_size() > message.gpus_size()) {
        add_note(message, {"gpus_unseen",
                           "not all of its GPUs were seen: " +
                               (kept.gpu_obstacle().empty() ? "NVML is not installed, or does not list them"
                                                            : kept.gpu_obstacle())});
    }
}

JobAccounts accounts_in(const v1::Job &message) {
    JobAccounts accounts;
    for (int a = 0; a < std::min<int>(message.accounts_size(), account_count); ++a)
        accounts[a] = decode_figure(message.accounts(a));
    return accounts;
}

JobTally tally_from_fields(const v1::Job &message, const v1::Reading &total) {
    const double elapsed_s = static_cast<double>(message.elapsed_ns()) / 1e9;
    BusyCpus cpus;
    for (const v1::JobCpu &cpu : message.cpus()) cpus.emplace_back(cpu.core(), cpu.busy_ns());
    JobTally tally =
        tally_of_cores(elapsed_s, decode_figure(message.cpu_time()), cpus, message.description().cores());
    tally.failed_jobs =
        is_failure(message.description().exit_state(), message.description().exit_code()) ? 1 : 0;
    const Value peak = decode_figure(message.peak_memory()),
                limit = accounts_in(message)[account_memory_limit];
    if (peak.number && peak.coverage > 0 && limit.number) {
        tally.fullest_memory_bytes = static_cast<std::uint64_t>(std::min(*peak.number, 0x1p62));
        tally.memory_limit_bytes = static_cast<std::uint64_t>(std::min(*limit.number, 0x1p62));
    }
    std::vector<GpuUsage> gpus;
    for (const v1::JobGpu &gpu : message.gpus())
        gpus.push_back({.use = decode_figure(gpu.use()), .energy = decode_figure(gpu.energy())});
    add_energy_and_gpus(tally, energy_of_sockets(total, elapsed_s), gpus, message.description().gpus_size());
    return tally;
}

void encode(const JobTally &tally, v1::JobTally &message) {
    message.Clear();
    message.set_jobs(tally.jobs);
    message.set_partial_jobs(tally.partial_jobs);
    message.set_failed_jobs(tally.failed_jobs);
    message.set_nodes(tally.nodes);
    message.set_cores(tally.cores);
    message.set_held_core_s(tally.held_core_s);
    message.set_used_core_s(tally.used_core_s);
    message.set_fullest_memory_bytes(tally.fullest_memory_bytes);
    message.set_memory_limit_bytes(tally.memory_limit_bytes);
    message.set_gpus(tally.gpus);
    encode_figure(tally.gpu_use, "GPU use", "", *message.mutable_gpu_use());
    encode_figure(tally.energy, "Energy", "J", *message.mutable_energy());
}

JobTally decode(const v1::JobTally &message) {
    JobTally tally{message.jobs(),
                   message.partial_jobs(),
                   message.failed_jobs(),
                   message.nodes(),
                   message.cores(),
                   message.held_core_s(),
                   message.used_core_s(),
                   message.fullest_memory_bytes(),
                   message.memory_limit_bytes(),
                   message.gpus()};
    if (message.has_gpu_use()) tally.gpu_use = decode_figure(message.gpu_use());
    if (message.has_energy()) tally.energy = decode_figure(message.energy());
    return tally;
}

}  // namespace hwtally::daemon
