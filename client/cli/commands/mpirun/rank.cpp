// The process that the launcher starts for a rank. It is the program's parent, and its agent does the
// counting.

#include <sys/prctl.h>
#include <sys/wait.h>

#include <cerrno>
#include <cstdlib>
#include <nlohmann/json.hpp>

#include "client/cli/commands/mpirun/channel.hpp"
#include "client/cli/commands/mpirun/plan.hpp"
#include "client/cli/measure/counting/usage_watcher.hpp"
#include "client/cli/measure/markers/likwid_programs.hpp"
#include "client/cli/measure/markers/memory.hpp"
#include "client/cli/measure/placement/cpus.hpp"
#include "client/cli/measure/placement/likwid_cpu_lists.hpp"
#include "client/cli/measure/placement/watcher.hpp"
#include "client/cli/measure/process/child.hpp"
#include "client/cli/measure/process/launch.hpp"
#include "client/cli/render/terminal/messages.hpp"
#include "client/cli/result/result_json.hpp"
#include "common/os/files.hpp"
#include "common/os/unix_socket.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"

namespace hwtally::cli {
namespace {

Channel reach_agent(const RunPlan &plan, const Launch &launch) {
    Channel agent(connect_unix(plan.socket_name(), SOCK_STREAM));
    if (agent.descriptor() >= 0 && agent.has_own_peer() && launch.rank) return agent;
    throw Error(Fault::unavailable,
                "a rank was started on " + launch.host + ", where hwtally has no agent for it",
                "leave out the launcher's options that choose hosts or containers; use -H or --hostfile");
}

Document ask_agent(const Channel &agent, const Document &question) {
    agent.send(question);
    Document answer = agent.receive();
    if (answer.is_null())
        throw Error(Fault::unavailable, "the host's agent has ended",
                    "see its message, or the system's log of that host");
    throw_if_error(answer);
    return answer;
}

// MPI's launchers also look in the working folder.
std::vector<std::string> with_program_found(std::vector<std::string> program) {
    std::string &name = program[0];
    if (!contains(name, "/") && !find_program(name) && find_program("./" + name)) name.insert(0, "./");
    return program;
}

// Launchers signal all of a rank's processes, so nothing is passed on.
bool wait_for_program(Signals &signals, const Child &child, std::optional<PlacementWatcher> &watcher,
                      UsageWatcher &usage) {
    bool was_interrupted = false;
    const auto take_signals = [&] {
        while (const auto signal = signals.take()) was_interrupted = was_interrupted || signal->asks_to_end();
    };
    auto next_look = watcher ? Clock::now() + watcher->period() : Clock::time_point::max();
    while (!child.has_ended()) {
        usage.serve();
        if (watcher && Clock::now() >= next_look) {
            watcher->sample();
            next_look = Clock::now() + watcher->period();
        }
        const auto left = std::max(std::min(next_look, usage.next_due()) - Clock::now(), Clock::duration());
        signals.wait(static_cast<int>(std::chrono::ceil<std::chrono::milliseconds>(left).count()));
        take_signals();
    }
    take_signals();
    return was_interrupted;
}

int fatal_signal_of(const Child &child) {
    siginfo_t ending{};
    waitid(P_PID, child.pid(), &ending, WEXITED | WNOHANG | WNOWAIT);
    return ending.si_code == CLD_EXITED ? 0 : ending.si_status;
}

// A launcher treats a signal otherwise than an exit status.
void die_of(int signal_number) {
    prctl(PR_SET_DUMPABLE, 0);
    signal(signal_number, SIG_DFL);
    sigset_t fatal;
    sigemptyset(&fatal);
    sigaddset(&fatal, signal_number);
    sigprocmask(SIG_UNBLOCK, &fatal, nullptr);
    raise(signal_number);
}

int run_program(const RunPlan &plan, const Channel &agent, const Document &place) {
    const std::vector<std::string> program = with_program_found(plan.program);
    const std::vector<int> cpus = place.at("cpus");
    std::optional<Placement> placement;
    if (!cpus.empty()) {
        if (plan.pattern.follows_likwid) likwid::export_pinning(cpus);
        placement.emplace(cpus, PlacementOptions{.skip = plan.skip, .watched = true}, program[0]);
        // These MPI libraries would bind the rank again.
        for (const auto &[name, value] : {std::pair{"OMPI_MCA_hwloc_base_binding_policy", "none"},
                                          {"I_MPI_PIN", "off"},
                                          {"MV2_ENABLE_AFFINITY", "0"}})
            setenv(name, value, 0);
    }
    const std::string markers = place.at("markers");
    std::optional<LikwidStandIn> stand_in;
    if (!markers.empty()) stand_in.emplace(plan.request.groups, cpus);
    Signals signals;
    Child child(program, signals, [&] {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        if (!markers.empty()) MarkerMemory::prepare_program(markers);
        if (placement) placement->apply();
        if (stand_in) stand_in->apply();
    });
    std::optional<PlacementWatcher> watcher;
    if (placement) watcher.emplace(*placement, child.pid(), "-C");
    const StepAside aside(cpus);
    ask_agent(agent, {{"pid", child.pid()}});
    UsageWatcher usage({.pid = child.pid(), .cpus = cpus, .is_pinned = placement.has_value()});
    usage.start();

    const auto began = Clock::now();
    if (const auto failure = child.release()) {
        agent.send({{"status", failure->status}, {"failure", error_message(failure->error)}});
        agent.receive();
        return failure->status;
    }
    const bool was_interrupted = wait_for_program(signals, child, watcher, usage);
    const std::chrono::nanoseconds time = Clock::now() - began;
    if (watcher) watcher->sample();
    const int fatal_signal = fatal_signal_of(child);
    const Usage used = usage.reap(child);
    const Ending ending = child.wait();
    agent.send({{"status", ending.status},
                {"time_ns", time.count()},
                {"usage",
                 {used.cpu_ns, used.minor_faults, used.major_faults, used.switches.value_or(UINT64_MAX),
                  used.system_ns}},
                {"accounts", usage_document(usage.finish())},
                {"interrupted", was_interrupted},
                {"placement", watcher ? placement_document(watcher->facts()) : Document()}});
    agent.receive();
    if (fatal_signal != 0) die_of(fatal_signal);
    return ending.status;
}

}  // namespace

int run_rank(const RunPlan &plan) {
    const Launch launch = current_launch();
    const Channel agent = reach_agent(plan, launch);
    try {
        plan.export_variables();
        const Document place = ask_agent(agent, {{"rank", launch.rank.value_or(0)},
                                                 {"on_host", launch.rank_on_host},
                                                 {"ranks_by_host", plan.ranks_by_host}});
        return run_program(plan, agent, place);
    } catch (const Error &error) {
        // Told at home, once for all ranks.
        agent.send({{"status", 125}, {"failure", error_message(error)}});
        if (agent.receive().is_null()) throw;
        return 125;
    }
}

}  // namespace hwtally::cli
