#include "client/cli/commands/likwid/flags.hpp"

#include <cstdio>

#include "client/cli/measure/process/child.hpp"
#include "client/cli/render/model/table.hpp"
#include "client/cli/render/terminal/messages.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"

namespace hwtally::cli::likwid {
namespace {

// Scripts test the version to learn which flags and layouts to expect.
constexpr std::string_view imitated_version = "5.5.1";

std::string_view undashed(std::string_view name) {
    return name.substr(name.starts_with("--") ? 2 : 1);
}

// Up to LIKWID 5.2, a command could be one quoted word, as in "./app input".
Arguments with_command_split(Arguments program) {
    if (program.empty()) return program;
    const auto parts = words(program.front());
    if (parts.size() < 2 || find_program(program.front()) || !find_program(std::string(parts.front())))
        return program;
    Arguments result(parts.begin(), parts.end());
    result.insert(result.end(), program.begin() + 1, program.end());
    return result;
}

[[noreturn]] void answer_and_end(const std::string &text) {
    std::fputs(text.c_str(), stdout);
    throw HelpShown();
}

}  // namespace

void ReportChoice::add_to(Flags &flags) {
    flags.flag("-O", csv, "Report as CSV");
    flags.option("-o,--output", "FILE", file,
                 "Report to FILE: .txt, .json, .xml, .html, or else CSV; %h host, %j job, %r rank, %p pid");
}

Format ReportChoice::format() const {
    if (!file) return csv ? Format::csv : Format::text;
    if (const Format by_suffix = destination().format(); by_suffix != Format::text) return by_suffix;
    const std::string name = lowercase(file->substr(file->rfind('/') + 1));
    if (name.ends_with(".txt")) return csv ? Format::csv : Format::text;
    if (contains(name, "."))
        print_warning("LIKWID's filters are not run, so " + in_quotes(*file) + " is CSV");
    return Format::csv;
}

Flags::Flags(std::string tool, std::string_view native, std::string_view description, std::string examples)
    : tool_(std::move(tool)),
      description_(formatted("{}\nThis is 'hwtally {}' under LIKWID's name.", description, native)),
      examples_(std::move(examples)) {
    entries_.push_back(
        {"-h,--help", "", "Show this text", [this](auto &, auto &) { answer_and_end(help()); }});
    entries_.push_back({"-v,--version", "", "Show the version", [this](auto &, auto &) {
                            answer_and_end(formatted("{} -- Version {} (as provided by hwtally {})\n", tool_,
                                                     imitated_version, HWTALLY_VERSION));
                        }});
    needless("-V,--verbose", "LEVEL", "there is no debugging output; see 'hwtally doctor'");
}

void Flags::flag(const std::string &names, bool &value, const std::string &help) {
    entries_.push_back({names, "", help, [&value](auto &, auto &) { value = true; }});
}

void Flags::option(const std::string &names, const std::string &placeholder,
                   std::optional<std::string> &value, const std::string &help) {
    entries_.push_back({names, placeholder, help, [&value](auto &, auto &given) { value = given; }});
}

void Flags::repeatable(const std::string &names, const std::string &placeholder,
                       std::vector<std::string> &values, const std::string &help) {
    entries_.push_back(
        {names, placeholder, help, [&values](auto &, auto &given) { values.push_back(given); }});
}

void Flags::needless(const std::string &names, const std::string &placeholder, const std::string &why) {
    entries_.push_back({names, placeholder, "No effect: " + why, [](auto &, auto &) {}});
}

void Flags::refused(const std::string &names, const std::string &why, const std::string &remedy) {
    entries_.push_back({names, "", "Refused: " + why, [this, why, remedy](auto &typed, auto &) {
                            throw Error(Fault::unsupported,
                                        formatted("{} {} is not supported: {}", tool_, typed, why), remedy);
                        }});
}

std::string Flags::help() const {
    Table table;
    for (const Entry &entry : entries_) table.push_back({entry.names + " " + entry.placeholder, entry.help});
    return formatted(
        "{}\n\nUsage: {} [OPTIONS]{}\n\nOptions:\n{}\n"
        "Examples:\n{}\n",
        description_, tool_, program_ != nullptr ? " [PROGRAM...]" : "", aligned(table, "l", "  "),
        examples_);
}

std::string Flags::help_table() const {
    std::string table = help_rows("description", description_) + help_rows("example", examples_);
    for (const Entry &entry : entries_)
        table += formatted("option\t{}\t{}\t{}\n", entry.names, entry.placeholder, entry.help);
    return table +
           (program_ != nullptr ? "positional\tPROGRAM\tThe program to run, and its arguments\n" : "");
}

const Flags::Entry *Flags::find(std::string_view name) const {
    for (const Entry &entry : entries_) {
        for (const auto known : split(entry.names, ',')) {
            if (undashed(known) == name) return &entry;
        }
    }
    return nullptr;
}

Error Flags::misuse(const std::string &cause) const {
    return {Fault::usage, cause, "see '" + tool_ + " -h'"};
}

bool Flags::take(const Entry &entry, const std::string &typed, const std::optional<std::string> &attached,
                 const std::string *next) const {
    const bool needs_value = !entry.placeholder.empty();
    if (needs_value && !attached && next == nullptr)
        throw misuse(formatted("{} needs a value: {}", typed, entry.placeholder));
    entry.take(typed, needs_value && !attached ? *next : attached.value_or(""));
    if (attached && !needs_value) throw misuse(typed + " takes no value");
    return needs_value && !attached;
}

bool Flags::take_word(const std::string &word, const std::string *next) const {
    const std::size_t equals = word.find('=');
    const std::string name = word.substr(0, equals);
    if (const Entry *entry = find(undashed(name))) {
        return take(*entry, name,
                    equals == std::string::npos ? std::nullopt : std::optional(word.substr(equals + 1)),
                    next);
    }
    // Letters may stand together, and the last may have its value attached, as in -qc0-3.
    for (std::size_t i = 1; i < word.size(); ++i) {
        const Entry *entry = find(word.substr(i, 1));
        if (entry == nullptr) throw misuse(formatted("{} has no option {}", tool_, in_quotes(word)));
        const bool has_value = !entry->placeholder.empty() && i + 1 < word.size();
        const bool took_next =
            take(*entry, {'-', word[i]}, has_value ? std::optional(word.substr(i + 1)) : std::nullopt, next);
        if (has_value || took_next) return took_next;
    }
    return false;
}

void Flags::parse(const Arguments &arguments) const {
    if (arguments == Arguments{"--help-table"}) answer_and_end(help_table());
    auto word = arguments.begin();
    for (; word != arguments.end() && word->size() > 1 && word->front() == '-'; ++word) {
        if (*word == "--") {
            ++word;
            break;
        }
        if (take_word(*word, word + 1 == arguments.end() ? nullptr : &word[1])) ++word;
    }
    if (program_ != nullptr) *program_ = with_command_split({word, arguments.end()});
    if (program_ == nullptr && word != arguments.end())
        throw misuse(formatted("{} takes no argument {}", tool_, in_quotes(*word)));
}

}  // namespace hwtally::cli::likwid
