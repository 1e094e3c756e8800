#include "client/cli/commands/likwid/layout.hpp"

#include <algorithm>

#include "client/cli/render/output/output.hpp"
#include "client/cli/render/writers/csv.hpp"
#include "common/os/cpu_info.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"
#include "common/text/width.hpp"

namespace hwtally::cli::likwid {

CpuFacts CpuFacts::of_this_machine(const Topology &topology) {
    const hwtally_machine &machine = topology.machine();
    return {machine.cpu_name == nullptr ? std::string(no_value) : machine.cpu_name,
            cpu_id_of(first_cpu_info()), machine.clock_mhz};
}

std::string CpuFacts::id_number(std::size_t part) const {
    const auto parts = split(id, '-');
    const auto number =
        parts.size() == 4 ? parse_unsigned(parts.at(part), part == 1 ? 10 : 16) : std::nullopt;
    return number ? std::to_string(*number) : std::string(no_value);
}

std::string CpuFacts::clock_ghz() const {
    return clock_mhz > 0 ? formatted("{:.2f}", clock_mhz / 1000) : std::string(no_value);
}

Table CpuFacts::rows() const {
    return {
        {"CPU name:", name}, {"CPU type:", std::string(type().title)}, {"CPU clock:", clock_ghz() + " GHz"}};
}

std::string CpuFacts::banner() const {
    std::string text = rule();
    for (const Cells &row : rows()) text += labelled(row[0], row[1], 2);
    return text + rule();
}

std::string rule(char letter) {
    return std::string(80, letter) + "\n";
}

std::string labelled(std::string_view label, std::string_view value, std::size_t tab_stop) {
    const std::size_t tabs = tab_stop - std::min(label.size() / 8, tab_stop - 1);
    return formatted("{}{}{}\n", label, std::string(tabs, '\t'), printable(value));
}

std::string listed(const std::vector<int> &numbers, std::string_view separator) {
    std::vector<std::string> texts(numbers.size());
    std::ranges::transform(numbers, texts.begin(), [](int number) { return std::to_string(number); });
    return joined(texts, separator);
}

std::string boxed(const Table &table) {
    const std::vector<std::size_t> widths = column_widths(table);
    std::string edge = "+";
    for (const std::size_t width : widths) edge += std::string(width + 2, '-') + "+";
    edge += "\n";
    std::string text = edge;
    for (const Cells &row : table) {
        for (std::size_t i = 0; i < row.size(); ++i) {
            const std::string cell = printable(row[i]);
            const std::size_t room = widths[i] - display_width(cell);
            text += "| " + std::string(room - room / 2, ' ') + cell + std::string(room / 2 + 1, ' ');
        }
        text += &row == &table.front() || &row == &table.back() ? "|\n" + edge : "|\n";
    }
    return text;
}

std::string padded_csv(const Table &table) {
    std::size_t width = 0;
    for (const Cells &row : table) width = std::max(width, row.size());
    std::string text;
    for (const Cells &row : table) {
        for (std::size_t i = 0; i < width; ++i) {
            if (i < row.size()) text += row[i] == no_value ? row[i] : csv_cell(row[i]);
            text += i + 1 < width ? ',' : '\n';
        }
    }
    return text;
}

std::vector<const hwtally_domain *> known_domains(const Topology &topology) {
    auto domains = topology.domains();
    std::erase_if(domains, [](const auto *domain) { return domain->name[0] == 'K'; });
    return domains;
}

int print_text(std::string_view text) {
    Output output({}, STDOUT_FILENO);
    output.write(text);
    output.flush();
    return 0;
}

}  // namespace hwtally::cli::likwid
