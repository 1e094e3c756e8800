#include <algorithm>
#include <array>

#include "client/cli/commands/advise/advice.hpp"
#include "client/cli/commands/options/amounts.hpp"
#include "client/cli/commands/options/output_options.hpp"
#include "client/cli/measure/daemon/stored_calibration.hpp"
#include "client/cli/measure/placement/cpus.hpp"
#include "client/cli/render/forms.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"
#include "kernels/calibration/groups.hpp"

namespace hwtally::cli {
namespace {

struct ThreadKind {
    std::string_view name;
    PlacementAdvice (*place)(const CalibrationRecord &, const calibration::Cpus &, std::size_t);
};

constexpr std::array thread_kinds{ThreadKind{"memory-bound", place_memory_bound},
                                  ThreadKind{"cache-sharing", place_cache_sharing},
                                  ThreadKind{"communicating", place_communicating}};

}  // namespace

int run_advise(const Arguments &arguments) {
    CommandLine line("advise",
                     "Tells from the calibration where to put threads, and which tile sizes fit the caches.",
                     "  hwtally advise\n  hwtally advise memory-bound -n 8\n  hwtally pin -c $(hwtally "
                     "advise communicating -n 4 -p) ./solver");
    std::optional<std::string> kind, count, file, arrays_text, element_text;
    bool only_expression = false;
    OutputOptions destination;
    line.positional("KIND", kind, "memory-bound, cache-sharing or communicating (each of them)");
    line.option("-n,--threads", "N", count, "How many threads (one for each core)");
    line.option("--arrays", "N", arrays_text, "How many arrays a tile holds (3)");
    line.option("--element-bytes", "N", element_text, "The size of their elements (8)");
    line.option("--file", "FILE", file, "Use an exported calibration, and all of its CPUs");
    line.flag("-p,--print", only_expression, "Print the CPU expression alone");
    destination.add_to(line);
    line.parse(arguments);
    if (kind && std::ranges::count(thread_kinds, *kind, &ThreadKind::name) == 0)
        throw Error(Fault::usage, "there is no kind " + in_quotes(*kind),
                    "choose memory-bound, cache-sharing or communicating");
    refuse_if(only_expression && !kind, "-p needs a kind of thread",
              "add memory-bound, cache-sharing or communicating");
    const std::uint64_t arrays = parse_count(arrays_text.value_or("3"), "--arrays", 1, 1000);
    const std::uint64_t element_bytes = parse_count(element_text.value_or("8"), "--element-bytes", 1, 4096);
    Output output(destination, STDOUT_FILENO);

    const CalibrationRecord record = trusted(find_calibration(file));
    const calibration::Groups cores =
        calibration::restricted(record.cores, file ? record.cpus : affinity_of(0));
    calibration::Cpus usable;
    for (const auto &core : cores) usable.insert(usable.end(), core.begin(), core.end());
    if (usable.empty())
        throw Error(Fault::not_found, "the calibration covers none of the CPUs that you may use",
                    "run 'hwtally calibrate' here");
    const std::uint64_t threads =
        count ? parse_count(*count, "the number of threads, on the calibrated CPUs that you may use,", 1,
                            usable.size())
              : cores.size();
    const auto saturation = record.memory ? record.memory->node.saturates_at : std::nullopt;

    Document placements = Document::array();
    for (const ThreadKind &each : thread_kinds) {
        if (kind && *kind != each.name) continue;
        PlacementAdvice advice;
        try {
            advice = each.place(record, distinct(usable), threads);
        } catch (const Error &error) {
            if (kind) throw;
            advice.reason = formatted("n/a: {}; {}.", error.what(), error.remedy());
        }
        // Not sorted, since threads take the CPUs in this order.
        const std::string expression = range_list(advice.cpus);
        // One thread has its caches to itself, wherever it is.
        const calibration::Cpus cpus =
            advice.cpus.empty() && threads == 1 ? calibration::Cpus{usable.front()} : advice.cpus;
        const Tiling tiling = cpus.empty() ? Tiling() : advise_tiles(record, cpus, arrays, element_bytes);
        placements.push_back({{"kind", each.name},
                              {"expression", or_null(expression)},
                              {"cpus", advice.cpus},
                              {"reason", advice.reason + tiling.omissions},
                              {"tiles", tiling.tiles},
                              {"tiles_left_out", or_null(std::string(trimmed(tiling.omissions)))}});
        if (!only_expression || output.format() != Format::text) continue;
        output.write(expression + "\n");
        output.flush();
        return 0;
    }
    write_document(output, new_document("advice", {{"calibration", file ? std::nullopt : record.id},
                                                   {"trusted", record.trusted},
                                                   {"threads", threads},
                                                   {"saturates_at", saturation},
                                                   {"arrays", arrays},
                                                   {"element_bytes", element_bytes},
                                                   {"placements", placements}}));
    return 0;
}

}  // namespace hwtally::cli
