#include <algorithm>
#include <cstdio>

#include "client/cli/commands/likwid/count_blocks.hpp"
#include "client/cli/commands/likwid/flags.hpp"
#include "client/cli/commands/likwid/group_lookup.hpp"
#include "client/cli/commands/likwid/layout.hpp"
#include "client/cli/commands/likwid/tools.hpp"
#include "client/cli/commands/mpirun/options.hpp"
#include "client/cli/render/result_output.hpp"
#include "client/cli/render/terminal/messages.hpp"
#include "client/cli/result/ranks/shared_sum.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"

namespace hwtally::cli::likwid {
namespace {

// Scripts add the columns up, so a socket's count stands in only one.
class RankColumns {
  public:
    RankColumns(const MpiRun &run, const ResultGroup &group) : run_(run), group_(group) {}

    const std::vector<int> &cpus_of(const ResultRow &rank) const {
        return run_.find(rank.id.rank)->origin.cpus;
    }

    // One of the rank's CPUs or threads.
    void add(const ResultRow &rank, ResultRow part) {
        const int cpu = part.id.cpu;
        hide_shown_counts(rank.id.name, cpu < 0 ? cpus_of(rank) : std::vector{cpu}, part);
        const std::string title =
            formatted("{}:{}:{}", rank.id.name, rank.id.rank, cpu < 0 ? "any" : std::to_string(cpu));
        if (columns_.empty() || columns_.back().title != title)
            return columns_.push_back({title, std::move(part)});
        columns_.back().add(group_, part, rank);
    }

    const std::vector<CountColumn> &columns() const { return columns_; }

  private:
    void hide_shown_counts(const std::string &host, const std::vector<int> &cpus, ResultRow &row) {
        const std::vector<Count> before = row.counts;
        for (std::size_t event = 0; event < row.counts.size(); ++event) {
            const Figure &figure = group_.figures[event];
            if (figure.shared_by.empty() || !row.counts[event].reason.empty()) continue;
            if (!shown_.emplace(event, domains_of(host, figure, cpus)).second)
                row.counts[event] = Count::missing("it is under another rank");
        }
        if (row.counts != before) row.values = evaluated(counted_group_of(group_), raw_row_of(row)).values;
    }

    const MpiRun &run_;
    const ResultGroup &group_;
    std::vector<CountColumn> columns_;
    std::set<std::pair<std::size_t, Domains>> shown_;
};

CountBlock block_of_run(const MpiRun &run, const ResultGroup &group, std::size_t number) {
    RankColumns columns(run, group);
    for (const ResultRow &rank : group.total.rows(Scope::rank)) {
        for (const ResultRow &cpu : rank.rows(Scope::cpu)) columns.add(rank, cpu);
    }
    return count_block(group, number, columns.columns(), group.total);
}

CountBlock block_of_region(const MpiRun &run, const ResultGroup &group, std::size_t number,
                           const ResultRegion &region) {
    RankColumns columns(run, group);
    auto threads = region.total.rows(Scope::thread);
    for (const ResultRow &rank : region.total.rows(Scope::rank)) {
        for (ResultRow &thread : in_order_of(threads.first(rank.thread_count), columns.cpus_of(rank)))
            columns.add(rank, std::move(thread));
        threads = threads.subspan(rank.thread_count);
    }
    CountBlock block = region_block(group, number, region, columns.columns());
    // Here LIKWID has a region's calls among its events, after the time that an event string has.
    const bool has_time = !block.events.empty() && block.events.front().counter == "TSC";
    block.events.insert(
        block.events.begin() + (has_time ? 1 : 0),
        {"Region calls", "CTR", block.region_info[1].values, static_cast<double>(region.total.calls)});
    block.region_info.clear();
    return block;
}

std::string rank_block_text(const CountBlock &block, Format format, const CountStyle &style) {
    if (format == Format::csv) return padded_csv(block_rows(block, style));
    const std::string tables = block_text(block, style);
    return formatted("{}Group: {}{}", block.region ? "Region: " + printable(*block.region) + "\n" : "",
                     block.number, tables.substr(tables.find('\n')));
}

// As it was given with -g. Ranks that counted it in another way have a merged group of their own, further on.
std::size_t number_of(const std::vector<ResultGroup> &groups, const ResultGroup &group) {
    const auto first_rank = [](const ResultGroup &each) {
        return each.total.rows(Scope::rank).front().id.rank;
    };
    const auto is_its_first = [&](const ResultGroup &other) {
        return &other == &group || (other.name == group.name && first_rank(other) != first_rank(group));
    };
    return std::ranges::find_if(groups, is_its_first) - groups.begin() + 1;
}

std::string rank_tables_text(const MpiRun &run, const std::vector<ResultGroup> &groups, Format format,
                             const CountStyle &style) {
    std::string text;
    for (const ResultGroup &group : groups) {
        const std::size_t number = number_of(groups, group);
        if (!group.markers) text += rank_block_text(block_of_run(run, group, number), format, style);
        for (const ResultRegion &region : group.regions)
            text += rank_block_text(block_of_region(run, group, number, region), format, style);
    }
    return text;
}

// A column for each CPU of each rank. LIKWID has only text and CSV here, so the other formats are hwtally's.
void write_rank_tables(Output &output, Format format, const Result &run, const CountStyle &style) {
    if (run.mpi && (format == Format::text || format == Format::csv)) {
        output.write(rank_tables_text(*run.mpi, run.groups, format, style));
        output.flush();
    } else {
        write_result(output, run, true);
    }
    for (const std::string &note : remarks_on(run))
        std::fprintf(stderr, "hwtally: note: %s\n", printable(note).c_str());
    for (const Note &warning : run.warnings) print_warning(warning.text);
}

struct MpirunFlags {
    std::optional<std::string> ranks, per_domain, pin, threads, distance, skip, mpi, host_file, mpi_options;
    std::vector<std::string> groups, variables;
    bool markers = false, traces = false;
    CountStyle style{.with_quartiles = true};
    ReportChoice report;
    Arguments program;

