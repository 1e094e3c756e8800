// What `features` and `frequency` share: the CPUs, the lease and its term, and the wrapped program.
#pragma once

#include "client/cli/commands/options/command_line.hpp"
#include "client/cli/measure/daemon/link.hpp"
#include "client/cli/render/forms.hpp"
#include "hwtally/registers.h"

namespace hwtally::cli {

struct NamedChange {
    std::string name;
    std::string value;
};

// One of the two commands.
struct Tunable {
    // Called once the line is parsed.
    std::function<std::vector<NamedChange>()> changes;
    // The present settings.
    std::function<Document(DaemonLink &, hwtally_numbers cpus)> show;
    bool is_frequency = false;
};

// The line has the command's own options. Gives the exit status.
int run_tuning(CommandLine &line, const Arguments &arguments, const Tunable &tunable);

Document lease_document(const hwtally_lease *lease);
// Throws if no feature's state could be read.
void require_a_state(const hwtally_features &features);

}  // namespace hwtally::cli
