// Groups under LIKWID's labels, and their metrics.
#include "client/cli/commands/liblikwid/groups.hpp"

#include <cmath>

#include "client/cli/commands/likwid/count_blocks.hpp"
#include "client/cli/measure/markers/group_definition.hpp"
#include "common/text/text.hpp"
#include "groups/likwid_cpus.hpp"
#include "groups/search_path.hpp"

namespace hwtally::cli::liblikwid {
namespace {

// The lines of likwid-perfctr, one for each event. A metric's value is the factor to the unit of its label.
likwid::CountBlock labels_of(const CountedGroup &counted) {
    ResultGroup group = group_without_rows(counted);
    for (Figure &figure : group.figures)
        figure.variables.resize(std::min<std::size_t>(figure.variables.size(), 1));
    ResultRow ones;
    ones.values.assign(group.figures.size(), Value{1, 1});
    likwid::CountBlock block = likwid::count_block(group, 1, {}, ones);
    // An event string's table starts with the runtime.
    block.events.erase(block.events.begin(), block.events.end() - std::ssize(counted.group.events));
    return block;
}

Count count_of_value(double value, std::uint64_t time_ns) {
    if (!(value >= 0 && value < 0x1p63)) return Count::missing("not counted");
    const auto whole = static_cast<std::uint64_t>(value);
    return {whole, std::max<std::uint64_t>(time_ns, 1), 0, value - static_cast<double>(whole)};
}

SearchPath folder_below(const std::string &group_path, const Connection &daemon) {
    if (group_path.empty()) return SearchPath({});
    return SearchPath(
        {group_path + "/" + std::string(likwid_cpu_with_id(daemon.lookup.node().cpu_id).short_name)});
}

}  // namespace

GroupChoice choose_group(const Connection &daemon, const std::string &name, const std::string &group_path) {
    const auto path = folder_below(group_path, daemon).find(name);
    return path ? GroupChoice::of(*path) : daemon.lookup.choose(name);
}

void add_description(const CountedGroup &counted, Message &reply) {
    const Group &group = counted.group;
    const likwid::CountBlock block = labels_of(counted);
    reply.add(block.group, group.summary, group.description, contains(group.origin, "share/hwtally/groups/"),
              group.events.size(), block.metrics.size());
    for (std::size_t i = 0; i < group.events.size(); ++i)
        reply.add(group.events[i].name, block.events[i].name, block.events[i].counter);
    for (const likwid::CountLine &metric : block.metrics) reply.add(metric.name);
}

void describe_group(Call &call) {
    add_description(group_defined_by(call.request.text()), call.reply);
}

void evaluate_rows(Call &call) {
    const CountedGroup counted = group_defined_by(call.request.text());
    const likwid::CountBlock labels = labels_of(counted);
    const int rows = call.request.integer();
    for (int i = 0; i < rows; ++i) {
        const double seconds = call.request.number();
        Row row{.time_ns = seconds > 0 ? nanoseconds_of(seconds) : 0, .is_one_of_several_threads = rows > 1};
        while (row.counts.size() < counted.meanings.size())
            row.counts.push_back(count_of_value(call.request.number(), row.time_ns));
        const std::vector<Value> metrics = counted.evaluate(row).metrics;
        for (std::size_t m = 0; m < metrics.size(); ++m)
            call.reply.add(metrics[m].number.value_or(NAN) * labels.metrics.at(m).total.value_or(1));
    }
}

void list_groups(Call &call) {
    Connection &daemon = call.daemon();
    const std::string group_path = call.request.text();
    std::map<std::string, std::string> names = daemon.lookup.working_groups();
    names.merge(folder_below(group_path, daemon).list());
    std::vector<std::pair<std::string, Answer<hwtally_group>>> groups;
    for (const auto &[name, unused] : names) {
        try {
            groups.emplace_back(name, choose_group(daemon, name, group_path).resolve(daemon.link));
        } catch (const Error &error) {
            if (error.fault() == Fault::unavailable) throw;  // else it is a file that does not work here
        }
    }
    call.reply.add(groups.size());
    for (const auto &[name, group] : groups) call.reply.add(name, group->summary, group->description);
}

}  // namespace hwtally::cli::liblikwid
