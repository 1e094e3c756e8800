#include <algorithm>
#include <cmath>
#include <map>

#include "client/cli/counting/cells.hpp"
#include "client/cli/daemon/records.hpp"
#include "client/cli/duration.hpp"
#include "client/cli/interruption.hpp"
#include "client/cli/pin/cpus.hpp"
#include "client/cli/progress.hpp"
#include "client/cli/report/fields.hpp"
#include "client/cli/validate/trials.hpp"
#include "common/format.hpp"
#include "common/sizes.hpp"
#include "common/text.hpp"
#include "kernels/memory_room.hpp"

namespace hwtally::cli {
namespace {

// One figure in one trial; or, without a figure, a group that could not be tried at all.
struct Check {
    std::string group;
    std::string trial;
    std::string figure;
    std::string unit;
    Known known;
    std::optional<double> expected;
    Value measured;
    double tolerance = 0;
    std::optional<double> error;

    bool is_wrong() const { return error && std::abs(*error) > tolerance; }
    std::string verdict() const { return !error ? "not checked" : is_wrong() ? "wrong" : "right"; }
};

class Validator {
  public:
    Validator(const Topology &topology, int cpu, double seconds)
        : link_({cpu}), cpu_(cpu), trials_(all_trials(topology, cpu, seconds)) {}

    std::vector<GroupChoice> all_groups() {
        std::vector<GroupChoice> groups;
        const auto listed = link_.ask<hwtally_groups>(hwtally_list_groups);
        for (const hwtally_group *group : items(*listed)) groups.push_back({group->name});
        return groups;
    }

    std::vector<Check> run(const std::vector<GroupChoice> &groups) {
        for (const GroupChoice &group : groups) group.resolve(link_);  // a mistyped name fails at once
        const Interruption interruption;
        for (std::size_t index = 0; index < groups.size() && !Interruption::flag(); ++index)
            check_group(groups[index], static_cast<double>(index) / static_cast<double>(groups.size()));
        progress_.clear();
        return checks_;
    }

    std::vector<std::string> notes;

  private:
    void check_group(const GroupChoice &choice, double share_done) {
        const auto record = choice.resolve(link_);
        const auto leave_out = [&](const std::string &reason) {
            checks_.push_back({.group = record->name, .measured = Value::missing(reason)});
        };
        if (const auto *obstacle = record->obstacle)
            return leave_out(formatted("{}; {}", obstacle->cause, obstacle->remedy));
        const CountedGroup counted = counted_group_of(*record);
        const std::size_t earlier_checks = checks_.size();
        for (const Trial &trial : trials_) {
            if (!trial.only_group.empty() && trial.only_group != record->name) continue;
            if (Interruption::flag()) return;
            std::vector<std::pair<Figure, Expectation>> wanted;
            for (const Figure &figure : figures_of(counted)) {
                const auto found = std::ranges::find(trial.expectations, figure.name, &Expectation::figure);
                if (found != trial.expectations.end()) wanted.emplace_back(figure, *found);
            }
            if (wanted.empty()) continue;
            progress_.show(formatted("{} under {}", trial.name, record->name), share_done);
            // Other work can disturb one attempt; a wrong event or formula spoils all.
            std::vector<Check> checks = attempt(choice, record->name, trial, wanted);
            for (int more = 2;
                 more > 0 && std::ranges::any_of(checks, &Check::is_wrong) && !Interruption::flag(); --more)
                checks = attempt(choice, record->name, trial, wanted);
            checks_.insert(checks_.end(), checks.begin(), checks.end());
        }
        if (checks_.size() == earlier_checks)
            return leave_out("no kernel has a known answer for its figures");
        for (const char *note : items(record->notes)) {
            const std::string text = formatted("{}: {}", record->name, note);
            if (std::ranges::none_of(notes, [&](const auto &known) { return known.ends_with(note); }))
                notes.push_back(text);
        }
    }

    std::vector<Check> attempt(const GroupChoice &choice, const std::string &group, const Trial &trial,
                               const std::vector<std::pair<Figure, Expectation>> &wanted) {
        std::optional<RowValues> values;
        Known known;
        std::string obstacle;
        try {
            OwnCounters counters(link_, {choice}, trial.moves ? std::vector<int>() : std::vector{cpu_},
                                 false);
            known = trial.run(counters);
            values = counters.measurement().evaluate(0, counters.measurement().sum.groups.at(0).total);
        } catch (const Error &error) {
            if (error.fault() == Fault::unavailable) throw;
            obstacle = formatted("{}; {}", error.what(), error.remedy());
        }
        std::vector<Check> checks;
        for (const auto &[figure, expectation] : wanted) {
            Check &check = checks.emplace_back(Check{group, trial.name, figure.name, figure.unit, known});
            check.tolerance = expectation.tolerance;
            check.measured = values ? figure.in(*values) : Value::missing(obstacle);
            if (!values) continue;
            const double expected = expectation.value(known);
            if (std::isnan(expected)) {
                check.measured = Value::missing("the timer is too coarse to give an answer to compare with");
                continue;
            }
            check.expected = expected;
            if (const auto measured = check.measured.number)
                check.error = (*measured - expected) / std::max({expected, expectation.least_base, 1e-12});
        }
        return checks;
    }

