#include "groups/group_file.hpp"

#include <algorithm>
#include <cerrno>
#include <set>
#include <utility>

#include "common/error.hpp"
#include "common/os/files.hpp"
#include "common/os/overwrite_guard.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"
#include "common/text/text_file.hpp"
#include "groups/likwid_counter.hpp"

namespace hwtally {
namespace {

using Words = std::vector<std::string_view>;

std::string_view span_of(std::string_view first, std::string_view last) {
    return {first.begin(), last.end()};
}

// After the first word a lone '#' starts a comment, but "Loads #2" is a name.
std::size_t find_group_comment(std::string_view line) {
    const Words fields = words(line);
    for (std::size_t i = 0; i < fields.size(); ++i) {
        if (!fields[i].starts_with('#')) continue;
        const bool follows_keyword =
            i == 1 && contains(" eventset metrics long lua require_noht ", " " + lowercase(fields[0]) + " ");
        if (i == 0 || fields[i] == "#" || follows_keyword) return fields[i].data() - line.data();
    }
    return std::string_view::npos;
}

class GroupFileParser {
  public:
    GroupFileParser(const std::string &path, const QuantityLookup &lookup) : quantities_(group_, lookup) {
        group_.name = group_name_of(path);
        group_.origin = path;
    }

    Group parse(std::string_view text) {
        try {
            for (const auto line : split(text, '\n')) {
                ++line_;
                read_line(line);
            }
            // Metrics wait until all events are known, so the sections may come in any order.
            std::vector<MetricLine> metrics;
            for (const auto &[line, fields] : metric_lines_) {
                line_ = line;
                metrics.push_back(read_metric(fields));
            }
            for (MetricLine &metric : metrics) {
                line_ = metric.line;
                add_fixed_events(*metric.formula);
                metric.formula = quantities_.expand(metric.name, *metric.formula, line_);
            }
            for (const MetricLine &metric : metrics) {
                line_ = metric.line;
                if (metric.formula) add_metric(metric.name, metric.unit, *metric.formula);
            }
            quantities_.finish();
        } catch (const Error &error) {
            throw error.at(formatted("{}:{}", group_.origin, line_));
        }
        if (group_.events.empty() && metric_lines_.empty()) {
            throw Error(Fault::invalid, group_.origin + ":1: the group has no events and no metrics",
                        "add a line EVENTSET, and below it lines such as 'FAULTS page-faults'");
        }
        group_.description = trimmed(group_.description);
        return std::move(group_);
    }

  private:
    enum class Section { none, events, metrics, description, script };
    struct MetricLine {
        std::size_t line;
        std::string name;
        std::string unit;
        std::optional<std::string> formula;
    };

    void read_line(std::string_view line) {
        Words fields = words(line);
        const bool is_free_text = section_ == Section::description || section_ == Section::script;
        if (!fields.empty() && read_keyword(fields, is_free_text)) {
            after_blank_ = false;
            return;
        }
        if (section_ == Section::description) {
            group_.description += std::string(line.substr(0, line.find_last_not_of(" \t") + 1)) + '\n';
        }
        if (fields.empty()) after_blank_ = true;
        fields = words(line.substr(0, find_group_comment(line)));
        if (fields.empty() || is_free_text) return;
        after_blank_ = false;
        if (section_ == Section::events) return add_event(fields);
        if (section_ == Section::metrics) return keep_metric_line(fields);
        throw Error(Fault::invalid, in_quotes(trimmed(line)) + " is in no section",
                    "put it below EVENTSET, METRICS or LONG, or start it with '#'");
    }

    // The limits hold before quantities are expanded too, since that is the costly step.
    void keep_metric_line(const Words &fields) {
        if (metric_lines_.size() == Group::most_metrics) {
            throw Error(Fault::invalid, formatted("a group has more than {} metrics", Group::most_metrics),
                        "split it into several groups");
        }
        if (fields.back().size() > Formula::longest_text) {
            throw Error(Fault::invalid, formatted("a formula is longer than {} bytes", Formula::longest_text),
                        "shorten it");
        }
        metric_lines_.emplace_back(line_, fields);
    }

