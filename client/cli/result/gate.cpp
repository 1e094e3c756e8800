#include "client/cli/result/gate.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <cmath>

#include "common/error.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"

namespace hwtally::cli {
namespace {

std::optional<std::string> region_or_function(const ComparedScope &scope) {
    return scope.function != nullptr ? scope.function->name : scope.region;
}

// Names of C++ have stars and brackets, so a name goes before a pattern.
std::vector<const ComparedScope *> scopes_under(const ChangeLimit &limit, const Comparison &comparison) {
    std::vector<const ComparedScope *> named, matching;
    for (const ComparedScope &scope : comparison.scopes) {
        const auto place = region_or_function(scope);
        if (place == limit.place) named.push_back(&scope);
        if (place && limit.place && fnmatch(limit.place->c_str(), place->c_str(), 0) == 0)
            matching.push_back(&scope);
    }
    return named.empty() ? matching : named;
}

bool is_named_by(const ChangeLimit &limit, const Figure &figure) {
    return equal_ignoring_case(limit.figure, figure.name) ||
           equal_ignoring_case(limit.figure, formatted("{} [{}]", figure.name, figure.unit));
}

// Whether it passes, and why.
std::pair<bool, std::string> judge_change(const ComparedFigure &compared, const ChangeLimit &limit) {
    const auto &a = compared.a.number, &b = compared.b.number;
    if (!a) return {false, "it is missing in A: " + compared.a.reason};
    if (!b) return {false, "it is missing in B: " + compared.b.reason};
    if (compared.has_bound()) return {false, "only a lower bound is known"};
    const double change = compared.change().value_or(std::copysign(INFINITY, *b));
    // Rounding must not push a change of just the limit over it.
    const bool is_beyond = (limit.limits_rise ? change : -change) > limit.share * (1 + 1e-9);
    const std::string text = formatted("from {:.6g} to {:.6g}{}, where the limit is {}{:g}%", *a, *b,
                                       std::isfinite(change) ? formatted(" ({:+.2f}%)", 100 * change) : "",
                                       limit.limits_rise ? '+' : '-', 100 * limit.share);
    if (is_beyond && compared.overlaps.value_or(false)) return {true, text + ", but within the spread"};
    return {!is_beyond, text};
}

std::optional<std::string> flaw_of_run(const Result &result) {
    if (const int status = result.exit_status.value_or(0); status != 0)
        return formatted("the program failed with status {}", status);
    if (result.job && result.job->tally.failed_jobs > 0) return "the job failed";
    return result.is_partial ? std::optional<std::string>("the result is partial") : std::nullopt;
}

std::string why_none_fits(const ChangeLimit &limit, std::span<const ComparedScope *const> scopes) {
    if (scopes.empty())
        return "neither result has a region or function " + in_quotes(limit.place.value_or(""));
    std::vector<std::string> names;
    for (const ComparedScope *scope : scopes) {
        for (const ComparedFigure &compared : scope->figures) names.push_back(compared.figure.name);
    }
    auto nearest = nearest_names(limit.figure, names);
    std::ranges::copy_if(names, std::back_inserter(nearest), [&](const std::string &name) {
        return contains(lowercase(name), lowercase(limit.figure));
    });
    return "neither result has it; " +
           (nearest.empty() ? "use a name that the comparison shows, as NAME@PLACE for a region or function"
                            : formatted("did you mean {}?", nearest.front()));
}

}  // namespace

ChangeLimit ChangeLimit::parse(std::string_view text, bool limits_rise) {
    const std::size_t equals = text.rfind('=');
    const std::string_view subject = text.substr(0, equals);
    std::string_view amount = equals == std::string_view::npos ? "" : trimmed(text.substr(equals + 1));
    if (amount.starts_with(limits_rise ? '+' : '-')) amount.remove_prefix(1);
    const auto percent =
        amount.ends_with('%') ? parse_real(trimmed(amount.substr(0, amount.size() - 1))) : std::nullopt;
    const std::size_t at = subject.find('@');
    ChangeLimit limit{
        std::string(trimmed(subject.substr(0, at))), {}, percent.value_or(-1) / 100, limits_rise};
    if (at != std::string_view::npos) limit.place = trimmed(subject.substr(at + 1));
    if (!limit.figure.empty() && limit.share >= 0 && std::isfinite(limit.share)) return limit;
    throw Error(
        Fault::usage,
        formatted("{} can't be {}", limits_rise ? "--fail-above" : "--fail-below", in_quotes(text)),
        "give a figure and a percentage, as in 'CPU time=5%', or 'Time@solver=5%' for a region or function");
}

GateOutcome apply_limits(const Comparison &comparison, std::span<const ChangeLimit> limits) {
    GateOutcome outcome;
    const auto add = [&](bool passes, const std::string &subject, const std::string &text) {
        outcome.has_passed &= passes;
        outcome.lines.push_back(
            printable(formatted("{}: {}: {}", passes ? "passed" : "FAILED", subject, text)));
    };
    for (const std::size_t side : {0, 1}) {
        if (const auto flaw = flaw_of_run(comparison.sides.at(side)->result))
            add(false, side == 0 ? "A" : "B", *flaw);
    }
    for (const ChangeLimit &limit : limits) {
        const auto scopes = scopes_under(limit, comparison);
        const std::size_t lines_before = outcome.lines.size();
        for (const ComparedScope *scope : scopes) {
            for (const ComparedFigure &compared : scope->figures) {
                if (!is_named_by(limit, compared.figure)) continue;
                const auto place = region_or_function(*scope);
                const auto [passes, text] = judge_change(compared, limit);
                add(passes,
                    compared.figure.name + (place ? "@" + *place : "") +
                        (scope->group ? " in " + *scope->group : ""),
                    text);
            }
        }
        if (outcome.lines.size() == lines_before) add(false, limit.figure, why_none_fits(limit, scopes));
    }
    return outcome;
}

}  // namespace hwtally::cli
