// A topology as boxes on a grid, in the terminal and as SVG.
#include <algorithm>
#include <array>
#include <map>
#include <span>

#include "client/cli/commands/topology/views.hpp"
#include "client/cli/render/writers/document.hpp"
#include "common/text/format.hpp"
#include "common/text/sizes.hpp"
#include "common/text/text.hpp"

namespace hwtally::cli {
namespace {

struct Box {
    enum class Part { core, forbidden_core, cache, memory };
    Part part;
    std::string label;
    std::size_t column;
    std::size_t span;
};

// Cores side by side, a column each, and below them a row for each level of cache and one for memory.
using Band = std::vector<std::vector<Box>>;

struct SocketLayout {
    std::string title;
    std::vector<Band> bands;
};

struct TopologyLayout {
    std::size_t label_width = 0;  // the longest label fits a single column
    std::vector<SocketLayout> sockets;
    std::vector<std::string> notes;
};

// What lies in one row under a core. Neighbours with the same owner share a box.
struct Cell {
    const void *owner = nullptr;
    Box::Part part = Box::Part::core;
    std::string label;
};

constexpr int core_row = 0;
constexpr int memory_row = 100;

struct Column {
    const hwtally_cpu *first_cpu = nullptr;
    std::map<int, Cell> rows;  // caches are in the row of their level
};

std::vector<Column> columns_of(const Topology &topology) {
    std::vector<Column> columns(topology.machine().cores);
    for (const auto *cpu : topology.cpus()) {
        Column &column = columns[cpu->core];
        Cell &cell = column.rows[core_row];
        if (cpu->thread == 0) {
            column.first_cpu = cpu;
            cell = {cpu, Box::Part::forbidden_core, ""};
        }
        if (cpu->allowed) cell.part = Box::Part::core;
        cell.label += formatted("{}{}{}", cpu->thread == 0 ? "" : " ", cpu->number, cpu->allowed ? "" : "*");
    }
    const auto cover = [&](hwtally_cpu_list cpus, int row, const Cell &cell) {
        for (const int cpu : numbers(cpus)) columns[topology.cpu(cpu).core].rows[row] = cell;
    };
    for (const auto *cache : topology.caches()) {
        if (cache->type == HWTALLY_CACHE_INSTRUCTION) continue;
        const std::string label =
            formatted("L{}{}{}", cache->level, cache->type == HWTALLY_CACHE_DATA ? "d" : "",
                      cache->size_bytes > 0 ? " " + binary_size(cache->size_bytes) : "");
        for (const auto &group : std::span(cache->groups, cache->group_count)) {
            cover(group, cache->level, {&group, Box::Part::cache, label});
        }
    }
    std::size_t index = 0;
    for (const auto *numa_node : topology.numa_nodes()) {
        const std::string size =
            numa_node->memory_bytes > 0 ? " " + binary_size(numa_node->memory_bytes) : "";
        cover(numa_node->cpus, memory_row, {numa_node, Box::Part::memory, formatted("M{}{}", index++, size)});
    }
    return columns;
}

Band band_of(std::span<const Column> columns) {
    std::map<int, std::vector<Box>> rows;
    std::map<int, const void *> last_owners;
    for (std::size_t i = 0; i < columns.size(); ++i) {
        for (const auto &[row, cell] : columns[i].rows) {
            auto &boxes = rows[row];
            if (last_owners[row] != cell.owner) boxes.push_back({cell.part, cell.label, i, 0});
            boxes.back().span = i + 1 - boxes.back().column;
            last_owners[row] = cell.owner;
        }
    }
    Band band;
    for (auto &[row, boxes] : rows) band.push_back(std::move(boxes));
    return band;
}

// How many columns go into the next band: it ends where the fewest boxes are cut, unless that wastes half.
std::size_t band_length(std::span<const Column> columns, std::size_t most) {
    if (columns.size() <= most) return columns.size();
    const auto boxes_cut = [&](std::size_t length) {
        const auto &next = columns[length].rows;
        return std::count_if(next.begin(), next.end(), [&](const auto &entry) {
            const auto before = columns[length - 1].rows.find(entry.first);
            return before != columns[length - 1].rows.end() && before->second.owner == entry.second.owner;
        });
    };
    std::size_t best = most;
    for (std::size_t length = most; 2 * length > most; --length) {
        if (boxes_cut(length) < boxes_cut(best)) best = length;
    }
    return best;
}

std::vector<std::string> notes_of(const Topology &topology) {
    std::vector<std::string> notes;
    const hwtally_machine &machine = topology.machine();
    if (machine.not_allowed.count > 0)
        notes.push_back("* not allowed: " + range_list(numbers(machine.not_allowed)));
    if (machine.offline.count > 0) notes.push_back("Offline: " + range_list(numbers(machine.offline)));
    std::size_t index = 0;
    for (const auto *numa_node : topology.numa_nodes()) {
        if (numa_node->cpus.count == 0) {
            notes.push_back(
                formatted("M{}: node {}, {}, no CPUs", index, numa_node->number,
                          numa_node->memory_bytes > 0 ? binary_size(numa_node->memory_bytes) : "n/a"));
        }
        ++index;
    }
    return notes;
}

// A column takes its label and padding; a socket that is wider than width is folded into several bands.
TopologyLayout lay_out(const Topology &topology, std::size_t width, std::size_t padding) {
    const std::vector<Column> columns = columns_of(topology);
    TopologyLayout layout{.notes = notes_of(topology)};
    for (const auto &column : columns) {
        for (const auto &[row, cell] : column.rows)
            layout.label_width = std::max(layout.label_width, cell.label.size());
    }
    const std::size_t most = std::max<std::size_t>(width / (layout.label_width + padding), 1);
    for (auto first = columns.begin(); first != columns.end();) {
        const int socket = first->first_cpu->socket;
        const auto end = std::find_if(
            first, columns.end(), [&](const Column &column) { return column.first_cpu->socket != socket; });
        SocketLayout &drawn = layout.sockets.emplace_back(SocketLayout{formatted("Socket {}", socket)});
        while (first != end) {
            const std::size_t length = band_length({first, end}, most);
            drawn.bands.push_back(band_of({first, length}));
            first += static_cast<std::ptrdiff_t>(length);
        }
    }
    return layout;
}

// Boxes share their borders, as the cells of a table do.
std::string band_text(const Band &band, std::size_t pitch) {
    const std::size_t width = band.front().size() * pitch + 1;
    std::vector<std::string> lines(2 * band.size() + 1, std::string(width, ' '));
    for (std::size_t row = 0; row < band.size(); ++row) {
        for (const auto &box : band[row]) {
            const std::size_t left = box.column * pitch;
            const std::size_t inner = box.span * pitch - 1;
            lines[2 * row + 1].replace(left, inner + 2, formatted("|{:^{}}|", box.label, inner));
            for (std::string *border : {&lines[2 * row], &lines[2 * row + 2]}) {
                const auto start = border->begin() + static_cast<std::ptrdiff_t>(left);
                std::replace(start, start + static_cast<std::ptrdiff_t>(inner + 1), ' ', '-');
                (*border)[left] = (*border)[left + inner + 1] = '+';
            }
        }
    }
    std::string text;
    for (const auto &line : lines) text += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
    return text;
}

constexpr std::size_t letter_width = 8;
constexpr std::size_t row_pitch = 30;
constexpr std::size_t gap = 4;
constexpr std::size_t drawing_margin = 12;

std::string svg_text(std::size_t x, std::size_t y, std::string_view anchor, std::string_view text) {
    return formatted("<text x=\"{}\" y=\"{}\" text-anchor=\"{}\">{}</text>\n", x, y, anchor,
                     markup_escaped(text));
}

std::string svg_rectangle(std::size_t x, std::size_t y, std::size_t width, std::size_t height,
                          std::string_view fill) {
    return formatted(
        "<rect x=\"{}\" y=\"{}\" width=\"{}\" height=\"{}\" rx=\"3\" fill=\"{}\" stroke=\"#667\"/>\n", x, y,
        width, height, fill);
}

std::string svg_box(const Box &box, std::size_t pitch, std::size_t top) {
    constexpr std::array fills{"#bfe3c0", "#d8d8d8", "#ffffff", "#cfe0f7"};
    const std::size_t left = 2 * drawing_margin + box.column * pitch;
    const std::size_t width = box.span * pitch - gap;
    return svg_rectangle(left, top, width, row_pitch - gap, fills[static_cast<std::size_t>(box.part)]) +
           svg_text(left + width / 2, top + 18, "middle", box.label);
}

}  // namespace

std::string terminal_drawing(const Topology &topology, std::size_t columns) {
    constexpr std::size_t padding = 3;
    const TopologyLayout layout = lay_out(topology, columns - 1, padding);
    std::string text;
    for (const auto &socket : layout.sockets) {
        text += "\n" + socket.title;
        for (const auto &band : socket.bands) text += "\n" + band_text(band, layout.label_width + padding);
    }
    for (const auto &note : layout.notes) text += (&note == &layout.notes.front() ? "\n" : "") + note + "\n";
    return text;
}

std::string svg_drawing(const Topology &topology) {
    constexpr std::size_t padding = 2;
    const TopologyLayout layout = lay_out(topology, 224, padding);
    const std::size_t pitch = (layout.label_width + padding) * letter_width;
    const std::string name =
        topology.machine().cpu_name != nullptr ? topology.machine().cpu_name : "Unknown CPU";

    std::size_t inner = name.size() * letter_width;
    for (const auto &note : layout.notes) inner = std::max(inner, note.size() * letter_width);
    for (const auto &socket : layout.sockets) {
        for (const auto &band : socket.bands) inner = std::max(inner, band.front().size() * pitch - gap);
    }

    std::string body = svg_text(drawing_margin, 22, "start", name);
    std::size_t y = row_pitch + gap;
    for (const auto &socket : layout.sockets) {
        const std::size_t top = y;
        std::string content = svg_text(2 * drawing_margin, y + 20, "start", socket.title);
        y += row_pitch;
        for (const auto &band : socket.bands) {
            for (const auto &row : band) {
                for (const auto &box : row) content += svg_box(box, pitch, y);
                y += row_pitch;
            }
            y += drawing_margin;
        }
        body += svg_rectangle(drawing_margin, top, inner + 2 * drawing_margin, y - top, "#f1f1ec") + content;
        y += drawing_margin;
    }
    for (const auto &note : layout.notes) {
        body += svg_text(drawing_margin, y + 10, "start", note);
        y += 20;
    }
    return formatted(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{0}\" height=\"{1}\" viewBox=\"0 0 {0} {1}\" "
        "font-family=\"monospace\" font-size=\"13\">\n<rect width=\"{0}\" height=\"{1}\" "
        "fill=\"#fff\"/>\n{2}</svg>\n",
        inner + 4 * drawing_margin, y, body);
}

}  // namespace hwtally::cli
