// A result with one figure in each line, and the same columns in every mode. docs/stat.md describes them.
#pragma once

#include "client/cli/render/model/table.hpp"
#include "client/cli/result/result.hpp"

namespace hwtally::cli {

// The columns' names, the samples, and the rest.
void emit_result_csv(const Result &result, const LineSink &sink);

// The same in three steps, for a timeline that is written as it comes.
Cells csv_columns(bool has_ranks = false, bool has_profile = false);
void emit_sample_csv(const ResultGroup &group, const Sample &sample, const LineSink &sink,
                     const MpiRun *mpi = nullptr);
void emit_totals_csv(const Result &result, const LineSink &sink);

}  // namespace hwtally::cli
