#include <poll.h>

#include <algorithm>
#include <cmath>
#include <thread>

#include "client/cli/commands/monitor/node_load.hpp"
#include "client/cli/commands/monitor/running_job.hpp"
#include "client/cli/commands/monitor/screen.hpp"
#include "client/cli/commands/options/amounts.hpp"
#include "client/cli/commands/options/output_options.hpp"
#include "client/cli/measure/counting/meter.hpp"
#include "client/cli/measure/daemon/records.hpp"
#include "client/cli/measure/process/launch.hpp"
#include "client/cli/render/forms.hpp"
#include "client/cli/render/terminal/messages.hpp"
#include "client/cli/render/views/document_view.hpp"
#include "client/cli/render/writers/text.hpp"
#include "client/cli/result/evaluate.hpp"
#include "client/cli/result/result_json.hpp"
#include "common/text/format.hpp"

namespace hwtally::cli {
namespace {

using namespace std::chrono_literals;

// Makes each frame from what has changed since the last.
class NodeWatcher {
  public:
    NodeWatcher(const std::optional<std::string> &group, std::chrono::nanoseconds period)
        : link_(std::in_place), node_(link_->ask<hwtally_node>(hwtally_get_node)) {
        if (group) {
            meter_ = open_daemon_meter(counting_link_.emplace(), {.target = HWTALLY_TARGET_CPUS,
                                                                  .groups = {GroupChoice::of(*group)},
                                                                  .cpus = numbers(node_->online_cpus),
                                                                  .sample_period = period});
            meter_->start();
        }
        next_frame();
    }

    Document next_frame() {
        const auto now = Clock::now();
        const NodeLoad load = NodeLoad::now();
        std::string remark;
        const std::vector<Document> jobs = next_jobs(remark);
        std::map<int, std::vector<std::string>> jobs_by_cpu;
        for (const Document &job : jobs) {
            for (const int cpu : job["cpus"]) jobs_by_cpu[cpu].push_back(job["id"]);
        }
        Document cpus = Document::array();
        for (const auto &[cpu, ticks] : load.cpus) {
            const auto use = load.use_since(last_load_, cpu);
            cpus.push_back({{"cpu", cpu},
                            {"user_percent", use ? Document(use->user) : Document()},
                            {"system_percent", use ? Document(use->system) : Document()},
                            {"jobs", jobs_by_cpu[cpu]}});
        }
        last_load_ = load;
        const bool has_counts = meter_ && std::exchange(has_started_, true);
        return new_document(
            "top", {{"host", node_->host},
                    {"cpu_name", node_->cpu_name},
                    {"time", utc_text(std::time(nullptr))},
                    {"period_s", std::chrono::duration<double>(now - std::exchange(last_time_, now)).count()},
                    {"load_average", load.load_average},
                    {"memory_used_bytes", load.memory_used_bytes},
                    {"cpus", cpus},
                    {"jobs", jobs},
                    {"jobs_remark", remark},
                    {"group", has_counts ? groups_document({next_counts()}).front() : Document()}});
    }

  private:
    struct CpuTime {
        double elapsed_s, used_s;
    };

    // The busiest first. The remark tells which are not shown, and why.
    std::vector<Document> next_jobs(std::string &remark) {
        std::vector<Document> jobs;
        try {
            if (!link_) link_.emplace();
            const std::vector<RunningJob> running = running_jobs(*link_, false);
            auto earlier = std::exchange(cpu_times_, {});
            for (const RunningJob &job : running) jobs.push_back(describe(job, earlier[job.started_unix_ns]));
            std::ranges::stable_sort(
                jobs, [](const Document &a, const Document &b) { return a["busy_cpus"] > b["busy_cpus"]; });
            remark = remark_on(jobs.empty());
        } catch (const Error &error) {
            remark = formatted("The jobs are not known: {}; {}.", error.what(), error.remedy());
            link_.reset();
        }
        return jobs;
    }

    std::string remark_on(bool has_no_job) const {
        if (node_->daemon_is_private != 0) return "No system daemon is running, so there are no jobs.";
        if (std::ranges::count(strings(node_->caller_rights), "monitor") == 0)
            return has_no_job ? "No job of yours is running."
                              : "These are your jobs; those of others are hidden.";
        return has_no_job ? "No job is running." : "";
    }

