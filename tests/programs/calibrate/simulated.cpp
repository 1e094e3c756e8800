// Calibrates a simulated machine, and writes the result as `hwtally calibrate export` would, with this node's
// fingerprint. Usage: calibrate-simulated MACHINE SEED true|false|none, the last being the kind of hints.
#include "client/cli/commands/calibrate/actions.hpp"
#include "kernels/calibration/parts.hpp"
#include "tests/programs/calibrate/simulator.hpp"

using namespace simulation;

namespace {

Groups groups_of(const std::vector<int> &instances) {
    Groups groups(instances.size());
    for (std::size_t cpu = 0; cpu < instances.size(); ++cpu)
        groups[instances[cpu]].push_back(static_cast<int>(cpu));
    std::erase(groups, Cpus());
    return groups;
}

}  // namespace

int main(int argc, char **argv) {
    if (argc != 4) return 2;
    const Design design = design_of(argv[1]);
    if (design.caches.empty()) return 2;
    hwtally::cli::CalibrationRecord record;
    record.host = argv[1];
    record.trusted = true;
    record.fingerprint = hwtally::node_fingerprint();
    record.cpus = design.caches.front().instance;
    record.cores = groups_of(record.cpus);
    record.domains = {record.cpus};

    PairChoice choice;
    if (argv[3] == std::string("true")) {
        for (const auto &cache : design.caches) choice.hints.push_back(groups_of(cache.instance));
        for (const auto &channel : design.channels) choice.hints.push_back(groups_of(channel.instance));
    }
    for (const int size : {2, 6}) {
        std::vector<int> instances = record.cpus;
        for (int &instance : instances) instance /= size;
        if (argv[3] == std::string("false")) choice.hints.push_back(groups_of(instances));
    }

    Simulator machine(design, std::stoull(argv[2]));
    find_caches(machine, record);
    find_sharing(machine, choice, record);
    find_memory_contention(machine, choice, record);
    find_message_costs(machine, {"shared_memory"}, record.cpus, choice, record);
    find_ceilings(machine, record);
    hwtally::cli::Output output({.format = hwtally::cli::Format::json}, STDOUT_FILENO);
    write_calibration(output, record, true);
}
