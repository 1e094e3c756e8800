#include "client/cli/measure/profile/profile_meter.hpp"

#include <sys/epoll.h>

#include <algorithm>
#include <numeric>

#include "client/cli/measure/placement/cpus.hpp"
#include "client/cli/measure/profile/mapped_rings.hpp"
#include "client/cli/measure/profile/recorder.hpp"
#include "client/cli/measure/symbols/libdw.hpp"
#include "client/cli/result/evaluate.hpp"
#include "common/os/files.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"

namespace hwtally::cli {
namespace {

using namespace std::chrono_literals;

// A program can leave the CPUs that it inherits, but not its cpuset.
std::vector<int> cpus_of_cpuset() {
    std::vector<int> own = affinity_of(0);
    std::vector<int> all = parse_range_list(read_setting("/sys/devices/system/cpu/online")).value_or(own);
    if (all == own || hwtally_pin_thread_to({all.data(), all.size()}) != 0) return own;
    all = affinity_of(0);
    hwtally_pin_thread_to({own.data(), own.size()});
    return all;
}

// Of the CPUs that the group's shared events see, since they were started.
double busy_seconds_around(const CountedGroup &counted) {
    std::vector<int> cpus;
    for (const EventMeaning &meaning : counted.meanings) {
        for (const std::string &list : meaning.shared_cpus)
            std::ranges::copy(parse_range_list(list).value_or(std::vector<int>()), std::back_inserter(cpus));
    }
    std::ranges::sort(cpus);
    double ticks = 0;
    const std::string text = cpus.empty() ? "" : read_file("/proc/stat").value_or("");
    for (const std::string_view line : split(text, '\n')) {
        const auto fields = line.starts_with("cpu") ? words(line) : std::vector<std::string_view>();
        const auto cpu = fields.size() > 3 ? parse_unsigned(fields[0].substr(3)) : std::nullopt;
        if (!cpu || !std::ranges::binary_search(cpus, static_cast<int>(*cpu))) continue;
        for (const std::size_t user_nice_or_system : {1, 2, 3})
            ticks += parse_real(fields[user_nice_or_system]).value_or(0);
    }
    return ticks / static_cast<double>(sysconf(_SC_CLK_TCK));
}

class ProfileMeter final : public Meter {
  public:
    ProfileMeter(std::unique_ptr<Meter> meter, const CountRequest &request, const ProfileRequest &profile)
        : meter_(std::move(meter)),
          has_cpus_(!request.cpus.empty()),
          rings_(meter_->account().marker_access, profile),
          recorder_(counted(), request.pid, profile.period.count()) {
        account_to_fill() = meter_->account();
        for (const side_sampler &sampler : rings_.samplers()) recorder_.add_sampler(sampler);
        // By edges, since a ring whose threads have ended stays readable.
        for (const Descriptor &ring : rings_.descriptors()) watch(ring.get(), EPOLLIN | EPOLLET);
    }

    void start() override {
        if (has_shared_events(counted())) busy_before_s_ = busy_seconds_around(counted());
        meter_->start();
        next_drain_ = Clock::now() + pause_;
    }

    int descriptor() const override { return poller_.get(); }
    Clock::time_point next_due() const override { return std::min(next_drain_, meter_->next_due()); }

    void serve(const SampleSink & /*sink*/) override {
        std::array<epoll_event, 64> ready{};
        epoll_wait(poller_.get(), ready.data(), ready.size(), 0);
        meter_->serve(periods());
        if (const int stream = meter_->descriptor(); stream != stream_) {
            epoll_ctl(poller_.get(), EPOLL_CTL_DEL, std::exchange(stream_, stream), nullptr);
            watch(stream, EPOLLIN);
        }
        drain();
    }

