#include <cstdio>

#include "client/cli/commands.hpp"
#include "client/cli/messages.hpp"
#include "client/cli/pin/cpus.hpp"

namespace hwtally::cli {

int run_pin(const Arguments &arguments) {
    std::optional<std::string> expression;
    bool print = false;
    TopologyOptions machine;
    CommandLine line("pin", "Prints the CPUs of an expression.", "  hwtally pin -c S0:0-3 -p");
    line.option("-c,--cpus", "EXPR", expression, "The CPUs");
    line.flag("-p,--print", print, "Print the CPUs");
    machine.add_to(line);
    line.parse(arguments);
    try {
        return std::puts(comma_list(resolve_cpus(expression.value_or("N"), machine)).c_str()) < 0;
    } catch (const Error &error) {
        print_error(error);
        return error.fault() == Fault::usage ? 2 : 1;
    }
}

}  // namespace hwtally::cli
