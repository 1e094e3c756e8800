// The planner on a made-up node: two sockets of two CPUs, with a memory controller each.
#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "common/text/format.hpp"
#include "daemon/events/cpu_library.hpp"
#include "daemon/planning/planner.hpp"

namespace hwtally::daemon {
namespace {

// Refuses a group with more hardware events than it has counters, as Linux's drivers do.
class LimitedPmu final : public PerfEvent {
  public:
    explicit LimitedPmu(std::size_t counters) : counters_(counters) {}
    bool has_open_events() const { return !events_.empty(); }

    int open(const perf_event_attr &attr, pid_t, int, int leader) override {
        const Opened event{leader < 0 ? next_ : leader, attr.type != PERF_TYPE_SOFTWARE};
        if (event.is_hardware && std::cmp_greater_equal(count(event), counters_)) return -EINVAL;
        events_[next_] = event;
        return next_++;
    }
    int open_in_cgroup(const perf_event_attr &, int, int, int) override { return -ENOSYS; }
    void close(int event) override { events_.erase(event); }
    int set_enabled(int, bool) override { return 0; }
    // With the watchdog's counter taken, a group that needs all never runs.
    ssize_t read(int leader, std::span<std::uint64_t> buffer) override {
        buffer[1] = 1000;
        buffer[2] = std::cmp_less(count({leader, true}) + (has_watchdog ? 1 : 0), counters_ + 1) ? 1000 : 0;
        return static_cast<ssize_t>(buffer.size_bytes());
    }

    bool has_watchdog = false;

  private:
    struct Opened {
        int leader;
        bool is_hardware;
        bool operator==(const Opened &) const = default;
    };
    std::ptrdiff_t count(const Opened &like) const {
        return std::ranges::count(events_, like, &std::pair<const int, Opened>::second);
    }

    std::size_t counters_;
    int next_ = 0;
    std::map<int, Opened> events_;
};

struct MadeUpNode {
    MadeUpNode() {
        write("sys/devices/system/cpu/online", "0-3");
        for (int cpu = 0; cpu < 4; ++cpu) {
            const std::string topology = formatted("sys/devices/system/cpu/cpu{}/topology/", cpu);
            write(topology + "physical_package_id", cpu < 2 ? "0" : "1");
            write(topology + "core_siblings_list", cpu < 2 ? "0-1" : "2-3");
        }
        const std::string pmus = "sys/bus/event_source/devices/";
        write(pmus + "cpu/type", "4");
        write(pmus + "cpu/format/event", "config:0-7");
        write(pmus + "uncore_imc/type", "12");
        write(pmus + "uncore_imc/cpumask", "0,2");
        write(pmus + "uncore_imc/format/event", "config:0-7");
        write("proc/cpuinfo", "");
        node.emplace(FileRoots{folder / "sys", folder / "proc"});
        cpus.emplace(node.value(), folder);
    }
    ~MadeUpNode() {
        std::error_code ignored;
        std::filesystem::remove_all(folder, ignored);
    }
    void write(const std::string &name, const std::string &text) const {
        std::filesystem::create_directories((folder / name).parent_path());
        std::ofstream(folder / name) << text << "\n";
    }

    const std::filesystem::path folder = testing::TempDir() + formatted("planning-{}", getpid());
    std::optional<Node> node;
    std::optional<CpuLibrary> cpus;
};

class Planning : public testing::Test {
  protected:
    GroupPlan plan(const std::string &file, std::size_t counters, bool has_watchdog = false,
                   const Purpose &purpose = {}) {
        static const MadeUpNode machine;
        machine.write("proc/sys/kernel/nmi_watchdog", has_watchdog ? "1" : "0");
        LimitedPmu pmu(counters);
        pmu.has_watchdog = has_watchdog;
        Probe probe(pmu);
        Planner planner(machine.cpus.value().here(), policy, jobs, probe);
        planner.set_purpose(purpose);
        GroupPlan planned = planner.examine_file("GROUP.txt", file, user);
        planner.confine(planned, user, purpose.cpus, {});
        planner.pack(planned);
        EXPECT_FALSE(pmu.has_open_events());
        return planned;
    }

