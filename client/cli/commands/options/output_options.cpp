#include "client/cli/commands/options/output_options.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <array>

#include "client/cli/measure/daemon/link.hpp"
#include "client/cli/measure/process/launch.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"

namespace hwtally::cli {
namespace {

std::optional<Format> format_of_suffix(std::string_view name) {
    constexpr std::array<std::pair<std::string_view, Format>, 6> suffixes{{{".json", Format::json},
                                                                           {".csv", Format::csv},
                                                                           {".xml", Format::xml},
                                                                           {".html", Format::html},
                                                                           {".svg", Format::svg},
                                                                           {".folded", Format::folded}}};
    for (const auto &[suffix, format] : suffixes) {
        if (lowercase(name).ends_with(suffix)) return format;
    }
    return std::nullopt;
}

std::string placeholder_value(char letter, const Launch &launch) {
    if (letter == '%') return "%";
    if (letter == 'h') return launch.host;
    if (letter == 'p') return std::to_string(getpid());
    if (letter == 'r') return launch.rank ? std::to_string(*launch.rank) : "X";
    if (letter == 'j') {
        auto known = launch.job;
        if (!known && DaemonLink::has_system_daemon()) known = DaemonLink().current_job();
        std::string job = known.value_or("X");
        std::replace(job.begin(), job.end(), '/', '_');
        return job;
    }
    throw Error(Fault::usage, "-o has an unknown placeholder after '%'",
                "use %h (host), %j (job), %r (rank), %p (pid), or %% for a percent sign");
}

}  // namespace

std::string expand_file_name(const std::string &pattern) {
    const Launch launch = current_launch();
    std::string name;
    std::string used;
    for (std::size_t i = 0; i < pattern.size(); ++i) {
        if (pattern[i] != '%') {
            name += pattern[i];
            continue;
        }
        used += pattern[++i];
        name += placeholder_value(used.back(), launch);
    }
    const bool distinct_on_host = contains(used, "p") || launch.ranks_on_host == 1;
    const bool distinct_across_hosts = contains(used, "h") || launch.ranks_on_host == launch.ranks;
    const bool distinct = (contains(used, "r") && launch.rank) || (distinct_on_host && distinct_across_hosts);
    struct stat status {};
    const bool is_device = stat(name.c_str(), &status) == 0 && !S_ISREG(status.st_mode);
    if (launch.ranks > 1 && !distinct && !is_device) {
        throw Error(Fault::usage,
                    formatted("{} ranks would write to the same file {}", launch.ranks, in_quotes(name)),
                    "put %r (the rank) in the name, as in -o result-%r.json");
    }
    return name;
}

void OutputOptions::add_to(CommandLine &line) {
    line.flag("--json", json, "Report as JSON");
    line.flag("--csv", csv, "Report as CSV");
    line.flag("--xml", xml, "Report as XML");
    line.option("-o,--output", "FILE", file,
                "Report to FILE, in the format of its suffix; %h host, %j job, %r rank, %p pid");
}

Format OutputOptions::format() const {
    std::optional<Format> chosen = file ? format_of_suffix(*file) : std::nullopt;
    for (const auto &[asked, format] :
         {std::pair{json, Format::json}, {csv, Format::csv}, {xml, Format::xml}, {html, Format::html}}) {
        if (!asked) continue;
        if (chosen && chosen != format) {
            throw Error(Fault::usage, "the options ask for two different formats",
                        "give one of --json, --csv and --xml, or a file whose suffix agrees with it");
        }
        chosen = format;
    }
    return chosen.value_or(Format::text);
}

OutputOptions::operator Destination() const {
    return {format(), file && !is_standard_stream(*file) ? expand_file_name(*file) : file};
}

}  // namespace hwtally::cli
