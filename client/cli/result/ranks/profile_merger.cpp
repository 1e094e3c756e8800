#include "client/cli/result/ranks/profile_merger.hpp"

#include "client/cli/result/evaluate.hpp"

namespace hwtally::cli {
namespace {

// A rank's estimates for the figures of the whole run.
SampledRow sampled_row_of(const Function &function, const ResultGroup &own, const ResultGroup &merged) {
    const std::size_t events = merged.event_count();
    const ResultRow &total = function.total;
    SampledRow sampled{raw_row_of(total), function.time_error_s, std::vector<double>(events)};
    if (!std::ranges::equal(own.figures, merged.figures, &Figure::is_like) || total.counts.size() != events ||
        total.errors.size() < events) {
        sampled.row.counts.assign(events, Count::missing("the ranks have different events"));
        return sampled;
    }
    for (std::size_t i = 0; i < events; ++i) {
        const Figure &figure = merged.figures[i];
        if (figure.unit != "ns" && figure.scale > 0)
            sampled.errors[i] = total.errors[i].value_or(0) / figure.scale;
    }
    return sampled;
}

void add_calls(const Profile &rank, CallAdder &adder) {
    std::vector<int> places;
    places.reserve(rank.calls.size());
    for (const Call &call : rank.calls)
        places.push_back(
            adder.add(call.caller < 0 ? -1 : places[call.caller], rank.frames[call.frame], call.own_s));
}

}  // namespace

std::optional<Profile> merge_profiles(std::vector<Result> &ranks) {
    if (!ranks.front().profile) return std::nullopt;
    const ResultGroup &group = ranks.front().groups.at(0);
    Profile whole;
    CallAdder adder(whole);
    std::map<std::pair<std::string, std::string>, std::size_t> places;
    std::vector<SampledRow> sums;
    for (Result &rank : ranks) {
        auto profile = std::exchange(rank.profile, std::nullopt);
        if (!profile) {
            whole.split[Category::unsampled] += rank.usage ? rank.usage->cpu_s().value_or(0) : 0;
            continue;
        }
        whole.period_s = profile->period_s;
        whole.lost_records += profile->lost_records;
        whole.throttles += profile->throttles;
        whole.split += profile->split;
        for (const TimedPart &thread : profile->threads)
            whole.threads.emplace_back(thread).id.rank = rank.origin.rank.value_or(0);
        add_calls(*profile, adder);
        for (const Function &function : profile->functions) {
            const auto [place, is_new] = places.try_emplace({function.path, function.symbol}, sums.size());
            if (is_new) {
                whole.functions.push_back(function);
                sums.emplace_back();
            }
            Function &sum = whole.functions[place->second];
            sum.samples += is_new ? 0 : function.samples;
            sum.threads = 0;
            if (sum.file.empty()) std::tie(sum.file, sum.line) = std::tie(function.file, function.line);
            sums[place->second].add(sampled_row_of(function, rank.groups.at(0), group));
        }
    }
    const CountedGroup counted = counted_group_of(group);
    for (std::size_t i = 0; i < sums.size(); ++i) {
        whole.functions[i].total = evaluate_samples(counted, sums[i]);
        whole.functions[i].time_error_s = sums[i].time_error_s;
    }
    whole.rank_functions();
    return whole;
}

}  // namespace hwtally::cli
