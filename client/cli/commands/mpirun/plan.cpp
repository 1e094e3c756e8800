#include "client/cli/commands/mpirun/plan.hpp"

#include <cstdlib>

#include "common/text/format.hpp"
#include "common/text/text.hpp"

namespace hwtally::cli {
namespace {

// The kernel limits one argument to 128 KiB. A longer value goes on in words named "more".
constexpr std::size_t longest_word = 60'000;

void add_word(Arguments &words, std::string_view key, std::string_view value) {
    words.push_back(formatted("{}=", key));
    for (const char letter : value) {
        if (words.back().size() >= longest_word) words.emplace_back("more=");
        const bool is_plain = is_name_letter(letter) || contains("./,+-", {&letter, 1});
        words.back() +=
            is_plain ? std::string(1, letter) : formatted("%{:02x}", static_cast<unsigned char>(letter));
    }
}

std::string unescaped(std::string_view text) {
    std::string value;
    for (std::size_t i = 0; i < text.size(); i += text[i] == '%' ? 3 : 1)
        value += text[i] == '%' ? static_cast<char>(parse_unsigned(text.substr(i + 1, 2), 16).value_or('?'))
                                : text[i];
    return value;
}

Error foreign_plan() {
    return {Fault::usage, "the hosts do not all have hwtally " HWTALLY_VERSION,
            "install the same version at the same path on each"};
}

void take_word(RunPlan &plan, std::string_view key, const std::string &value) {
    const std::size_t number = parse_unsigned(value).value_or(0);
    RankPattern &pattern = plan.pattern;
    if (key == "token") plan.token = value;
    if (key == "pin") pattern.is_pinned = number != 0;
    if (key == "cpus") pattern.expressions.push_back(value);
    if (key == "likwid") pattern.follows_likwid = number != 0;
    if (key == "domain") pattern.domain_kind = value[0];
    if (key == "per-domain") pattern.per_domain = number;
    if (key == "threads") pattern.threads = std::max<std::size_t>(number, 1);
    if (key == "distance") pattern.distance = number;
    if (key == "compact") pattern.is_compact = number != 0;
    if (key == "skip") plan.skip = value;
    if (key == "count") plan.counts = number != 0;
    if (key == "markers") plan.request.has_markers = number != 0;
    if (key == "turns-alone") plan.request.counts_turns_alone = number != 0;
    if (key == "period") plan.request.sample_period = std::chrono::nanoseconds(number);
    if (key == "profile") plan.request.profile = {std::chrono::nanoseconds(number)};
    if (key == "rotation") plan.request.rotation = std::chrono::nanoseconds(number);
    if (key == "group") plan.request.groups.push_back({value});
    if (key == "text" && !plan.request.groups.empty()) plan.request.groups.back().text = value;
    if (key == "set") plan.variables.push_back(value);
    if (key == "run") plan.program.push_back(value);
    if (key != "ranks") return;
    for (const auto count : split(value, ','))
        plan.ranks_by_host.push_back(parse_unsigned(count).value_or(0));
}

}  // namespace

Arguments RunPlan::words() const {
    Arguments result;
    const auto add_number = [&](std::string_view key, std::size_t number) {
        add_word(result, key, std::to_string(number));
    };
    add_word(result, "version", HWTALLY_VERSION);
    for (const std::string &word : program) add_word(result, "run", word);
    add_word(result, "token", token);
    add_number("pin", pattern.is_pinned);
    for (const std::string &expression : pattern.expressions) add_word(result, "cpus", expression);
    add_number("likwid", pattern.follows_likwid);
    add_word(result, "domain", {&pattern.domain_kind, 1});
    add_number("per-domain", pattern.per_domain);
    add_number("threads", pattern.threads);
    add_number("distance", pattern.distance);
    add_number("compact", pattern.is_compact);
    if (skip) add_word(result, "skip", *skip);
    add_number("count", counts);
    add_number("markers", request.has_markers);
    add_number("turns-alone", request.counts_turns_alone);
    add_number("period", request.sample_period.count());
    add_number("rotation", request.rotation.count());
    if (request.profile) add_number("profile", request.profile->period.count());
    for (const GroupChoice &group : request.groups) {
        add_word(result, "group", group.name);
        if (group.text) add_word(result, "text", *group.text);
    }
    for (const std::string &variable : variables) add_word(result, "set", variable);
    std::string counts_text;
    for (const std::size_t count : ranks_by_host) counts_text += formatted(",{}", count);
    if (!ranks_by_host.empty()) add_word(result, "ranks", counts_text.substr(1));
    return result;
}

RunPlan RunPlan::of_words(const Arguments &words) {
    std::vector<std::pair<std::string, std::string>> pairs;
    for (const std::string &word : words) {
        const std::size_t equals = word.find('=');
        if (pairs.empty() || !word.starts_with("more=")) pairs.emplace_back(word.substr(0, equals), "");
        pairs.back().second += unescaped(word.substr(equals + 1));
    }
    if (pairs.empty() || pairs[0].second != HWTALLY_VERSION) throw foreign_plan();
    RunPlan plan;
    for (const auto &[key, value] : pairs) take_word(plan, key, value);
    if (plan.program.empty()) throw foreign_plan();
    return plan;
}

void RunPlan::export_variables() const {
    for (const std::string &variable : variables) {
        const std::size_t equals = variable.find('=');
        setenv(variable.substr(0, equals).c_str(), variable.substr(equals + 1).c_str(), 1);
    }
}

}  // namespace hwtally::cli
