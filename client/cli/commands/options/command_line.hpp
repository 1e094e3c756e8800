// One subcommand's options. CLI11 does the work; it is slow to compile, so only one file includes it.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "client/cli/commands/commands.hpp"

namespace CLI {
class App;
}

namespace hwtally::cli {

// Thrown by parse() once it has answered --help.
struct HelpShown {};

// The answer to --help-table is what --help says, with tabs between the cells; packaging/manual makes the man
// pages and completions from it. This gives a row for each line of a text.
std::string help_rows(std::string_view kind, std::string_view text);

// For options that contradict each other.
void refuse_if(bool wrong, const char *cause, const char *remedy);

class CommandLine {
  public:
    CommandLine(const std::string &command, const std::string &description, const std::string &examples);
    ~CommandLine();

    // names is like "-g,--group", and placeholder like "GROUP".
    void flag(const std::string &names, bool &value, const std::string &help);
    // Counts how often it is given, as in -ddd.
    void flag(const std::string &names, std::size_t &count, const std::string &help);
    void option(const std::string &names, const std::string &placeholder, std::optional<std::string> &value,
                const std::string &help);
    void repeatable(const std::string &names, const std::string &placeholder,
                    std::vector<std::string> &values, const std::string &help);
    void positional(const std::string &placeholder, std::optional<std::string> &value,
                    const std::string &help);
    void positionals(const std::string &placeholder, std::vector<std::string> &values,
                     const std::string &help);
    // The first word that is no option, or all after "--", starts a program and its untouched arguments.
    void program(std::vector<std::string> &words);
    // Lists a word such as the "show" of "calibrate show" in the manual. The command itself hands on to it.
    void action(std::string_view word) { actions_.emplace_back(word); }

    void parse(const Arguments &arguments);
    // How many of the first words are options and their values.
    std::size_t count_own_arguments(const Arguments &arguments) const;

  private:
    std::unique_ptr<CLI::App> parser_;
    std::vector<std::string> *program_ = nullptr;
    std::vector<std::string> actions_;
};

}  // namespace hwtally::cli
