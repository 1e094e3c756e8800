#include "client/cli/render/views/profile_view.hpp"

#include <algorithm>
#include <cmath>

#include "client/cli/result/evaluate.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"

namespace hwtally::cli {
namespace {

const char *label_of(Category category) {
    constexpr std::array labels{"Program", "MPI", "Waiting in OpenMP", "BLAS", "Kernel", "Not sampled"};
    return labels.at(static_cast<std::size_t>(category));
}

std::string shortened(const std::string &name, std::size_t longest) {
    if (name.size() <= longest) return name;
    std::size_t start = name.size() - longest + 1;
    while (start < name.size() && (name[start] & 0xc0) == 0x80) ++start;
    return "…" + name.substr(start);
}

// For a line of text, a template's arguments give way before its name does.
std::string name_in_text(const std::string &name) {
    constexpr std::size_t longest = 60;
    std::string plain;
    int depth = 0;
    for (const char letter : name.size() > longest && !contains(name, "operator") ? name : "") {
        if (letter == '>' && depth > 0) --depth;
        if (depth == 0) plain += letter;
        if (letter == '<' && depth++ == 0) plain += "…";
    }
    return shortened(plain.empty() ? name : plain, longest);
}

void show_split(Report &report, const Profile &profile) {
    constexpr std::size_t most_in_text = 16, most_on_page = 200;
    std::vector<Category> used;
    std::ranges::copy_if(all_categories, std::back_inserter(used),
                         [&](Category category) { return profile.split[category] > 0; });
    Cells header{"", "CPU time [s]"};
    for (const Category category : used) header.emplace_back(label_of(category));
    const auto line = [&](const std::string &name, const TimeSplit &split) {
        Cells cells{name, formatted("{:.3f}", split.total())};
        for (const Category category : used) cells.push_back(percent_cell(split[category] / split.total()));
        return cells;
    };
    const auto show = [&](std::vector<TimedPart> parts, bool are_ranks) {
        const std::size_t all = parts.size();
        const double least_s = report.has_detail() || are_ranks ? 0 : profile.split.total() / 200;
        std::erase_if(parts, [&](const TimedPart &part) { return part.split.total() <= least_s; });
        const std::size_t most = report.is_page() ? most_on_page : report.has_detail() ? all : most_in_text;
        if (parts.size() > most) {
            std::ranges::stable_sort(parts, std::greater(),
                                     [](const TimedPart &part) { return part.split.work(); });
            parts.erase(parts.begin() + static_cast<std::ptrdiff_t>(most / 2),
                        parts.end() - static_cast<std::ptrdiff_t>(most / 2));
        }
        Table table{header, line("All", profile.split)};
        for (const auto &[id, split] : all > 1 ? parts : std::vector<TimedPart>()) {
            const std::string rank =
                id.rank < 0 ? "" : formatted("Rank {}{}", id.rank, are_ranks ? "" : ", ");
            const std::string thread =
                id.tid < 0 ? id.name : formatted("{} {}", id.name, thread_name(id, id.pid != id.tid));
            table.push_back(line(rank + thread, split));
        }
        report.table(table);
        if (parts.size() == most && all > most) {
            report.paragraph(formatted("Of {}, those with the most and the least work. {} all.",
                                       count_of(all, are_ranks ? "rank" : "thread"),
                                       report.is_page() ? "The JSON has" : "--detail lists"));
        }
    };
    report.section("Kinds of code");
    const std::vector<TimedPart> ranks = profile.ranks();
    show(ranks.empty() ? profile.threads : ranks, !ranks.empty());
    if (!ranks.empty()) report.fold("By thread", [&] { show(profile.threads, false); });
}

// The functions that are listed, and what each is called there.
struct Listed {
    std::span<const Function> functions;
    std::vector<std::string> names = {};

