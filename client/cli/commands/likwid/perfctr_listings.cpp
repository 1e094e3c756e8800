#include <sys/utsname.h>

#include <algorithm>

#include "client/cli/commands/likwid/layout.hpp"
#include "client/cli/commands/likwid/perfctr_writer.hpp"
#include "client/cli/measure/daemon/records.hpp"
#include "common/os/cpu_info.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"
#include "groups/likwid_counter.hpp"

namespace hwtally::cli::likwid {
namespace {

std::string instruction_sets() {
    // The kernel's flag, and LIKWID's word.
    constexpr std::pair<std::string_view, std::string_view> known[] = {
        {"fpu", "FP"},        {"mmx", "MMX"},       {"sse", "SSE"},        {"sse2", "SSE2"},
        {"ht", "HTT"},        {"rdtscp", "RDTSCP"}, {"ssse3", "SSSE"},     {"fma", "FMA"},
        {"sse4_1", "SSE4.1"}, {"sse4_2", "SSE4.2"}, {"aes", "AES"},        {"avx", "AVX"},
        {"rdrand", "RDRAND"}, {"avx2", "AVX2"},     {"avx512f", "AVX512"}, {"rdseed", "RDSEED"},
        {"pni", "SSE3"},      {"asimd", "ASIMD"},   {"sve", "SVE"}};
    const std::string info = first_cpu_info();
    const auto flags = words(proc_field(info, contains(info, "Features") ? "Features" : "flags"));
    std::string text;
    for (const auto &[flag, word] : known) {
        if (std::ranges::count(flags, flag) != 0) text += formatted("{} ", word);
    }
    return text;
}

}  // namespace

std::string cpu_details(const CpuFacts &cpu) {
    utsname system{};
    uname(&system);
    Table rows = cpu.rows();
    rows.insert(rows.end(), {{"CPU family:", cpu.id_number(1)},
                             {"CPU model:", cpu.id_number(2)},
                             {"CPU short:", std::string(cpu.type().short_name)},
                             {"CPU stepping:", cpu.id_number(3)},
                             {"CPU features:", instruction_sets()},
                             {"CPU arch:", system.machine}});
    std::string text = rule();
    for (const Cells &row : rows) text += labelled(row[0], row[1], 2);
    return text + rule();
}

std::string group_listing(const GroupLookup &lookup) {
    const auto groups = lookup.working_groups();
    std::size_t width = 0;
    for (const auto &[name, summary] : groups) width = std::max(width, name.size());
    std::string text = "Group name\tDescription\n" + rule();
    for (const auto &[name, summary] : groups)
        text += formatted("{:>{}}\t{}\n", printable(name), width, printable(summary));
    return text;
}

std::string group_description(DaemonLink &link, const GroupChoice &choice) {
    const auto group = choice.resolve(link);
    std::string text = formatted("Group {}:\n", printable(group->name));
    for (const auto line : split(*group->description != '\0' ? group->description : group->summary, '\n'))
        text += printable(line) + "\n";
    return text;
}

std::string event_listing(DaemonLink &link, const std::string &pattern) {
    std::string glob = pattern;
    std::ranges::replace(glob, '_', '?');
    std::ranges::replace(glob, '%', '*');
    const auto events = link.ask<hwtally_events>(hwtally_list_events, glob.c_str());
    std::string lines;
    std::size_t count = 0;
    for (const hwtally_event *event : items(*events)) {
        if (event->obstacle != nullptr) continue;
        const std::string name = event->name;
        const bool is_core = std::string_view(event->pmu).starts_with("cpu") || contains(event->pmu, "armv");
        const bool has_spelling = is_core && name.find_first_of("/-") == std::string::npos;
        lines += formatted("{}, 0x{:X}, 0x{:X}, {}\n", has_spelling ? likwid_event_name(name) : name,
                           (event->config & 0xff) | (event->config >> 24 & 0xf00), event->config >> 8 & 0xff,
                           is_core ? "PMC" : event->pmu);
        ++count;
    }
    return (pattern.empty()
                ? formatted("This architecture has {} events.\n", count)
                : formatted("Found {} event(s) with search key {}:\n", count, printable(pattern))) +
           lines;
}

}  // namespace hwtally::cli::likwid
