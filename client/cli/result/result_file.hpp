// Opens what any release has saved with -o FILE.json. "-" is standard input.
#pragma once

#include "client/cli/result/json_value.hpp"
#include "client/cli/result/result.hpp"

namespace hwtally::cli {

// A timeline's rows for single CPUs can be a thousand times the rest, and a page does not show them.
// Merging ranks needs only to know that there is a timeline.
enum class SampleDetail { totals, with_cpus };

struct SavedResult {
    std::string file;
    std::string kind;
    Result result;      // of a run, an MPI run or a job; of a benchmark, its counts and warnings
    Document document;  // of every kind but those three

    bool is_run() const { return kind == "run" || kind == "mpi_run" || kind == "job"; }
    JsonValue root() const { return JsonValue(document, &file); }
};

// Both throw unless the file is JSON with a schema that this release knows.
SavedResult load_result(const std::string &path, SampleDetail detail);
// As it was saved, and all in memory.
Document load_document(const std::string &path);

}  // namespace hwtally::cli
