#include "client/cli/measure/profile/code_map.hpp"

#include <algorithm>

#include "client/cli/measure/symbols/categories.hpp"
#include "client/cli/measure/symbols/function_names.hpp"
#include "client/cli/measure/symbols/perf_map.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"

namespace hwtally::cli {
namespace {

bool is_anonymous(std::string_view path) {
    return path != "[vdso]" &&
           (!path.starts_with('/') || path.starts_with("//") || path.starts_with("/memfd:") ||
            path.starts_with("/dev/zero") || path.starts_with("/anon_hugepage"));
}

std::string_view file_name_of(std::string_view path) {
    return path.substr(path.rfind('/') + 1);
}

std::uint64_t samples_in(const Code &code) {
    std::uint64_t samples = 0;
    for (const auto &[offset, place] : code.places) samples += place.samples;
    return samples;
}

}  // namespace

void AddressSpace::map(std::uint64_t start, std::uint64_t size, Location location) {
    const std::uint64_t end = start + size;
    if (end <= start) return;
    if (const Location beyond = find(end); beyond.code != nullptr) {
        const Mapping rest{std::prev(mappings_.upper_bound(end))->second.end, beyond};
        mappings_[end] = rest;
    }
    const auto next = mappings_.erase(mappings_.lower_bound(start), mappings_.lower_bound(end));
    if (next != mappings_.begin()) std::prev(next)->second.end = std::min(std::prev(next)->second.end, start);
    mappings_[start] = {end, location};
}

AddressSpace::Location AddressSpace::find(std::uint64_t address) const {
    const auto after = mappings_.upper_bound(address);
    if (after == mappings_.begin()) return {};
    const auto &[start, mapping] = *std::prev(after);
    return address < mapping.end
               ? Location{mapping.location.code, mapping.location.offset + (address - start)}
               : Location();
}

void CodeMap::add_mapping(const Record &mapping, pid_t own_pid, AddressSpace &space) {
    const std::uint64_t start = mapping.registers.address;
    if (is_anonymous(mapping.bytes)) {
        if (space.compiled == nullptr) space.compiled = &code_.emplace_back(Code{nullptr, own_pid});
        return space.map(start, mapping.amount, {space.compiled, start});
    }
    auto file = ObjectFile::of({mapping.bytes, mapping.device, mapping.inode, mapping.generation}, own_pid);
    Code *&code = of_files_[file.get()];
    if (code == nullptr) code = &code_.emplace_back(Code{std::move(file)});
    space.map(start, mapping.amount, {code, mapping.file_offset});
}

Code::Place &CodeMap::place_at(AddressSpace::Location location) {
    Code &code = location.code != nullptr ? *location.code : code_.front();
    const auto [place, is_new] = code.places.try_emplace(location.offset);
    if (!is_new) return place->second;
    const SymbolTable::Symbol *symbol = code.file ? code.file->function_at(location.offset) : nullptr;
    place->second.function =
        code.file ? code.functions.try_emplace(symbol, entries_.size()).first->second : entries_.size();
    if (place->second.function == entries_.size()) {
        entries_.push_back({&code, symbol,
                            category_of(code.file ? file_name_of(code.file->path()) : "",
                                        symbol != nullptr ? symbol->name : "")});
    }
    return place->second;
}

void CodeMap::name_compiled(const Code &code, std::vector<Function> &functions) const {
    std::map<std::uint64_t, std::string> names;
    for (const auto &[address, place] : code.places) names[address];
    if (code.compiled_by != 0 && !names.empty()) name_from_perf_map(code.compiled_by, started_ - 1, names);
    for (const auto &[address, place] : code.places) {
        Function &function = functions[place.function];
        function.path = function.object = &code == &code_.front() ? "[unknown]" : "[generated]";
        function.symbol = valid_utf8(names[address]);
        if (!function.symbol.empty()) function.name = function.symbol;
    }
}

void CodeMap::add_lines(Code &code, std::vector<Function> &functions) const {
    std::map<FunctionId, std::vector<std::pair<std::uint64_t, std::uint64_t>>> offsets;
    for (const auto &[offset, place] : code.places) {
        if (place.samples > 0 && entries_[place.function].symbol != nullptr)
            offsets[place.function].emplace_back(offset, place.samples);
    }
    for (const auto &[function, weighted] : offsets) {
        const SourceLine line = code.file->busiest_line(*entries_[function].symbol, weighted);
        functions[function].file = valid_utf8(line.file);
        functions[function].line = line.number;
    }
}

std::vector<Function> CodeMap::describe(Notes &warnings) {
    std::vector<Function> functions(entries_.size(), {Function::no_symbol});
    std::uint64_t all_samples = 0;
    for (const Code &code : code_) all_samples += samples_in(code);
    for (Code &code : code_) {
        if (!code.file) name_compiled(code, functions);
        if (code.functions.empty()) continue;
        const bool is_intact = code.file->is_intact();
        for (const auto &[symbol, id] : code.functions) {
            Function &function = functions[id];
            function.path = valid_utf8(code.file->path());
            function.object = file_name_of(function.path);
            function.category = entries_[id].category.value_or(Category::program);
            if (symbol == nullptr || !is_intact) continue;
            function.symbol = valid_utf8(code.file->symbols().distinct_name(*symbol));
            function.name =
                valid_utf8(function_name(parent_symbol(symbol->name), code.file->symbols().is_fortran()));
        }
        // Unpacking a library's debug information can take longer than a short program runs.
        if (100 * samples_in(code) < all_samples) continue;
        if (is_intact) {
            add_lines(code, functions);
        } else {
            add_notes(warnings,
                      {{"lost_object", formatted("{} was removed or changed during the run, or can't be "
                                                 "read, so its functions have no names",
                                                 valid_utf8(code.file->path()))}});
        }
    }
    return functions;
}

}  // namespace hwtally::cli