    const Policy policy = Policy::of_system();
    JobTable jobs{{}};
    const Caller user{.uid = 54321, .gid = 54321};
};

// The raw events E0, E1 and so on, and then a software event.
std::string file_of_raw_events(std::size_t events, const std::string &metrics = "") {
    std::string text = "EVENTSET\n";
    for (std::size_t e = 0; e < events; ++e) text += formatted("E{} r{:x}\n", e, e + 1);
    return text + "NS task-clock\nMETRICS\n" + metrics;
}

std::vector<EventSet> sets_of(const GroupPlan &plan) {
    std::vector<EventSet> sets(plan.kernel_groups.size());
    std::ranges::transform(plan.kernel_groups, sets.begin(), &PackedGroup::events);
    return sets;
}

TEST_F(Planning, EventsOfOneFormulaStayTogetherAndSoftwareStandsApart) {
    const auto file = file_of_raw_events(8, "odd (E0+E2+E4)/E6\nfar E7/E1\nnear E5/E3\n");
    EXPECT_THAT(sets_of(plan(file, 4)),
                testing::UnorderedElementsAre(EventSet{0, 2, 4, 6}, EventSet{1, 3, 5, 7}, EventSet{8}));
}

RC_GTEST_FIXTURE_PROP(Planning, EachEventIsCountedOnceInTheFewestGroupsThatCanRun, (bool has_watchdog)) {
    const auto counters = *rc::gen::inRange<std::size_t>(2, 9),
               events = *rc::gen::inRange<std::size_t>(1, 20);
    const std::size_t free = counters - (has_watchdog ? 1 : 0);
    const auto groups_with = [&](std::size_t room) { return (events + room - 1) / room; };
    const GroupPlan planned = plan(file_of_raw_events(events), counters, has_watchdog);
    std::vector<int> times_counted(events + 1);
    for (const PackedGroup &group : planned.kernel_groups) {
        RC_ASSERT(group.events.size() <= free);
        for (std::size_t i = 0; i < group.events.size(); ++i) {
            ++times_counted.at(group.events[i]);
            RC_ASSERT(group.is_multiplexed == (group.events[i] < events));
            if (group.is_multiplexed) RC_ASSERT(group.encodings[i].config[0] == group.events[i] + 1);
        }
    }
    RC_ASSERT(times_counted == std::vector<int>(events + 1, 1));
    RC_ASSERT(planned.kernel_groups.size() == groups_with(free) + 1);
    RC_ASSERT(planned.loses_to_watchdog == (groups_with(free) > groups_with(counters)));
}

RC_GTEST_FIXTURE_PROP(Planning, ASessionLeavesAnotherItsCountersOnlyWhereTheyShareACpu, (bool share_cpu)) {
    constexpr std::size_t counters = 6;
    const auto held = *rc::gen::inRange<std::size_t>(1, counters),
               events = *rc::gen::inRange<std::size_t>(1, 7);
    const Competitor other{{share_cpu ? 1 : 2},
                           {plan(file_of_raw_events(held), counters).kernel_groups.front()}};
    const GroupPlan planned = plan(file_of_raw_events(events), counters, false,
                                   {.cpus = {0, 1}, .competitors = std::vector{other}});
    const std::size_t free = counters - (share_cpu ? held : 0);
    RC_ASSERT(planned.kernel_groups.front().events.size() == std::min(events, free));
    RC_ASSERT(planned.loses_to_others == (events > free));
}

RC_GTEST_FIXTURE_PROP(Planning, NoSpellingGivesAUserHardwareEventsInKernelMode, (std::uint8_t code)) {
    const auto modes = *rc::gen::element<std::string>("", "u", "k", "uk", "ku");
    const std::string colon = modes.empty() ? "" : ":";
    const auto name = *rc::gen::element(formatted("r{:x}{}{}", code, colon, modes),
                                        formatted("cpu/event={}/{}", code, modes), "cycles" + colon + modes);
    const GroupPlan planned = plan("EVENTSET\nE " + name + "\n", 4);
    RC_ASSERT(planned.kernel_groups.empty() == (modes.find('k') != std::string::npos));
}

RC_GTEST_FIXTURE_PROP(Planning, AUserCountsASocketOnlyWithAJobThatHoldsAllOfIt, (bool is_own_job)) {
    const auto some_cpus = rc::gen::map(rc::gen::inRange(0, 16), [](int mask) {
        std::vector<int> chosen;
        for (int cpu = 0; cpu < 4; ++cpu) {
            if ((mask >> cpu & 1) != 0) chosen.push_back(cpu);
        }
        return chosen;
    });
    const auto held = *rc::gen::resize(100, some_cpus), counted = *rc::gen::resize(100, some_cpus);
    jobs.publish({std::make_shared<JobInfo>(JobInfo{
        .id = "1", .uid = is_own_job ? user.uid : 1, .cpus = held, .held_cpus = held, .has_rights = true})});
    const auto holds_socket_of = [&](int cpu) {
        return std::ranges::includes(held, std::array{cpu & 2, cpu | 1});
    };
    const bool may =
        is_own_job && std::ranges::all_of(counted.empty() ? std::vector{0, 2} : counted, holds_socket_of);
    const GroupPlan planned = plan("EVENTSET\nE uncore_imc/event=4/\n", 4, false, {.cpus = counted});
    RC_ASSERT(planned.events.front().obstacle.has_value() == !may);
}

}  // namespace
}  // namespace hwtally::daemon
