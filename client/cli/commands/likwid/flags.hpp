// A command line as LIKWID's tools read it: a long name takes one dash or two, and the first word that is no
// option starts the program. CLI11 can do neither.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "client/cli/commands/options/command_line.hpp"
#include "client/cli/commands/options/output_options.hpp"
#include "common/error.hpp"

namespace hwtally::cli::likwid {

class Flags {
  public:
    // -h, -v and -V are there from the start. native is the hwtally command that does the work.
    Flags(std::string tool, std::string_view native, std::string_view description, std::string examples);
    Flags(const Flags &) = delete;

    // names is like "-n,-np" or "-g,--group", and placeholder like "GROUP".
    void flag(const std::string &names, bool &value, const std::string &help);
    void option(const std::string &names, const std::string &placeholder, std::optional<std::string> &value,
                const std::string &help);
    void repeatable(const std::string &names, const std::string &placeholder,
                    std::vector<std::string> &values, const std::string &help);
    // Accepted, as what it asks for needs no doing here. An empty placeholder: it takes no value.
    void needless(const std::string &names, const std::string &placeholder, const std::string &why);
    // An error that names the flag.
    void refused(const std::string &names, const std::string &why, const std::string &remedy);
    void program(std::vector<std::string> &words) { program_ = &words; }

    // Throws HelpShown once it has answered -h or -v.
    void parse(const Arguments &arguments) const;
    // The same, for a tool that has nothing to do without arguments, and then shows its help.
    void parse_or_help(const Arguments &arguments) const {
        parse(arguments.empty() ? Arguments{"-h"} : arguments);
    }
    std::string help() const;

  private:
    struct Entry {
        std::string names;
        std::string placeholder;
        std::string help;
        // Gets the flag as it was typed, and its value.
        std::function<void(const std::string &, const std::string &)> take;
    };
    std::string help_table() const;
    const Entry *find(std::string_view name) const;
    // Both return whether the next word was used as the value.
    bool take_word(const std::string &word, const std::string *next) const;
    bool take(const Entry &entry, const std::string &typed, const std::optional<std::string> &attached,
              const std::string *next) const;
    Error misuse(const std::string &cause) const;

    std::string tool_, description_, examples_;
    std::vector<Entry> entries_;
    std::vector<std::string> *program_ = nullptr;
};

// Where LIKWID's tools write, and in which form: their options -O and -o.
struct ReportChoice {
    bool csv = false;
    std::optional<std::string> file;

    void add_to(Flags &flags);
    // A file is CSV unless its suffix says otherwise. Warns of one for which LIKWID would run a filter.
    Format format() const;
    OutputOptions destination() const { return {.file = file}; }
};

}  // namespace hwtally::cli::likwid
