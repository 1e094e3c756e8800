#include <sys/ioctl.h>

#include <nlohmann/json.hpp>

#include "client/cli/commands/commands.hpp"
#include "client/cli/commands/options/output_options.hpp"
#include "client/cli/commands/options/topology_options.hpp"
#include "client/cli/commands/topology/views.hpp"
#include "client/cli/render/forms.hpp"
#include "common/error.hpp"

namespace hwtally::cli {
namespace {

std::size_t drawing_columns(const Output &output) {
    winsize window{};
    const bool on_terminal = !output.is_file() && ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) == 0;
    return on_terminal && window.ws_col > 0 ? window.ws_col : 120;
}

}  // namespace

int run_topology(const Arguments &arguments) {
    bool cache_details = false;
    bool draw = false;
    TopologyOptions machine;
    OutputOptions destination;
    CommandLine line("topology", "Shows the CPUs, caches, NUMA nodes and domains of a machine.",
                     "  hwtally topology -c -g\n"
                     "  hwtally topology -o node.svg\n"
                     "  hwtally topology --topology 'pack:2 numa:2 l3:1 core:4 pu:2' --json");
    line.flag("-c,--caches", cache_details,
              "Add the caches' associativity, sets, line size and inclusiveness");
    line.flag("-g,--graphical", draw, "Add a drawing; -o FILE.svg writes it as an image");
    add_topology_options(line, machine);
    destination.add_to(line);
    line.parse(arguments);

    Output output(destination, STDOUT_FILENO, Format::svg);
    output.never_divert();
    const bool is_text = output.format() == Format::text;
    if (draw && !is_text && output.format() != Format::svg && output.format() != Format::html) {
        throw Error(Fault::usage, "JSON, CSV and XML can't hold a drawing",
                    "leave out -g, or write -o FILE.svg");
    }
    const bool shows_inclusiveness = is_text ? cache_details : output.format() != Format::svg;
    const Topology topology(machine,
                            HWTALLY_TOPOLOGY_GPUS | (shows_inclusiveness ? HWTALLY_TOPOLOGY_VISIT_CPUS : 0));
    const auto text = [&] {
        return topology_text(topology, cache_details) +
               (draw ? terminal_drawing(topology, drawing_columns(output)) : "");
    };
    write_report(output, {"topology", text, [&] { return topology_document(topology); },
                          [&] { return topology_table(topology); }, [&] { return svg_drawing(topology); }});
    return 0;
}

}  // namespace hwtally::cli
