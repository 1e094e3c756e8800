// A source of counts for one run: a daemon's session, or where perf_event is denied the kernel's accounting.
#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <optional>

#include "client/cli/measure/counting/family.hpp"
#include "client/cli/measure/daemon/group_choice.hpp"
#include "client/cli/result/profile.hpp"
#include "groups/evaluation.hpp"
#include "groups/note.hpp"
#include "groups/regions.hpp"

namespace hwtally::cli {

using Clock = std::chrono::steady_clock;
using SampleSink = std::function<void(const Reading &)>;

struct ProfileRequest {
    std::chrono::nanoseconds period{}, stack_period{};  // of CPU time
    std::vector<int> cpus = {};
    std::size_t readers = 1;  // such profiles that this process takes at once

    std::size_t cpus_of_all_readers() const { return cpus.size() * readers; }
};

struct CountRequest {
    hwtally_target target = HWTALLY_TARGET_COMMAND;
    pid_t pid = 0;
    std::string program;  // that a command will run
    std::vector<GroupChoice> groups;
    std::vector<int> cpus;
    bool is_pinned = false;  // to those CPUs
    bool has_markers = false;
    std::chrono::nanoseconds rotation{};
    std::chrono::nanoseconds sample_period{};
    std::optional<ProfileRequest> profile;
    bool counts_turns_alone = false;        // as LIKWID does: totals are not scaled for other groups' turns
    std::shared_ptr<Family> shared_family;  // if others watch the process too

    std::shared_ptr<Family> family() const {
        return shared_family ? shared_family : std::make_shared<Family>(pid);
    }
};

// How a counted command ended.
struct CommandEnd {
    std::chrono::nanoseconds time;
    Usage usage;  // since its exec, with its orphans
};

// How a program's markers get their counters, and a profile its rings.
struct MarkerAccess {
    std::string socket;  // empty if perf_event is denied
    std::uint64_t token = 0;
    std::vector<std::size_t> groups_of_markers;       // whose totals only they have
    std::vector<std::vector<std::string>> obstacles;  // by group and event; empty where there is none
};

class Meter {
  public:
    virtual ~Meter() = default;

    virtual void start() = 0;
    // Call serve() when this descriptor is readable (-1: there is none), or that moment has come.
    virtual int descriptor() const { return -1; }
    virtual Clock::time_point next_due() const { return Clock::time_point::max(); }
    // Passes on the samples that are ready. Neither this nor stop() throws for a daemon that is lost.
    virtual void serve(const SampleSink &sink) = 0;
    // Gives the totals of the whole run.
    virtual Reading stop(const std::optional<CommandEnd> &end, const SampleSink &sink) = 0;

    struct Share {
        std::uint64_t seen, all;
    };
    // Complete after stop().
    struct Account {
        std::vector<CountedGroup> groups;
        Notes notes;
        Notes warnings;
        bool has_gap = false;
        MarkerAccess marker_access;
        std::vector<MarkedGroup> marked;  // one for each group, or none
        std::optional<Profile> profile;
        // By group and event: page faults of which the counters have missed many, as they fell in the kernel.
        std::map<std::pair<std::size_t, std::size_t>, Share> seen_in_user_mode;
    };
    const Account &account() const { return account_; }

  protected:
    Account &account_to_fill() { return account_; }

  private:
    Account account_;
};

// Opens a session, which must not outlive the link.
std::unique_ptr<Meter> open_daemon_meter(DaemonLink &link, const CountRequest &request);
// denial is why perf_event can't be used. It is thrown if nothing of the request can be had without.
std::unique_ptr<Meter> open_usage_meter(const CountRequest &request, const Error &denial);

}  // namespace hwtally::cli