    Document describe(const RunningJob &job, const CpuTime &before) {
        std::optional<double> busy_cpus;
        if (const auto used_s = job.cpu_time.number) {
            cpu_times_[job.started_unix_ns] = {job.elapsed_s, *used_s};
            if (job.elapsed_s > before.elapsed_s)
                busy_cpus = (*used_s - before.used_s) / (job.elapsed_s - before.elapsed_s);
        }
        return {{"id", job.id},
                {"uid", job.uid},
                {"user", job.user},
                {"elapsed_s", job.elapsed_s},
                {"cpus", job.current_cpus},
                {"counting", job.counting},
                {"busy_cpus", busy_cpus},
                {"peak_memory_bytes", job.peak_memory.number},
                {"ipc", job.ipc()},
                {"mflop_per_s", job.mflop_per_s()},
                {"memory_mbyte_per_s", job.rate(Role::memory_bandwidth)},
                {"package_watts", job.rate(Role::package_power)}};
    }

    // The daemon's timer is as regular as ours, so the sample is due about now.
    ResultGroup next_counts() {
        constexpr int patience_ms = 30'000;
        std::optional<Reading> latest;
        for (pollfd readable{meter_->descriptor(), POLLIN, 0};;) {
            meter_->serve([&](const Reading &sample) { latest = sample; });
            if (latest) {
                const CountedGroup &counted = meter_->account().groups.front();
                ResultGroup group = group_without_rows(counted);
                group.total = evaluated(counted, latest->groups.front());
                return group;
            }
            if (meter_->descriptor() < 0 || poll(&readable, 1, patience_ms) == 0)
                throw Error(Fault::unavailable, "the daemon has stopped counting the CPUs",
                            "start top again");
        }
    }

    std::optional<DaemonLink> link_;  // made anew after a failure
    std::optional<DaemonLink> counting_link_;
    Answer<hwtally_node> node_;
    std::unique_ptr<Meter> meter_;
    bool has_started_ = false;
    Clock::time_point last_time_;
    NodeLoad last_load_;
    std::map<std::uint64_t, CpuTime> cpu_times_;  // by the job's start
};

void show_live(NodeWatcher &watcher, std::chrono::nanoseconds period, std::chrono::nanoseconds first_wait,
               std::uint64_t frames) {
    Screen screen;
    for (auto due = Clock::now() + first_wait; screen.wait_until(due) && frames-- > 0;
         due = std::max(due + period, Clock::now()))
        screen.show(as_text(
            [&](Report &report) { show_top(report, JsonValue(watcher.next_frame()), screen.columns()); }));
}

}  // namespace

int run_top(const Arguments &arguments) {
    CommandLine line(
        "top", "Shows the CPUs, and the jobs that you may see. On a terminal it goes on until q is pressed.",
        "  hwtally top\n  hwtally top -g FLOPS_DP -d 2s\n  hwtally top --json");
    std::optional<std::string> delay, count, group;
    OutputOptions destination;
    line.option("-d,--delay", "PERIOD", delay, "From one picture to the next (1s)");
    line.option("-n,--frames", "N", count, "End after so many pictures; without a terminal, after one");
    line.option("-g,--group", "GROUP", group, "Also count this on each CPU; the jobs' counters then yield");
    destination.add_to(line);
    line.parse(arguments);
    const auto period = parse_duration(delay.value_or("1s"), "-d");
    refuse_if(period < 100ms || period > 1h, "-d is not between 100 ms and an hour", "give a period like 2s");
    Output output(destination, STDOUT_FILENO);
    const bool is_live = !destination.file && output.format() == Format::text && Screen::is_available();
    const std::uint64_t frames = count ? parse_count(*count, "-n", 1, INT64_MAX) : is_live ? UINT64_MAX : 1;
    refuse_if(frames > 1 && output.format() != Format::text, "only text can hold several pictures",
              "leave out -n");

    NodeWatcher watcher(group, period);
    if (is_live) {
        show_live(watcher, period, group ? period : std::min<std::chrono::nanoseconds>(period, 250ms),
                  frames);
        return 0;
    }
    auto due = Clock::now();
    for (std::uint64_t shown = 0; shown < frames; ++shown) {
        std::this_thread::sleep_until(due += period);
        const Document frame = watcher.next_frame();
        if (shown > 0) output.write("\n");
        write_document(output, frame);
    }
    return 0;
}

}  // namespace hwtally::cli
