#include "client/cli/commands/bench/choices.hpp"

#include <algorithm>

#include "client/cli/commands/options/amounts.hpp"
#include "client/cli/measure/placement/cpus.hpp"
#include "client/cli/measure/topology/topology.hpp"
#include "client/cli/render/terminal/messages.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"
#include "kernels/catalog.hpp"
#include "kernels/ptt/assembler.hpp"
#include "kernels/ptt/user_code.hpp"

namespace hwtally::cli {
namespace {

using kernels::Kernel;

Error unknown_kernel(const std::string &name) {
    for (const auto part : split(name, '_')) {
        for (const auto set : {kernels::InstructionSet::sse, kernels::InstructionSet::avx,
                               kernels::InstructionSet::avx512, kernels::InstructionSet::neon}) {
            const auto feature = kernels::missing_feature(set);
            if (part != name_of(set) || feature.empty()) continue;
            return {Fault::unsupported,
                    formatted("{} needs {}, which this CPU lacks", printable(name), feature),
                    "name the kernel without an instruction set, and add --best"};
        }
    }
    std::vector<std::string> names;
    for (const Kernel &kernel : kernels::built_in_kernels()) names.push_back(kernel.name);
    for (const auto &path : kernels::list_ptt_files()) names.push_back(kernels::ptt_name(path));
    const auto nearest = nearest_names(name, names);
    return {Fault::usage, "there is no kernel " + in_quotes(name),
            (nearest.empty() ? "" : "did you mean " + joined(nearest, ", ") + "? ") +
                "'hwtally bench -a' lists all"};
}

const hwtally_domain &find_domain(const Topology &topology, std::string_view name) {
    std::vector<std::string> names;
    for (const auto *domain : topology.domains()) {
        if (name == domain->name) return *domain;
        names.emplace_back(domain->name);
    }
    throw Error(Fault::usage, "there is no domain " + in_quotes(name),
                names.size() > 12 ? "'hwtally bench -p' lists them" : "use " + joined(names, ", "));
}

std::vector<int> threads_of(const std::vector<std::string_view> &fields, const Topology &topology) {
    const std::string place(fields[0]);
    if (!place.empty() && place.front() >= '0' && place.front() <= '9') {
        if (fields.size() == 2) return resolve_cpus(place, topology);
        throw Error(Fault::usage, "a list of CPUs has a thread on each", "leave out the number of threads");
    }
    const hwtally_cpu_list allowed = find_domain(topology, place).allowed;
    if (allowed.count == 0)
        throw Error(Fault::usage, place + " has no CPU that may be used",
                    "'hwtally bench -p' lists those that do");
    if (fields.size() == 2) return numbers(allowed);

    const std::uint64_t count = parse_count(fields[2], "the number of threads", 1, 1 << 20);
    if (count > allowed.count) {
        throw Error(Fault::usage, formatted("{} threads are more than {} has CPUs", count, place),
                    formatted("ask for at most {}", allowed.count));
    }
    std::string expression = formatted("E:{}:{}", place, count);
    if (fields.size() == 5) {
        expression += formatted(":{}:{}", parse_count(fields[3], "the chunk", 1, 1 << 16),
                                parse_count(fields[4], "the stride", 1, 1 << 16));
    }
    std::vector<int> cpus = resolve_cpus(expression, topology);
    if (distinct(cpus).size() == count) return cpus;
    throw Error(
        Fault::usage,
        formatted("that chunk and stride reach only {} of the CPUs of {}", distinct(cpus).size(), place),
        "ask for fewer threads");
}

int numa_node_of(const Topology &topology, std::string_view name) {
    const hwtally_domain &domain = find_domain(topology, name);
    if (name.starts_with('M'))
        return topology.numa_nodes().at(parse_unsigned(name.substr(1)).value_or(0))->number;
    const hwtally_cpu_list cpus = domain.allowed.count > 0 ? domain.allowed : domain.online;
    const int numa_node = cpus.count > 0 ? topology.cpu(cpus.cpus[0]).numa_node : -1;
    if (numa_node >= 0) return numa_node;
    throw Error(Fault::usage, formatted("{} has no memory", name), "name a NUMA domain, such as M0");
}

std::vector<kernels::StreamPlace> stream_places(std::string_view text, const Kernel &kernel,
                                                const Topology &topology) {
    std::vector<kernels::StreamPlace> places(kernel.streams);
    for (const auto entry : split(text, ',')) {
        const auto fields = split(entry, ':');
        if (fields.size() < 2 || fields.size() > 3)
            throw Error(Fault::usage, in_quotes(entry) + " places no stream",
                        "write STREAM:DOMAIN[:OFFSET], like 0:S0");
        auto &place = places[parse_count(fields[0], "a stream of " + kernel.name, 0, kernel.streams - 1)];
        if (place.numa_node)
            throw Error(Fault::usage, formatted("stream {} is placed twice", fields[0]), "name each once");
        place.numa_node = numa_node_of(topology, fields[1]);
        if (fields.size() == 3)
            place.offset_bytes = parse_count(fields[2], "an offset", 0, 1 << 24) * kernel.element_bytes();
    }
    const auto missing = std::ranges::find_if(places, [](const auto &place) { return !place.numa_node; });
    if (missing == places.end()) return places;
    throw Error(Fault::usage, formatted("stream {} is not placed", missing - places.begin()),
                formatted("place all {} streams of {}, or none", kernel.streams, kernel.name));
}

}  // namespace

void KernelOptions::add_to(CommandLine &line) {
    line.flag("--best", best, "Take the kernel's widest variant that this CPU runs");
    line.flag("--huge-pages", huge_pages, "Put the data on huge pages");
    line.flag("--small-pages", small_pages, "Keep it off them, even where they are the default");
    line.option("-f,--cache-dir", "DIR", cache_folder, "Keep assembled .ptt kernels there");
}

kernels::Pages KernelOptions::pages() const {
    if (huge_pages && small_pages)
        throw Error(Fault::usage, "pages can't be both huge and small", "give one option");
    return huge_pages ? kernels::Pages::huge : small_pages ? kernels::Pages::small : kernels::Pages::usual;
}

Kernel KernelOptions::choose(const std::string &name, bool with_code) const {
    const auto path = contains(name, "/") ? name : kernels::find_ptt_file(name);
    if (const Kernel *built_in = kernels::find_built_in(name)) {
        if (path)
            print_warning(formatted("{} is the built-in kernel; for yours, give the path {}", name, *path));
        return best ? kernels::widest_variant(*built_in) : *built_in;
    }
    if (!path) throw unknown_kernel(name);
    const kernels::PttFile file = kernels::read_ptt_file(*path);
    return with_code ? load_user_kernel(file, cache_folder.value_or(kernels::default_kernel_cache()))
                     : file.kernel;
}

kernels::Workgroup parse_workgroup(std::string_view text, const Kernel &kernel, const Topology &topology) {
    try {
        const std::size_t dash = text.find('-', text.find(':'));
        const auto fields = split(text.substr(0, dash), ':');
        if (fields.size() != 2 && fields.size() != 3 && fields.size() != 5) {
            throw Error(Fault::usage,
                        fields.size() == 1 ? "it has no size" : "it has the wrong number of fields",
                        "write DOMAIN:SIZE[:THREADS[:CHUNK:STRIDE]], like S0:1GB:1");
        }
        kernels::Workgroup group{threads_of(fields, topology), parse_size(fields[1])};
        if (dash != std::string_view::npos)
            group.streams = stream_places(text.substr(dash + 1), kernel, topology);
        if (const auto caches = last_level_caches(topology, group.cpus); !caches.empty())
            group.cache_bytes = caches[0];
        return group;
    } catch (const Error &error) {
        throw workgroup_error(text, error);
    }
}

Error workgroup_error(std::string_view text, const Error &error) {
    return {error.fault(), formatted("workgroup {}: {}; {}", in_quotes(text), error.what(), error.remedy()),
            ""};
}

}  // namespace hwtally::cli
