// Two runs, or two benchmarks, figure by figure.
#pragma once

#include <array>

#include "client/cli/result/result_file.hpp"

namespace hwtally::cli {

struct ComparedFigure {
    Figure figure;
    Value a, b;
    // Whether the ranges of repeated runs overlap; none unless both were repeated. For a function, whether
    // the change is within two standard errors.
    std::optional<bool> overlaps = {};

    bool has_bound() const { return a.is_lower_bound || b.is_lower_bound; }
    // (B - A) / |A|; none from or to a lower bound, which may be any way below the truth.
    std::optional<double> change() const;
};

// The figures of a group's total or of a region, metrics first; of the whole run if it has no group.
// A region's begin with its time, its exclusive time and its calls.
struct ComparedScope {
    std::optional<std::string> group, region;
    std::vector<ComparedFigure> figures;
    const Function *function = nullptr;  // of either side; its figures begin with its time and its share
};

struct Comparison {
    std::array<const SavedResult *, 2> sides;
    std::vector<ComparedScope> scopes = {};
    Notes warnings = {};
    Notes notes = {};
};

// Throws unless both are runs, or both benchmarks. They must outlive the comparison.
Comparison compare_results(const SavedResult &a, const SavedResult &b);
Document comparison_document(const Comparison &comparison);

}  // namespace hwtally::cli