    bool read_keyword(const Words &fields, bool in_free_text) {
        const std::string word = lowercase(fields[0]);
        const bool alone = fields.size() == 1 || fields[1].starts_with('#');
        // In a description, "Metrics" may well be a heading.
        if (in_free_text && (seen_.contains(word) || (word == "short" && fields[0] != "SHORT"))) return false;
        // A metric may be called "Short stalls" or "Long latency loads".
        const bool may_have_text = section_ == Section::none || (after_blank_ && is_upper_case(fields[0]));
        const auto text = fields.size() == 1 ? std::string_view() : span_of(fields[1], fields.back());

        if (word == "short" && (alone || may_have_text)) {
            group_.summary = text;
            section_ = Section::none;
        } else if (word == "long" && (alone || may_have_text)) {
            if (!alone) group_.description = std::string(text) + '\n';
            section_ = Section::description;
        } else if (word == "require" && fields.size() > 1 && fields[1].starts_with('$') &&
                   section_ == Section::none) {
            quantities_.require_any({fields.begin() + 1, std::find(fields.begin(), fields.end(), "#")});
        } else if (word == "require_noht" && alone) {
            group_.needs_smt_off = true;
        } else if (alone && (word == "eventset" || word == "metrics" || word == "lua")) {
            section_ = word == "eventset" ? Section::events
                       : word == "lua"    ? Section::script
                                          : Section::metrics;
        } else {
            return false;
        }
        seen_.insert(word);
        return true;
    }

    static bool is_upper_case(std::string_view word) {
        return std::none_of(word.begin(), word.end(), [](char c) { return c >= 'a' && c <= 'z'; });
    }

    // For LIKWID, the unit is part of the name, and a name may be used again. Results need distinct ones.
    void add_metric(std::string name, std::string unit, const std::string &formula) {
        const auto named = [&](const std::string &text) {
            return std::ranges::find(group_.metrics, text, &Metric::name);
        };
        if (const auto same = named(name);
            same != group_.metrics.end() && same->unit != unit && !unit.empty())
            name += formatted(" [{}]", std::exchange(unit, ""));
        std::string distinct = name;
        for (int number = 2; named(distinct) != group_.metrics.end(); ++number)
            distinct = formatted("{} ({})", name, number);
        group_.add_metric(distinct, unit, formula);
    }

    // A formula may leave out a counter's options, as in "PMC0" for "PMC0:EDGEDETECT", if that is
    // unambiguous.
    std::string with_options(std::string_view formula) const {
        std::string text;
        while (!formula.empty()) {
            const std::string_view word(formula.begin(), std::ranges::find_if_not(formula, is_name_letter));
            const bool is_bare = LikwidCounter::parse(word) && !formula.substr(word.size()).starts_with(':');
            const auto meant = is_bare ? variables_of_counter(word) : Words();
            const std::size_t length = std::max<std::size_t>(word.size(), 1);
            text += meant.size() == 1 ? meant.front() : formula.substr(0, length);
            formula.remove_prefix(length);
        }
        return text;
    }

    Words variables_of_counter(std::string_view counter) const {
        Words found;
        for (const GroupEvent &event : group_.events) {
            for (const std::string_view variable : event.variables) {
                if (variable.substr(0, variable.find(':')) == counter) found.push_back(variable);
            }
        }
        return found;
    }

    // LIKWID's formulas may use its fixed counters without listing them.
    void add_fixed_events(std::string_view formula) {
        for (const auto &[counter, event] : likwid_fixed_events) {
            const auto has_it = [name = counter](const GroupEvent &listed) {
                return std::ranges::any_of(listed.variables,
                                           [&](const auto &v) { return contains(v, name); });
            };
            if (contains(formula, counter) && std::ranges::none_of(group_.events, has_it))
                group_.add_event(event, counter, line_);
        }
    }

