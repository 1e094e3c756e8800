#include "kernels/calibration/pairs.hpp"

#include <map>
#include <set>
#include <utility>

#include "kernels/calibration/groups.hpp"
#include "kernels/calibration/statistics.hpp"

namespace hwtally::calibration {
namespace {

// A bit for each hint that has both CPUs in one group.
class PairKinds {
  public:
    PairKinds(const Cpus &cpus, const std::vector<Groups> &hints) {
        for (const int cpu : cpus) {
            auto &own = groups_[cpu];
            for (const Groups &hint : hints) own.push_back(group_of(hint, cpu));
        }
    }

    std::uint64_t of(Pair pair) const {
        const auto &first = groups_.at(pair.first), &second = groups_.at(pair.second);
        std::uint64_t kind = 0;
        for (std::size_t i = 0; i < first.size(); ++i)
            kind = kind << 1 | (first[i] != nullptr && first[i] == second[i]);
        return kind;
    }

  private:
    std::map<int, std::vector<const Cpus *>> groups_;
};

class PairSurvey {
  public:
    PairSurvey(const Cpus &cpus, const PairChoice &choice, const PairQuestion &question)
        : question_(question), kinds_(cpus, choice.hints) {
        for (const Pair &pair : planned_pairs(cpus, choice)) samples_[pair] = {question.measure(pair)};
        // Only those that stand out among their kind are worth a second look.
        std::map<std::uint64_t, std::vector<double>> by_kind;
        for (const auto &[pair, values] : samples_) by_kind[kinds_.of(pair)].push_back(values.front());
        for (const auto &[pair, values] : samples_) {
            const std::vector<double> &alike = by_kind[kinds_.of(pair)];
            if (alike.size() < 5 || differ(values.front(), lower_median(alike))) settle(pair);
        }
    }

    // The upper end of each class but the last.
    std::vector<double> boundaries() const {
        if (question_.boundary) return {*question_.boundary};
        std::vector<double> values, found;
        for (const auto &entry : samples_) values.push_back(lower_median(entry.second));
        std::ranges::sort(values);
        for (std::size_t i = 1; i < values.size(); ++i) {
            if (!are_alike(values[i - 1], values[i], question_.gap))
                found.push_back((values[i - 1] + values[i]) / 2);
        }
        return found;
    }

    // Joins the groups whose members are tied more closely than the boundary.
    Groups merge(const Groups &groups, double boundary) {
        std::map<std::uint64_t, std::set<bool>> verdicts;
        for (const auto &[pair, values] : samples_)
            verdicts[kinds_.of(pair)].insert(lower_median(values) < boundary);
        const auto is_tied = [&](Pair pair) {
            const std::set<bool> &of_kind = verdicts[kinds_.of(pair)];
            if (of_kind.size() == 1) return *of_kind.begin();
            hints_failed_ = true;
            // Few of the many pairs are tied, so a tie is the likelier to be noise, and cheap to confirm.
            return settle(pair) < boundary && settle(pair, 6) < boundary;
        };
        Groups merged;
        for (const Cpus &group : groups) {
            // Neighbours in number are often neighbours, so the latest comes first.
            const auto home = std::find_if(merged.rbegin(), merged.rend(), [&](const Cpus &other) {
                return is_tied(std::minmax(other.front(), group.front()));
            });
            Cpus &target = home == merged.rend() ? merged.emplace_back() : *home;
            target.insert(target.end(), group.begin(), group.end());
            std::ranges::sort(target);
        }
        return merged;
    }

    // Of the measured pairs that are together in the groups, but were not in the closer ones.
    std::optional<PairClass> describe(const Groups &closer, const Groups &groups) const {
        std::vector<std::pair<double, Pair>> members;
        for (const auto &[pair, values] : samples_) {
            if (in_one_group(groups, pair.first, pair.second) &&
                !in_one_group(closer, pair.first, pair.second))
                members.emplace_back(lower_median(values), pair);
        }
        if (members.empty()) return std::nullopt;
        std::ranges::sort(members);
        const auto &[value, pair] = members[members.size() / 2];
        return PairClass{value, pair, groups};
    }

    int record(Findings &findings) const {
        int latest = -1;
        for (const auto &[pair, values] : samples_) {
            if (std::exchange(latest, pair.first) != pair.first)
                findings.curves.push_back({question_.name, "partner", question_.unit, {pair.first}});
            findings.curves.back().x.push_back(pair.second);
            findings.curves.back().y.push_back(lower_median(values));
        }
        if (hints_failed_)
            findings.notes.push_back(
                question_.name +
                " does not follow the topology that the system reports, so more pairs were measured");
        return static_cast<int>(samples_.size());
    }

  private:
    bool differ(double first, double second) const {
        if (question_.boundary) return (first < *question_.boundary) != (second < *question_.boundary);
        return !are_alike(first, second, question_.gap / 2);
    }

    // Measures until that many samples agree with their median.
    double settle(Pair pair, std::size_t enough = 3) {
        for (std::vector<double> &values = samples_[pair];; values.push_back(question_.measure(pair))) {
            if (values.size() < enough) continue;
            const double middle = lower_median(values);
            const auto agreeing =
                std::ranges::count_if(values, [&](double value) { return !differ(value, middle); });
            if (std::cmp_greater_equal(agreeing, enough) || values.size() > 2 * enough) return middle;
        }
    }

    const PairQuestion &question_;
    PairKinds kinds_;
    std::map<Pair, std::vector<double>> samples_;
    bool hints_failed_ = false;
};

}  // namespace

std::vector<Pair> planned_pairs(const Cpus &cpus, const PairChoice &choice) {
    constexpr int spot_checks_per_kind = 6;
    const std::size_t count = cpus.size();
    if (count < 2) return {};
    const PairKinds kinds(cpus, choice.hints);
    std::map<std::uint64_t, int> checks;
    std::vector<Pair> pairs;
    in_scrambled_order(count * count, 0, [&](std::uint64_t index) {
        if (index / count >= index % count) return;
        const Pair pair = std::minmax(cpus[index / count], cpus[index % count]);
        if (choice.measures_all || index < count || ++checks[kinds.of(pair)] <= spot_checks_per_kind)
            pairs.push_back(pair);
    });
    std::ranges::sort(pairs);
    return pairs;
}

PairClasses classify_pairs(const Cpus &cpus, const PairChoice &choice, const PairQuestion &question,
                           Findings &findings) {
    PairSurvey survey(cpus, choice, question);
    Cpus ascending = cpus;
    std::ranges::sort(ascending);
    Groups closer;
    for (const int cpu : ascending) closer.push_back({cpu});
    PairClasses result;
    const auto add_class = [&](const Groups &groups) {
        if (const auto found = survey.describe(closer, groups)) result.classes.push_back(*found);
        closer = groups;
    };
    for (const double boundary : survey.boundaries()) add_class(survey.merge(closer, boundary));
    add_class({ascending});
    result.pairs_measured = survey.record(findings);
    return result;
}

}  // namespace hwtally::calibration
