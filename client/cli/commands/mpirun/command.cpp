#include <algorithm>
#include <cstdio>
#include <nlohmann/json.hpp>
#include <numeric>

#include "client/cli/commands/mpirun/agents.hpp"
#include "client/cli/commands/mpirun/launcher.hpp"
#include "client/cli/commands/mpirun/options.hpp"
#include "client/cli/measure/placement/cpus.hpp"
#include "client/cli/render/forms.hpp"
#include "client/cli/render/result_output.hpp"
#include "client/cli/render/terminal/messages.hpp"
#include "client/cli/result/timeline.hpp"
#include "common/os/files.hpp"
#include "common/os/overwrite_guard.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"

namespace hwtally::cli {
namespace {

// Where the ranks go.
struct RankLayout {
    Hosts hosts;  // in the order of the agents; slots are the ranks that each gets
    std::vector<Slots> cpus;

    RankLayout(const MpirunOptions &options, const Hosts &named, const std::vector<AgentHost> &found,
               bool by_slurm) {
        const RankPattern &pattern = options.plan.pattern;
        std::vector<std::size_t> capacities;
        for (std::size_t i = 0; i < found.size(); ++i) {
            const bool is_named = named.size() == found.size();
            hosts.push_back(is_named ? named[i] : Host{by_slurm ? found[i].slurm_name : found[i].name});
            capacities.push_back(
                std::min(found[i].offer.capacity(pattern), hosts[i].slots.value_or(SIZE_MAX)));
        }
        const auto counts = deal_ranks(capacities, options.ranks, options.fills_hosts);
        for (std::size_t i = 0; i < found.size(); ++i) {
            hosts[i].slots = counts[i];
            cpus.push_back(found[i].offer.slots(pattern, counts[i]));
        }
    }

    std::vector<std::size_t> counts() const {
        std::vector<std::size_t> result(cpus.size());
        std::ranges::transform(cpus, result.begin(), &Slots::size);
        return result;
    }

    Hosts used_hosts() const {
        Hosts used = hosts;
        std::erase_if(used, [](const Host &host) { return host.slots == 0; });
        return used;
    }

    Table table(Cells header) const {
        Table rows{std::move(header)};
        for (std::size_t i = 0; i < hosts.size(); ++i) {
            for (const auto &slot : cpus[i])
                rows.push_back({std::to_string(rows.size() - 1), hosts[i].name,
                                slot.empty() ? "any" : comma_list(slot)});
        }
        return rows;
    }

    std::string text() const { return aligned(table({"Rank", "Host", "CPUs"}), "rll"); }

