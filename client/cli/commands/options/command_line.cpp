#include "client/cli/commands/options/command_line.hpp"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <cstdio>

#include "common/error.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"

namespace hwtally::cli {
namespace {

constexpr std::string_view examples_heading = "Examples:\n";

std::string one_line(std::string text) {
    std::ranges::replace(text, '\n', ' ');
    return text;
}

CLI::callback_t store_in(std::optional<std::string> &value) {
    return [&value](const CLI::results_t &given) {
        value = given.back();
        return true;
    };
}

std::string table_of_parser(const CLI::App &parser, const std::vector<std::string> &actions) {
    std::string table = help_rows("description", parser.get_description()) +
                        help_rows("example", parser.get_footer().substr(examples_heading.size()));
    for (const auto &action : actions) table += help_rows("action", action);
    for (const CLI::Option *option : parser.get_options()) {
        if (option->get_group().empty()) continue;
        const std::string help = one_line(option->get_description());
        std::vector<std::string> names;
        for (const auto &name : option->get_snames()) names.push_back("-" + name);
        for (const auto &name : option->get_lnames()) names.push_back("--" + name);
        const std::string value = option->get_items_expected_max() > 0 ? option->get_type_name() : "";
        table += names.empty() ? formatted("positional\t{}\t{}\n", option->get_name(true), help)
                               : formatted("option\t{}\t{}\t{}\n", joined(names, ","), value, help);
    }
    return table;
}

}  // namespace

std::string help_rows(std::string_view kind, std::string_view text) {
    std::string rows;
    for (const auto line : split(text, '\n')) rows += formatted("{}\t{}\n", kind, line);
    return rows;
}

void refuse_if(bool wrong, const char *cause, const char *remedy) {
    if (wrong) throw Error(Fault::usage, cause, remedy);
}

CommandLine::CommandLine(const std::string &command, const std::string &description,
                         const std::string &examples)
    : parser_(std::make_unique<CLI::App>(description, "hwtally " + command)) {
    parser_->footer(std::string(examples_heading) + examples);
}

CommandLine::~CommandLine() = default;

void CommandLine::flag(const std::string &names, bool &value, const std::string &help) {
    parser_->add_flag_callback(
        names, [&value] { value = true; }, help);
}

void CommandLine::flag(const std::string &names, std::size_t &count, const std::string &help) {
    parser_->add_flag_function(
        names, [&count](std::int64_t given) { count = std::max<std::int64_t>(given, 0); }, help);
}

void CommandLine::option(const std::string &names, const std::string &placeholder,
                         std::optional<std::string> &value, const std::string &help) {
    const CLI::callback_t store = [&value, names](const CLI::results_t &given) {
        if (given.size() == 1) return store_in(value)(given);
        throw Error(
            Fault::usage, formatted("{} is given {} times", names.substr(names.rfind(',') + 1), given.size()),
            names.ends_with("--output") ? "write one file; 'hwtally report' makes the other formats from JSON"
                                        : "give it once");
    };
    parser_->add_option(names, store, help)->type_name(placeholder)->take_all();
}

void CommandLine::repeatable(const std::string &names, const std::string &placeholder,
                             std::vector<std::string> &values, const std::string &help) {
    const CLI::callback_t store = [&values](const CLI::results_t &given) {
        values = given;
        return true;
    };
    parser_->add_option(names, store, help)->type_name(placeholder)->take_all();
}

void CommandLine::positional(const std::string &placeholder, std::optional<std::string> &value,
                             const std::string &help) {
    parser_->add_option(placeholder, store_in(value), help);
}

void CommandLine::positionals(const std::string &placeholder, std::vector<std::string> &values,
                              const std::string &help) {
    const CLI::callback_t store = [&values](const CLI::results_t &given) {
        values = given;
        return true;
    };
    parser_->add_option(placeholder, store, help)->expected(0, -1)->allow_extra_args();
}

void CommandLine::program(std::vector<std::string> &words) {
    program_ = &words;
    parser_->add_option("PROGRAM", CLI::callback_t(), "The program to run, and its arguments");
}

// CLI11 would interpret the program's arguments ("[a,b]", "--", "++"), so it never sees them.
std::size_t CommandLine::count_own_arguments(const Arguments &arguments) const {
    const auto takes_value = [this](const std::string &name) {
        const CLI::Option *option = parser_->get_option_no_throw(name);
        return option != nullptr && option->get_items_expected_max() > 0;
    };
    std::size_t count = 0;
    while (count < arguments.size()) {
        const std::string &word = arguments[count];
        if (word.size() < 2 || word[0] != '-' || word == "--") break;
        bool value_follows = word[1] == '-' && takes_value(word);
        for (std::size_t i = 1; word[1] != '-' && i < word.size(); ++i) {
            if (!takes_value({'-', word[i]})) continue;
            value_follows = i + 1 == word.size();
            break;
        }
        count += value_follows ? 2 : 1;
    }
    return std::min(count, arguments.size());
}

void CommandLine::parse(const Arguments &arguments) {
    if (arguments.size() == 1 && arguments.front() == "--help-table") {
        std::fputs(table_of_parser(*parser_, actions_).c_str(), stdout);
        throw HelpShown();
    }
    auto own_end = arguments.end();
    if (program_ != nullptr) {
        own_end = arguments.begin() + static_cast<std::ptrdiff_t>(count_own_arguments(arguments));
        program_->assign(own_end + (own_end != arguments.end() && *own_end == "--" ? 1 : 0), arguments.end());
    }
    try {
        parser_->parse(Arguments(std::make_reverse_iterator(own_end), arguments.rend()));
    } catch (const CLI::CallForHelp &) {
        std::fputs(parser_->help().c_str(), stdout);
        throw HelpShown();
    } catch (const CLI::ParseError &error) {
        throw Error(Fault::usage, error.what(), "see '" + parser_->get_name() + " --help'");
    }
}

}  // namespace hwtally::cli
