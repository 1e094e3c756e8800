#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "client/cli/commands/commands.hpp"
#include "client/cli/commands/liblikwid/serve.hpp"
#include "client/cli/commands/likwid/tools.hpp"
#include "client/cli/commands/options/command_line.hpp"
#include "client/cli/measure/daemon/group_choice.hpp"
#include "client/cli/render/terminal/messages.hpp"
#include "common/error.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"

namespace hwtally::cli {
namespace {

// Keeps our own files off closed standard streams. A wrapped program still finds them closed.
void reserve_standard_descriptors() {
    for (int number = STDIN_FILENO; number <= STDERR_FILENO; ++number) {
        if (fcntl(number, F_GETFD) < 0 && open("/dev/null", O_RDONLY | O_CLOEXEC) < 0) return;
    }
}

std::string overview() {
    std::string text =
        "hwtally tells what a program does to a Linux node.\n\nUsage: hwtally COMMAND [OPTIONS]\n\n";
    for (const auto &command : all_commands())
        text += formatted("  {:<10}{}\n", command.name, command.summary);
    return text + "\n'hwtally COMMAND --help' gives options and examples.\n";
}

// As CommandLine gives one of each command.
std::string command_table() {
    std::string table;
    for (const auto &command : all_commands())
        table += formatted("action\t{}\t{}\n", command.name, command.summary);
    return table;
}

const Command &find_command(std::string_view name) {
    std::vector<std::string> names;
    for (const auto &command : all_commands()) {
        if (command.name == name) return command;
        names.emplace_back(command.name);
    }
    for (const auto &[of_perf, ours] :
         {std::pair{"record", "'hwtally profile ./app' samples a program, and reports"},
          {"list", "'hwtally events' lists the events, and 'hwtally groups' the groups"}}) {
        if (name == of_perf) throw Error(Fault::usage, "unknown command " + in_quotes(name), ours);
    }
    const auto nearest = nearest_names(name, names);
    throw Error(
        Fault::usage, "unknown command " + in_quotes(name),
        nearest.empty() ? "use one of " + joined(names, ", ") : "did you mean " + nearest.front() + "?");
}

Error own_fault(const std::exception &error) {
    return {Fault::system, error.what(), "this is a fault in hwtally; please report it"};
}

int run(Arguments arguments) {
    if (arguments.empty()) {
        std::fputs(overview().c_str(), stderr);
        return 2;
    }
    if (arguments.size() == 2 && arguments[0] == "help") arguments = {arguments[1], "--help"};
    const std::string &name = arguments.front();
    if (name == "-h" || name == "--help" || name == "help") return std::fputs(overview().c_str(), stdout) < 0;
    if (name == "--version") return std::puts("hwtally " HWTALLY_VERSION) < 0;
    if (name == "--help-table") return std::fputs(command_table().c_str(), stdout) < 0;

    bool wraps_program = false;
    try {
        // For the Python package, which so finds a group where the commands do.
        if (name == "--find-group" && arguments.size() == 2)
            return std::puts(find_group_file(arguments[1]).value_or("").c_str()) < 0;
        if (name == "--serve-liblikwid") return liblikwid::serve();
        const Command &command = find_command(name);
        wraps_program = command.wraps_program;
        return command.run({arguments.begin() + 1, arguments.end()});
    } catch (const HelpShown &) {
        return 0;
    } catch (const Error &error) {
        print_error(error);
        return wraps_program ? 125 : error.fault() == Fault::usage ? 2 : 1;
    } catch (const std::exception &error) {
        print_error(own_fault(error));
        return wraps_program ? 125 : 1;
    }
}

// LIKWID's tools fail with 1, whatever the cause.
int run_likwid_tool(const Command &tool, const Arguments &arguments) {
    try {
        return tool.run(arguments);
    } catch (const HelpShown &) {
        return 0;
    } catch (const Error &error) {
        print_error(error);
    } catch (const std::exception &error) {
        print_error(own_fault(error));
    }
    return 1;
}

}  // namespace
}  // namespace hwtally::cli

int main(int argc, char **argv) {
    hwtally::cli::reserve_standard_descriptors();
    const hwtally::cli::Arguments arguments(argv + std::min(argc, 1), argv + argc);
    const auto *const tool = hwtally::cli::likwid::find_tool(argc > 0 ? argv[0] : "");
    return tool != nullptr ? hwtally::cli::run_likwid_tool(*tool, arguments) : hwtally::cli::run(arguments);
}