    Reading stop(const std::optional<CommandEnd> &end, const SampleSink & /*sink*/) override {
        Reading reading = meter_->stop(end, periods());
        const double busy_s =
            has_shared_events(counted()) ? busy_seconds_around(counted()) - busy_before_s_ : 0;
        drain(true);
        ProfileTotals totals{reading.groups.at(0).total, seconds_of(reading.on_cpu_ns + reading.unseen_ns)};
        if (totals.cpu_s > 0)
            totals.share_on_its_cpus =
                1 - seconds_of(reading.elsewhere_ns + reading.unseen_ns) / totals.cpu_s;
        // Unlike perf_event's clock, it leaves out what a hypervisor took. It lacks children that nobody
        // waits for.
        if (end && seconds_of(end->usage.cpu_ns) > 0.7 * totals.cpu_s) {
            totals.cpu_s = seconds_of(end->usage.cpu_ns);
            totals.system_s = seconds_of(end->usage.system_ns);
        }
        totals.had_sockets_alone = busy_s <= 1.1 * totals.cpu_s + 0.05;
        Account &account = account_to_fill() = meter_->account();
        remark_on(account.profile.emplace(recorder_.finish(totals, account.warnings)));
        if (!has_cpus_) reading.groups[0].cpus.clear();
        return reading;
    }

  private:
    const CountedGroup &counted() const { return meter_->account().groups.at(0); }

    void watch(int descriptor, std::uint32_t events) const {
        epoll_event event{events};
        epoll_ctl(poller_.get(), EPOLL_CTL_ADD, descriptor, &event);
    }

    SampleSink periods() {
        return [this](const Reading &period) {
            drain();
            recorder_.add_period(period);
        };
    }

    // Soon at first, so that the program's files are opened while they are still there.
    void drain(bool is_last = false) {
        rings_.rings().drain([this](const Record &record) { recorder_.add(record); }, is_last);
        if (Clock::now() < next_drain_) return;
        pause_ = std::min<Clock::duration>(2 * pause_, 100ms);
        next_drain_ = Clock::now() + pause_;
    }

    void remark_on(const Profile &profile) {
        Account &account = account_to_fill();
        if (profile.lost_records > 0) {
            account.warnings.push_back({"lost_samples",
                                        "samples came faster than hwtally got to read them, and some are "
                                        "lost; lower --frequency, or raise 'ulimit -l'"});
        }
        if (profile.throttles > 0) {
            account.warnings.push_back({"throttled_samples",
                                        "the kernel has held sampling back, as it exceeded "
                                        "kernel.perf_event_max_sample_rate; lower --frequency"});
        }
        if (profile.has_large_hole() && profile.lost_records + profile.throttles == 0) {
            account.notes.push_back(
                {"unsampled_time",
                 "a part of the CPU time has no samples: the end of each thread, setuid programs, "
                 "and time on CPUs beyond -C. For short threads, raise --frequency"});
        }
    }

    const std::unique_ptr<Meter> meter_;
    const bool has_cpus_;
    MappedRings rings_;
    Recorder recorder_;
    const Descriptor poller_{epoll_create1(EPOLL_CLOEXEC)};
    int stream_ = -1;
    Clock::duration pause_ = 10ms;
    Clock::time_point next_drain_ = Clock::time_point::max();
    double busy_before_s_ = 0;
};

}  // namespace

std::unique_ptr<Meter> open_profile_meter(DaemonLink &link, CountRequest request) {
    // In all, the stacks of one reader then cost well under 1 % of a CPU.
    constexpr std::size_t most_stacks_per_s = 3200;
    DW(dwfl_begin);
    raise_file_limit();  // for the rings, and for each object
    if (request.groups.empty()) request.groups.push_back({"SW"});
    ProfileRequest &profile = request.profile ? *request.profile : request.profile.emplace();
    profile.cpus = request.cpus.empty() ? cpus_of_cpuset() : request.cpus;
    // No multiple of the other, so that each sees all of a loop's phases.
    profile.stack_period = std::max<std::chrono::nanoseconds>(
        {1ms, profile.period * 53 / 10,
         std::chrono::nanoseconds(1s) * profile.cpus_of_all_readers() / most_stacks_per_s});
    try {
        auto meter = open_daemon_meter(link, request);
        if (has_shared_events(meter->account().groups.at(0))) {
            meter.reset();
            request.sample_period = SharedCounts::period;
            meter = open_daemon_meter(link, request);
        }
        if (meter->account().marker_access.token == 0)
            throw Error(Fault::unsupported, "the daemon is too old to sample",
                        "ask an admin to update and restart it");
        return std::make_unique<ProfileMeter>(std::move(meter), request, profile);
    } catch (const Error &error) {
        if (error.fault() != Fault::perf_denied) throw;
        throw Error(
            Fault::denied, formatted("can't sample: {}", error.what()),
            error.remedy() + ". With such a daemon, an admin can give you the right sample_own_processes");
    }
}

}  // namespace hwtally::cli