    Document document() const {
        Document result = new_document("rank_placement");
        Document &ranks = result["ranks"] = Document::array();
        for (std::size_t i = 0; i < hosts.size(); ++i) {
            for (const auto &slot : cpus[i])
                ranks.push_back({{"rank", ranks.size()}, {"host", hosts[i].name}, {"cpus", slot}});
        }
        return result;
    }
};

int print_layout(const MpirunOptions &options, const RankLayout &layout) {
    Output output(options.destination, STDOUT_FILENO);
    write_report(output, {"placement", [&] { return layout.text(); }, [&] { return layout.document(); },
                          [&] {
                              return layout.table({"rank", "host", "cpus"});
                          }});
    return 0;
}

RankLayout imagined_layout(const MpirunOptions &options) {
    const AgentHost host{"node", "", HostOffer::of(options.plan.pattern, options.machine)};
    return {options, options.hosts, std::vector(std::max<std::size_t>(options.hosts.size(), 1), host), false};
}

Arguments with_role(Arguments command, std::string_view role, const RunPlan &plan, bool is_verbose) {
    command.insert(command.end(), {installed_path("bin/hwtally"), "mpirun", std::string(role)});
    for (std::string &word : plan.words()) command.push_back(std::move(word));
    if (is_verbose) std::fprintf(stderr, "hwtally: %s\n", printable(as_typed(command)).c_str());
    return command;
}

// Launchers differ in what they make of several statuses, or of a signal.
int status_of_run(int of_launcher, const std::vector<int> &failures, int interruption) {
    // Slurm signals process after process, so a program may die of that before its parent hears of it.
    const auto is_own = [](int status) { return status != 128 + SIGTERM && status != 128 + SIGKILL; };
    if (is_own(of_launcher) && std::ranges::count(failures, of_launcher) != 0) return of_launcher;
    if (const auto first = std::ranges::find_if(failures, is_own); first != failures.end()) return *first;
    if (interruption != 0) return 128 + interruption;
    return failures.empty() ? of_launcher : std::ranges::min(failures);
}

}  // namespace

int launch_ranks(const MpirunOptions &options, const std::function<void(const Result &)> &report) {
    if (!options.machine.is_this_machine()) return print_layout(options, imagined_layout(options));
    MpiLauncher launcher(options.launcher, options.launcher_options, options.plan.program[0]);
    Signals signals;
    RunPlan plan = options.plan;
    const Arguments hidden = plan.pattern.is_pinned ? launcher.hide_task_sizes() : Arguments();
    plan.variables.insert(plan.variables.begin(), hidden.begin(), hidden.end());
    const Hosts named = launcher.by_known_names(options.hosts);
    Agents agents(with_role(launcher.for_one_on_each(named), agent_role, plan, options.is_verbose), signals);
    const auto hosts = agents.await_hosts();
    if (!hosts) return 128 + agents.interruption();
    const RankLayout layout(options, named, *hosts, launcher.is_slurm());
    if (options.only_prints) return print_layout(options, layout);
    if (options.is_verbose) std::fputs(layout.text().c_str(), stderr);

    plan.ranks_by_host = layout.counts();
    plan.request.groups.clear();  // only the agents count
    const Hosts used = layout.used_hosts();
    Child ranks(
        with_role(launcher.for_ranks(used, plan.pattern.is_pinned), rank_role, plan, options.is_verbose),
        signals);
    if (const auto failure = ranks.release()) throw Error(failure->error);
    raise_file_limit();  // each long timeline takes a file; only now, so that the ranks keep their limit
    agents.forward_signals_to(&ranks);
    while (!ranks.has_ended()) agents.listen(std::chrono::hours(1));
    agents.forward_signals_to(nullptr);
    const int launcher_status = ranks.wait().status;
    const std::size_t rank_count = std::reduce(plan.ranks_by_host.begin(), plan.ranks_by_host.end());
    agents.collect(rank_count, used.size() == hosts->size());

    RankOutcomes &outcomes = agents.outcomes();
    // srun answers a single Ctrl-C with a status line, and goes on.
    const int interruption = outcomes.ended_well == rank_count ? 0 : agents.interruption();
    const int status = status_of_run(launcher_status, outcomes.failures, interruption);
    for (const Error &error : outcomes.errors) print_error(error);
    for (const std::string &warning : outcomes.warnings) print_warning(warning);
    if (outcomes.results.empty()) {
        if (status != 0 || !plan.counts) return status;
        throw Error(Fault::unavailable, "no rank's result came back", "-v shows how the launcher was called");
    }
    Result run = merge_ranks(std::move(outcomes.results));
    if (run.mpi) run.mpi->launcher = launcher.program();
    run.exit_status = status;
    report(run);
    return status;
}

int run_mpirun(const Arguments &arguments) {
    if (!arguments.empty() && (arguments[0] == agent_role || arguments[0] == rank_role)) {
        const RunPlan plan = RunPlan::of_words({arguments.begin() + 1, arguments.end()});
        return arguments[0] == agent_role ? run_agent(plan) : run_rank(plan);
    }
    const MpirunOptions options = parse_mpirun_options(arguments);
    for (const std::string &word : options.plan.program) note_possible_input(word);
    std::optional<Output> output;
    if (options.plan.request.sample_period.count() > 0) Timeline().open_file();
    if (options.plan.counts)
        output.emplace(options.destination, STDERR_FILENO,
                       options.plan.request.profile ? Format::folded : Format::text);
    return launch_ranks(options, [&](const Result &run) {
        try {
            write_result(*output, run, options.detail);
        } catch (const Error &) {
            if (!output->is_diverted()) std::fputs(result_text(run, options.detail).c_str(), stderr);
            throw;
        }
        if (output->is_standard_error()) return;
        for (const Note &warning : run.warnings) print_warning(warning.text);
    });
}

}  // namespace hwtally::cli