    Listed(const Report &report, const Profile &profile) : functions(profile.functions) {
        constexpr std::size_t most_in_text = 20, most_on_page = 200;
        functions = functions.first(std::min(functions.size(), report.is_page()      ? most_on_page
                                                               : report.has_detail() ? SIZE_MAX
                                                                                     : most_in_text));
        const double least_share = report.is_page() ? 0.002 : report.has_detail() ? 0 : 0.005;
        while (functions.size() > 1 && functions.back().share < least_share)
            functions = functions.first(functions.size() - 1);
        std::map<std::pair<std::string_view, std::string_view>, int> namesakes;
        for (const Function &function : functions) ++namesakes[{function.name, function.object}];
        for (const Function &function : functions) {
            const bool is_ambiguous =
                namesakes[{function.name, function.object}] > 1 && !function.symbol.empty();
            const std::string name =
                is_ambiguous ? formatted("{} ({})", function.name, function.symbol) : function.name;
            names.push_back(report.has_detail() ? name : name_in_text(name));
        }
    }
};

void show_functions(Report &report, const Profile &profile, const Listed &listed) {
    const double whole_s = profile.split.total();
    Table table{{"Share", "", "CPU [s]", "Function", "Object", "Busiest line"}};
    const auto add_line = [&](double seconds, const std::string &error, const Cells &names) {
        Cells &cells =
            table.emplace_back(Cells{percent_cell(seconds / whole_s), error, formatted("{:.3f}", seconds)});
        cells.insert(cells.end(), names.begin(), names.end());
    };
    std::multimap<double, std::string, std::greater<>> others{
        {profile.split[Category::kernel], Frame::kernel},
        {profile.split[Category::unsampled], Frame::unsampled}};
    const auto add_others_above = [&](double seconds) {
        for (; !others.empty() && others.begin()->first > seconds; others.erase(others.begin()))
            add_line(others.begin()->first, "", {others.begin()->second});
    };
    double rest_s = whole_s - profile.split[Category::kernel] - profile.split[Category::unsampled];
    bool has_lines = false;
    for (std::size_t i = 0; i < listed.functions.size(); ++i) {
        const Function &function = listed.functions[i];
        add_others_above(function.time_s());
        const std::string file = function.file.substr(function.file.rfind('/') + 1);
        add_line(
            function.time_s(),
            profile.has_large_hole() ? "or more"
                                     : formatted("± {:.1f}", 100 * function.time_error_s / whole_s),
            {listed.names[i], function.object, file.empty() ? "" : formatted("{}:{}", file, function.line)});
        rest_s -= function.time_s();
        has_lines = has_lines || !file.empty();
    }
    add_others_above(0);
    if (const std::size_t more = profile.functions.size() - listed.functions.size(); more > 0)
        add_line(
            rest_s, "",
            {formatted("({} more{})", more, report.is_page() ? ", in the JSON" : "; --detail lists them")});
    if (!has_lines) table[0].pop_back();
    report.table(table, "rrrl");
}

std::string estimate_cell(Report &report, const ResultRow &row, std::size_t figure) {
    const Value &value = row.values[figure];
    const auto error = figure < row.errors.size() ? row.errors[figure] : std::nullopt;
    if (!value.number || !error) return report.cell(value);
    const std::string size = *value.number == 0 || *error > std::abs(*value.number) / 3
                                 ? formatted("{:.2g}", *error)
                                 : formatted("{:.0f}%", std::ceil(100 * *error / std::abs(*value.number)));
    const std::string coverage = value.coverage < 0.9 ? formatted(" ({:.0f}%)", 100 * value.coverage) : "";
    return readable(*value.number) + (*error == 0 ? "" : " ± " + size) + coverage;
}

// The metrics that rest on more than time. Without any, and in SW, the events.
std::vector<std::size_t> figures_of_functions(const ResultGroup &group) {
    const std::size_t events = group.event_count();
    const auto is_count = [&](std::size_t input) {
        return input < events && group.figures[input].unit != "ns";
    };
    std::vector<std::size_t> figures;
    const std::vector<Metric> metrics = counted_group_of(group).group.metrics;
    for (std::size_t m = 0; m < metrics.size() && group.name != "SW"; ++m) {
        if (std::ranges::any_of(metrics[m].formula.inputs(), is_count)) figures.push_back(events + m);
    }
    for (std::size_t f = 0; f < events && (metrics.empty() || group.name == "SW"); ++f) {
        if (is_count(f)) figures.push_back(f);
    }
    return figures;
}

void show_function_metrics(Report &report, const ResultGroup &group, const Listed &listed) {
    constexpr std::size_t most_columns = 4, longest_heading = 24;
    const auto functions = listed.functions.first(
        report.has_detail() ? listed.functions.size() : std::min(listed.functions.size(), most_columns));
    std::vector<std::size_t> figures = figures_of_functions(group);
    // Every profile has this group, unasked, so what it can't give is not missed.
    std::erase_if(figures, [&](std::size_t f) {
        return group.name == "SW" && std::ranges::none_of(functions, [f](const Function &function) {
                   return function.total.values[f].number.value_or(0) > 0;
               });
    });
    if (figures.empty()) return;
    const bool are_events = group.figures[figures[0]].is_event;
    Table table{{are_events ? "Event" : "Metric"}};
    for (const std::size_t f : figures) table.push_back({label_of(group.figures[f])});
    for (std::size_t i = 0; i < functions.size(); ++i) {
        const std::string name =
            functions[i].symbol.empty() ? functions[i].object + " " + Function::no_symbol : listed.names[i];
        table[0].push_back(report.has_detail() ? name : shortened(name, longest_heading));
        for (std::size_t row = 0; row < figures.size(); ++row)
            table[row + 1].push_back(estimate_cell(report, functions[i].total, figures[row]));
    }
    if (report.has_detail()) {
        Table turned(table[0].size());
        for (const Cells &row : table) {
            for (std::size_t column = 0; column < row.size(); ++column) turned[column].push_back(row[column]);
        }
        (table = std::move(turned))[0][0] = "Function";
    }
    report.section(group.name + " by function",
                   are_events ? "" : "rates are those of one thread while it is in the function");
    report.table(table);
}

FlameGraph flame_graph_of(const Profile &profile) {
    constexpr double narrowest = 0.001;
    const std::vector<Call> &calls = profile.calls;
    std::vector<double> seconds(calls.size() + 1);  // the first is the whole
    std::vector<std::vector<std::size_t>> callees(seconds.size());
    for (std::size_t i = calls.size(); i > 0; --i) {
        seconds[calls[i - 1].caller + 1] += seconds[i] += calls[i - 1].own_s;
        callees[calls[i - 1].caller + 1].push_back(i);
    }
    FlameGraph graph;
    for (const Category category : all_categories)
        graph.legend.emplace_back(profile.split[category] > 0 ? label_of(category) : "");
    std::vector<FlameGraph::Box> boxes(seconds.size());
    for (std::size_t caller = 0; caller < seconds.size() && seconds[0] > 0; ++caller) {
        std::ranges::stable_sort(callees[caller], std::greater(), [&](std::size_t i) { return seconds[i]; });
        double left = boxes[caller].left;
        for (const std::size_t i : callees[caller]) {
            const Frame &frame = profile.frames[calls[i - 1].frame];
            const double share = seconds[i] / seconds[0];
            if (share < narrowest) break;
            graph.boxes.push_back(boxes[i] = {frame.name,
                                              formatted("{}, {:.3f} s", percent_cell(share), seconds[i]),
                                              caller == 0 ? 0 : boxes[caller].depth + 1, left, share,
                                              static_cast<std::size_t>(frame.category)});
            left += share;
        }
    }
    return graph;
}

}  // namespace

void show_profile(Report &report, const Result &result, const Profile &profile) {
    const std::uint64_t samples = profile.samples();
    if (constexpr std::uint64_t fewest = 10; samples < fewest) {
        return report.section("Functions",
                              formatted("with {}, there is too little to tell", count_of(samples, "sample")));
    }
    report.section("Functions",
                   formatted("{} samples, one in each {:.3g} ms of CPU time; {}",
                             readable(static_cast<double>(samples)), profile.period_s * 1e3,
                             profile.has_large_hole() ? "what was not sampled may be any function's"
                                                      : "± is a standard error"));
    const Listed listed(report, profile);
    show_functions(report, profile, listed);
    if (report.is_page()) {
        report.section(
            "Flame graph",
            "A function stands on its caller, and is as wide as its CPU time with all that it calls.");
        report.chart(flame_graph_of(profile));
    }
    show_function_metrics(report, result.groups.at(0), listed);
    show_split(report, profile);
}

std::string folded_stacks(const Profile &profile) {
    std::string text;
    std::vector<std::string> names;
    names.reserve(profile.frames.size());
    for (const Frame &frame : profile.frames)
        std::ranges::replace(names.emplace_back(printable(frame.name)), ';', ':');
    for (const Call &call : profile.calls) {
        const double samples = profile.period_s > 0 ? std::round(call.own_s / profile.period_s) : 0;
        if (samples < 1) continue;
        std::vector<std::string> stack{names[call.frame]};
        for (int caller = call.caller; caller >= 0; caller = profile.calls[caller].caller)
            stack.push_back(names[profile.calls[caller].frame]);
        std::ranges::reverse(stack);
        text += formatted("{} {:.0f}\n", joined(stack, ";"), samples);
    }
    return text;
}

}  // namespace hwtally::cli