    DaemonLink link_;
    int cpu_;
    std::vector<Trial> trials_;
    std::vector<Check> checks_;
    Progress progress_{0};
};

Fields record_of(const Check &check) {
    const auto count = [](std::uint64_t value) { return value == 0 ? Field::Content() : value; };
    return {{"group", check.group},
            {"kernel", or_null(check.trial)},
            {"size_bytes", count(check.known.size_bytes)},
            {"iterations", count(check.known.iterations)},
            {"figure", or_null(check.figure)},
            {"unit", check.unit},
            {"expected", or_null(check.expected)},
            {"measured", or_null(check.measured.number)},
            {"coverage", check.error ? check.measured.coverage : Field::Content()},
            {"error", or_null(check.error)},
            {"tolerance", check.figure.empty() ? Field::Content() : check.tolerance},
            {"verdict", check.verdict()},
            {"reason", or_null(check.measured.reason)}};
}

std::string checks_text(const std::vector<Check> &checks) {
    Table table{{"Group", "Kernel", "Size", "Figure", "Expected", "Measured", "Error", "Limit", ""}};
    Footnotes footnotes;
    std::map<std::string, std::string> left_out;  // groups, by reason
    for (const Check &check : checks) {
        if (check.figure.empty()) {
            left_out[check.measured.reason] += " " + check.group;
            continue;
        }
        table.push_back(
            {check.group, check.trial, check.known.size_bytes > 0 ? decimal_size(check.known.size_bytes) : "",
             check.figure + (check.unit.empty() ? "" : " [" + check.unit + "]"),
             check.expected ? readable(*check.expected) : "", footnotes.cell(check.measured),
             check.error ? formatted("{:+.2f}%", 100 * *check.error) : "",
             formatted("{:g}%", 100 * check.tolerance), check.is_wrong() ? "WRONG" : check.verdict()});
    }
    std::string text = table.size() > 1 ? aligned(table, "llrlrrrrl") + "\n" + footnotes.text() : "";
    for (const auto &[reason, groups] : left_out)
        text += formatted("Not checked:{}\n  {}\n", printable(groups), printable(reason));
    return text;
}

}  // namespace

int run_validate(const Arguments &arguments) {
    std::vector<std::string> names;
    std::optional<std::string> place, seconds;
    OutputOptions destination;
    CommandLine line(
        "validate",
        "Runs kernels with known flops, loads, stores, branches and bytes under each group, and compares.",
        "  hwtally validate\n  hwtally validate -g FLOPS_DP -g MEM -c S1:0\n  hwtally validate -g "
        "./MINE.txt");
    line.repeatable("-g,--group", "GROUP", names, "Check only this group; repeatable");
    line.option("-c,--cpu", "EXPR", place, "The CPU to run on (the first that is allowed)");
    line.option("-s,--runtime", "TIME", seconds, "For each kernel (200ms)");
    destination.add_to(line);
    line.parse(arguments);
    const std::chrono::duration<double> time = parse_duration(seconds.value_or("200ms"), "-s");
    std::vector<GroupChoice> groups(names.size());
    std::ranges::transform(names, groups.begin(), GroupChoice::of);
    Output output(destination, STDOUT_FILENO);
    const Topology topology;
    const std::vector<int> cpus = resolve_cpus(place.value_or("N:0"), topology);
    if (cpus.size() != 1) throw Error(Fault::usage, "-c names several CPUs", "give one, such as -c S0:0");

    Validator validator(topology, cpus.front(), time.count());
    const std::vector<Check> checks = validator.run(groups.empty() ? validator.all_groups() : groups);
    const auto count = [&](const char *verdict) {
        return static_cast<std::uint64_t>(std::ranges::count(checks, verdict, &Check::verdict));
    };
    std::vector<Fields> records(checks.size());
    std::ranges::transform(checks, records.begin(), record_of);
    const char *cpu_name = topology.machine().cpu_name;
    const Fields fields{{"host", current_launch().host},
                        {"cpu_name", std::string(cpu_name == nullptr ? "" : cpu_name)},
                        {"cpu", static_cast<std::uint64_t>(cpus.front())},
                        {"partial", Interruption::flag().load()},
                        {"right", count("right")},
                        {"wrong", count("wrong")},
                        {"not_checked", count("not checked")},
                        {"notes", validator.notes},
                        {"checks", records}};
    std::string text = checks_text(checks);
    for (const auto &note : validator.notes) text += formatted("Note on {}\n", printable(note));
    text += formatted("\nOn CPU {}: {} right, {} wrong, {} not checked{}\n", cpus.front(), count("right"),
                      count("wrong"), count("not checked"), Interruption::flag() ? ", PARTIAL" : "");
    write_report(output, FieldsReport{"validate", fields, text, fields_table(records)});
    if (Interruption::flag()) return Interruption::exit_status();
    return count("wrong") > 0 || count("right") == 0 ? 1 : 0;
}

}  // namespace hwtally::cli