    explicit MpirunFlags(const Arguments &arguments);
    // Without the groups.
    Arguments native() const;
    void add_placement(Arguments &words) const;
};

MpirunFlags::MpirunFlags(const Arguments &arguments) {
    Flags flags("likwid-mpirun", "mpirun", "Starts an MPI program with its ranks pinned, and counts them.",
                "  likwid-mpirun -np 32 ./app\n"
                "  likwid-mpirun -nperdomain S:1:16 -g MEM_DP -m ./hybrid\n"
                "  likwid-mpirun -hostfile hosts -pin S0:0-3_S1:0-3 ./hybrid");
    flags.option("-n,-np", "N", ranks, "Ranks in all");
    flags.option("-nperdomain", "KIND:N[:T]", per_domain,
                 "N ranks of T threads in each domain N, S, D, C or M");
    flags.option("-pin", "EXPR_EXPR...", pin, "The CPUs of each rank of a host");
    flags.option("-t,-tpp", "N[:ORDER]", threads,
                 "Threads for each rank; close takes SMT siblings first, spread cores");
    flags.option("-dist", "N[:ORDER]", distance, "From one rank's first CPU to the next rank's");
    flags.option("-s,-skip", "MASK", skip, "Hexadecimal; bit i: the created thread i takes no CPU");
    flags.option("-mpi", "KIND", mpi, "openmpi, intelmpi, mvapich2, mpich or slurm");
    flags.option("-hostfile", "FILE", host_file, "The hosts (those of the batch job, or this one)");
    flags.option("-mpiopts", "WORDS", mpi_options, "Options for the launcher");
    flags.repeatable("-e,-env", "NAME[=VALUE]", variables, "Set a variable in every rank");
    flags.repeatable("-g,-group", "GROUP", groups,
                     "A group's name or file, or EVENT:COUNTER,...; several take turns");
    flags.flag("-m,-marker", markers, "Report the regions that the program has marked");
    report.add_to(flags);
    flags.flag("-stats", style.always_stats, "Add the STAT tables for a single column too");
    flags.flag("-d,-debug", traces, "Show the placement and the launcher's command lines");
    flags.needless("-omp", "KIND", "the threading runtime is recognised");
    flags.needless("-f", "", "counters are shared, so none is ever busy");
    flags.needless("-ld", "", "no likwid-perfctr is started");
    flags.program(program);
    flags.parse_or_help(arguments);
    refuse_if(markers && groups.empty(), "-m needs a group", "add -g GROUP");
    refuse_if(!ranks && !per_domain && !pin, "the number of ranks is missing",
              "give -np, -nperdomain or -pin");
    refuse_if(pin && (per_domain || distance), "-pin already says which CPUs each rank has",
              "leave out -nperdomain and -dist");
}

void add_number_and_order(Arguments &words, const char *option, const std::string &text) {
    const std::size_t colon = text.find(':');
    const std::string order = colon == std::string::npos ? "spread" : text.substr(colon + 1);
    if (order != "close" && order != "spread")
        throw Error(Fault::usage, in_quotes(order) + " is no order", "write N, N:close or N:spread");
    words.insert(words.end(), {option, text.substr(0, colon)});
    if (order == "close") words.emplace_back("--compact");
}

void MpirunFlags::add_placement(Arguments &words) const {
    if (pin) {
        for (const auto expression : split(*pin, '_'))
            words.insert(words.end(), {"-C", std::string(expression)});
        if (threads)
            words.insert(words.end(), {"-e", "OMP_NUM_THREADS=" + threads->substr(0, threads->find(':'))});
        return;
    }
    std::optional<std::string> team = threads;
    if (per_domain) {
        const bool has_threads = std::ranges::count(*per_domain, ':') == 2;
        const std::size_t end = has_threads ? per_domain->rfind(':') : per_domain->size();
        words.insert(words.end(), {"-d", per_domain->substr(0, end)});
        if (has_threads && !team) team = per_domain->substr(end + 1);
        refuse_if(has_threads && team->substr(0, team->find(':')) != per_domain->substr(end + 1),
                  "-t and -nperdomain give different numbers of threads", "give the number once");
    }
    if (team) add_number_and_order(words, "-t", *team);
    if (distance) add_number_and_order(words, "--distance", *distance);
}

std::string launcher_for(const std::string &mpi) {
    if (mpi == "slurm") return "srun";
    if (mpi == "intelmpi" || mpi == "mvapich2" || mpi == "mpich") return "mpich";
    if (mpi == "openmpi") return mpi;
    throw Error(Fault::usage, "-mpi does not know " + in_quotes(mpi),
                "use openmpi, intelmpi, mvapich2, mpich or slurm");
}

Arguments MpirunFlags::native() const {
    Arguments result{"--fill"};
    add_placement(result);
    for (const auto &[option, value] : {std::pair{"-n", ranks}, {"-s", skip}, {"--hostfile", host_file}}) {
        if (value) result.insert(result.end(), {option, *value});
    }
    if (mpi) result.insert(result.end(), {"--launcher", launcher_for(*mpi)});
    const std::string options = mpi_options.value_or("");
    for (const auto word : words(options)) result.push_back(formatted("--launcher-option={}", word));
    for (const std::string &variable : variables) result.insert(result.end(), {"-e", variable});
    if (traces) result.emplace_back("-v");
    if (markers) result.emplace_back("-m");
    // A marked program changes its group itself.
    result.emplace_back(groups.empty() ? "--no-count" : markers ? "--rotate=24h" : "--rotate=2s");
    result.emplace_back("--");
    result.insert(result.end(), program.begin(), program.end());
    return result;
}

}  // namespace

int run_mpirun(const Arguments &arguments) {
    const MpirunFlags typed(arguments);
    MpirunOptions options = parse_mpirun_options(typed.native(), {"-nperdomain", "-dist"});
    options.plan.pattern.follows_likwid = true;
    if (typed.groups.empty()) return launch_ranks(options, {});

    const Format format = typed.report.format();
    Output output(typed.report.destination(), STDOUT_FILENO);
    options.plan.request.counts_turns_alone = format == Format::text || format == Format::csv;
    {
        DaemonLink link;
        link.detect_hang();
        const GroupLookup lookup(link);
        for (const std::string &group : typed.groups)
            options.plan.request.groups.push_back(lookup.choose(group));
    }
    return launch_ranks(options,
                        [&](const Result &run) { write_rank_tables(output, format, run, typed.style); });
}

}  // namespace hwtally::cli::likwid