    // Options stand on the name, as in "PMC0:EDGEDETECT cycles", and apply to the event. So does a name that
    // tells the unit, as in "MBOX0C0 CAS_COUNT_RD".
    void add_event(const Words &fields) {
        if (fields.size() != 2) {
            throw Error(Fault::invalid,
                        in_quotes(span_of(fields[0], fields.back())) + " is not a name and an event",
                        "write two words, such as 'FAULTS page-faults'");
        }
        const auto name = fields[0].substr(0, fields[0].find(':'));
        const auto counter = LikwidCounter::parse(name);
        const bool tells_unit = counter && !counter->unit.empty() && !contains(fields[1], "/");
        group_.add_event(formatted("{}{}{}", fields[1], tells_unit ? ":" : "",
                                   fields[0].substr(tells_unit ? 0 : name.size())),
                         fields[0], line_);
    }

    MetricLine read_metric(const Words &fields) const {
        const auto is_symbol = [](char letter) { return contains("+-*/^,(", {&letter, 1}); };
        // Only the last word is the formula, so "Sum A + B" would silently give B.
        if (fields.size() < 2 || is_symbol(fields[fields.size() - 2].back()) ||
            (fields.size() > 2 && contains("+-", fields.back().substr(0, 1)) &&
             is_operand(fields[fields.size() - 2]))) {
            throw Error(Fault::invalid,
                        in_quotes(span_of(fields[0], fields.back())) + " is not a name and a formula",
                        "write the formula last and without blanks, as in 'Fault rate [1/s] FAULTS/time'");
        }
        auto name = span_of(fields[0], fields[fields.size() - 2]);
        std::string_view unit;
        if (const auto open = name.rfind('[');
            name.ends_with(']') && open != std::string_view::npos && open > 0) {
            unit = trimmed(name.substr(open + 1, name.size() - open - 2));
            name = name.substr(0, open);
        }
        const Words name_words = words(name);
        return {line_, joined({name_words.begin(), name_words.end()}, " "), std::string(unit),
                with_options(fields.back())};
    }

    bool is_operand(std::string_view word) const {
        return std::any_of(group_.events.begin(), group_.events.end(), [&](const GroupEvent &event) {
            return std::any_of(event.variables.begin(), event.variables.end(),
                               [&](const std::string &variable) { return contains(word, variable); });
        });
    }

    Group group_;
    QuantityExpander quantities_;
    Section section_ = Section::none;
    std::size_t line_ = 0;
    bool after_blank_ = false;
    std::set<std::string> seen_;
    std::vector<std::pair<std::size_t, Words>> metric_lines_;
};

Error too_large(const std::string &path) {
    return {Fault::invalid, formatted("{}: larger than {} KiB", path, largest_group_file >> 10),
            "check that it is a group file"};
}

}  // namespace

Group parse_group_file(const std::string &path, std::string_view text, const QuantityLookup &lookup) {
    if (text.size() > largest_group_file) throw too_large(path);
    const std::string plain = utf8_text(path, text, find_group_comment);
    // A look-up tries its events on the PMU, and a file can ask for thousands.
    std::map<std::string, Quantity> known;
    const QuantityLookup look_up_once = [&](const std::string &name) {
        if (!known.contains(name)) known.emplace(name, lookup(name));
        return known.at(name);
    };
    return GroupFileParser(path, lookup ? look_up_once : lookup).parse(plain);
}

std::string read_group_file(const std::string &path) {
    note_input(path);
    if (auto text = read_file(path, largest_group_file)) return utf8_text(path, *text, find_group_comment);
    if (errno == EFBIG) throw too_large(path);
    throw Error(Fault::not_found,
                formatted("can't read the group file {}: {}", in_quotes(path), errno_text(errno)),
                "check its path and its permissions");
}

std::string group_name_of(std::string_view path) {
    const auto file = path.substr(path.rfind('/') + 1);
    return std::string(file.substr(0, lowercase(file).ends_with(".txt") ? file.size() - 4 : file.size()));
}

}  // namespace hwtally
