#include "client/cli/commands/validate/validator.hpp"

#include <algorithm>
#include <set>

#include "client/cli/measure/daemon/records.hpp"
#include "client/cli/measure/process/interruption.hpp"
#include "client/cli/render/terminal/progress.hpp"
#include "common/text/format.hpp"

namespace hwtally::cli {
namespace {

bool is_impossible(const Value &value) {
    return value.code == ReasonCode::impossible;
}

class Validator {
  public:
    Validator(DaemonLink &link, const Topology &topology, const ValidationPlan &plan) : link_(link) {
        for (const int cpu : plan.cpus) {
            const bool gets_all = plan.repeats_all || cpu == plan.cpus.front();
            for (Trial &trial : all_trials(topology, cpu, plan.seconds)) {
                if (gets_all || trial.is_of_domain)
                    trials_.emplace_back(&topology.cpu(cpu), std::move(trial));
            }
        }
    }

    Validation run(const std::vector<GroupChoice> &groups) {
        for (const GroupChoice &group : groups) group.resolve(link_);  // a mistyped name fails at once
        const Interruption interruption;
        for (std::size_t index = 0; index < groups.size() && !Interruption::flag(); ++index)
            check_group(groups[index], static_cast<double>(index) / static_cast<double>(groups.size()));
        progress_.clear();
        return result_;
    }

  private:
    void check_group(const GroupChoice &choice, double share_done) {
        const auto record = choice.resolve(link_);
        Check blank{record->name, choice.text.has_value()};
        const auto leave_out = [&](const std::string &reason) {
            result_.checks.push_back({.group = blank.group,
                                      .is_own_group = blank.is_own_group,
                                      .measured = Value::missing(reason)});
        };
        if (const auto *obstacle = record->obstacle)
            return leave_out(formatted("{}; {}", obstacle->cause, obstacle->remedy));
        const std::vector<Figure> figures = group_without_rows(counted_group_of(*record)).figures;
        const std::size_t earlier_checks = result_.checks.size();
        for (const auto &[cpu, trial] : trials_) {
            if (!trial.only_group.empty() && trial.only_group != record->name) continue;
            if (Interruption::flag()) return;
            if (std::ranges::find_first_of(figures, trial.expectations, {}, &Figure::name,
                                           &Expectation::figure) == figures.end())
                continue;
            progress_.show(formatted("{} under {} on CPU {}", trial.name, record->name, cpu->number),
                           share_done);
            blank.cpu = cpu;
            blank.trial = trial.name;
            // Other work can disturb one attempt; a wrong event or formula spoils all.
            std::vector<Check> checks = attempt(choice, figures, trial, blank);
            for (int more = 2;
                 more > 0 && std::ranges::any_of(checks, &Check::is_wrong) && !Interruption::flag(); --more)
                checks = attempt(choice, figures, trial, blank);
            std::ranges::move(checks, std::back_inserter(result_.checks));
        }
        if (result_.checks.size() == earlier_checks)
            return leave_out("no kernel has a known answer for its figures");
        for (const char *note : items(record->notes)) {
            if (noted_.insert(note).second) result_.notes.push_back(formatted("{}: {}", record->name, note));
        }
    }

    std::vector<Check> attempt(const GroupChoice &choice, const std::vector<Figure> &figures,
                               const Trial &trial, Check blank) {
        std::optional<std::vector<Value>> values;
        try {
            OwnCounters counters(link_, {choice},
                                 trial.moves ? std::vector<int>() : std::vector{blank.cpu->number}, false);
            blank.known = trial.run(counters);
            values = counters.result().groups.at(0).total.values;
        } catch (const Error &error) {
            if (error.fault() == Fault::unavailable) throw;
            blank.measured = Value::missing(formatted("{}; {}", error.what(), error.remedy()));
        }
        for (std::size_t i = 0; values && i < figures.size(); ++i) {
            if (const auto number = values->at(i).number) blank.known.figures[figures[i].name] = *number;
        }
        std::vector<Check> checks;
        for (std::size_t i = 0; i < figures.size(); ++i) {
            const Figure &figure = figures[i];
            Check check = blank;
            check.figure = figure.name;
            check.unit = figure.unit;
            if (values) check.measured = values->at(i);
            const auto expectation = std::ranges::find(trial.expectations, figure.name, &Expectation::figure);
            const bool is_expected = expectation != trial.expectations.end();
            if (is_expected && values) compare(check, expectation->target(check.known));
            if (is_expected || (figure.is_event && is_impossible(check.measured)))
                checks.push_back(std::move(check));
        }
        return checks;
    }

    static void compare(Check &check, const Target &target) {
        const auto measured = check.measured.number;
        if (std::isnan(target.value)) {
            if (measured)
                check.measured = Value::missing(
                    "the timer is too coarse to give an answer to compare with, or a figure that it needs is "
                    "missing");
            return;
        }
        check.target = target;
        if (measured) check.error = (*measured - target.value) / std::max(target.base, 1e-12);
    }

    DaemonLink &link_;
    std::vector<std::pair<const hwtally_cpu *, Trial>> trials_;
    Validation result_;
    std::set<std::string> noted_;  // by an earlier group
    Progress progress_{0};
};

}  // namespace

bool Check::is_wrong() const {
    return is_impossible(measured) || (error && target && std::abs(*error) > target->tolerance);
}

Document Check::record() const {
    const bool is_range = target && target->is_range;
    const double margin = target ? target->tolerance * target->base : 0;
    return {{"group", group},
            {"kernel", or_null(trial)},
            {"size_bytes", or_null(known.size_bytes)},
            {"iterations", or_null(known.iterations)},
            {"figure", or_null(figure)},
            {"unit", unit},
            {"expected", target ? Document(target->value) : Document()},
            {"measured", measured.number},
            {"coverage", error ? Document(measured.coverage) : Document()},
            {"error", error},
            {"tolerance", target ? Document(target->tolerance) : Document()},
            {"verdict", verdict()},
            {"reason", or_null(measured.reason)},
            {"cpu", index_or_null(cpu == nullptr ? -1 : cpu->number)},
            {"numa_node", index_or_null(cpu == nullptr ? -1 : cpu->numa_node)},
            {"at_least", is_range ? Document(std::max(target->value - margin, 0.0)) : Document()},
            {"at_most", is_range ? Document(target->value + margin) : Document()}};
}

std::vector<int> cpu_of_each_domain(const Topology &topology) {
    std::set<std::pair<int, int>> seen;
    std::vector<int> cpus;
    for (const hwtally_cpu *cpu : topology.cpus()) {
        if (cpu->allowed && seen.emplace(cpu->numa_node, cpu->socket).second) cpus.push_back(cpu->number);
    }
    return cpus;
}

Validation validate(DaemonLink &link, const Topology &topology, const ValidationPlan &plan) {
    std::vector<GroupChoice> groups = plan.groups;
    if (groups.empty()) {
        const auto listed = link.ask<hwtally_groups>(hwtally_list_groups);
        for (const hwtally_group *group : items(*listed)) groups.push_back({group->name});
    }
    return Validator(link, topology, plan).run(groups);
}

}  // namespace hwtally::cli
