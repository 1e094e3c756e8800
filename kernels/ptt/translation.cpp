#include <algorithm>
#include <cctype>
#include <map>
#include <set>

#include "common/error.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"
#include "kernels/ptt/dialect.hpp"

namespace hwtally::kernels {
namespace {

constexpr std::string_view data_names = "SCALAR SSCALAR ISCALAR OMM IOMM TOMM";
constexpr std::string_view data_section = R"(.data
    .balign 64
SCALAR:  .rept 8; .double 1; .endr
SSCALAR: .rept 16; .float 1; .endr
ISCALAR: .rept 16; .int 1; .endr
OMM:     .int 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
IOMM:    .int 0, 16, 32, 48, 64, 80, 96, 128, 144, 160, 176, 192, 208, 224, 240, 256
TOMM:    .int 0, 2, 4, 6, 16, 18, 20, 22, 32, 34, 36, 38, 48, 50, 52, 54)";
constexpr std::size_t vector_registers = 16;

template <typename... Values>
std::string filled(std::string_view pattern, const Values &...values) {
    return format_arguments(pattern, fmt::make_format_args(values...));
}

bool is_name_letter(char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}

// Names and numbers, and each other character by itself.
std::vector<std::string_view> tokens(std::string_view text) {
    std::vector<std::string_view> found;
    for (; !text.empty(); text.remove_prefix(found.back().size())) {
        const auto length = std::ranges::find_if_not(text, is_name_letter) - text.begin();
        found.push_back(text.substr(0, std::max<std::size_t>(length, 1)));
    }
    return found;
}

std::optional<std::uint64_t> number_after(std::string_view prefix, std::string_view token) {
    if (!equal_ignoring_case(token.substr(0, prefix.size()), prefix)) return std::nullopt;
    return parse_unsigned(token.substr(prefix.size()));
}

// The register of which a name like r10d, ebx or w7 is a part.
std::string whole_register(std::string name) {
    if (name == "ebx" || name == "bx" || name == "bl" || name == "bh") return "rbx";
    if (name.starts_with('w')) name.front() = 'x';
    if (name.starts_with("r1") && name.size() == 4) name.pop_back();
    return name;
}

class Translator {
  public:
    explicit Translator(const PttFile &file) : file_(file) {
        for (const auto *part : {&file.setup, &file.body}) {
            for (const auto &line : *part) note_registers(line.text);
        }
    }

    Assembly translate() {
        const std::vector<SourceLine> setup = resolved(file_.setup), body = resolved(file_.body);
        add(data_section);
        add(".section .rodata.lines, \"a\"; .balign 4; .globl hwtally_lines; hwtally_lines:");
        add(".text; .globl hwtally_kernel; .type hwtally_kernel, %function; hwtally_kernel:");
        add(dialect_.enter);
        load_arguments();
        for (const auto &line : setup) add_marked(line.text, line.number);
        add_marked(dialect_.begin_loop, 0);
        add(".Lhwtally_loop:");
        for (const auto &line : body) add_marked(line.text, line.number);
        add_marked(filled(dialect_.end_loop, file_.kernel.stride), 0);
        // Wide registers that are left in use slow all later SSE code on some CPUs.
        if (uses_wide_vectors_) add("vzeroupper");
        add(dialect_.leave);
        add(".section .rodata.lines; .long 0, 0\n.section .note.GNU-stack, \"\", %progbits");
        return std::move(assembly_);
    }

  private:
    void note_registers(std::string_view text) {
        for (const auto token : tokens(text)) {
            const std::string name = lowercase(token);
            const auto index = number_after("GPR", token);
            const bool is_alias = index && *index >= 1 && *index <= general_.size();
            mentioned_.insert(is_alias ? std::string(general_[*index - 1]) : whole_register(name));
            uses_wide_vectors_ |= number_after("ymm", name) || number_after("zmm", name);
        }
    }

    std::vector<SourceLine> resolved(std::vector<SourceLine> lines) {
        for (auto &line : lines) {
            try {
                line.text = resolved(line.text);
            } catch (const Error &error) {
                throw error.at(file_.place(line.number));
            }
        }
        return lines;
    }

    std::string resolved(std::string_view text) {
        std::string result;
        bool in_address = false;
        for (const auto token : tokens(text)) {
            if (token == "[" || token == "]") in_address = token == "[";
            const bool is_data = std::ranges::count(words(data_names), token) > 0;
            if (is_data && dialect_.has_relative_addresses && !contains(lowercase(text), "rip")) {
                const std::string address = formatted("rip + {}", token);
                result += in_address ? address : "[" + address + "]";
            } else {
                result += replacement(token, in_address);
            }
        }
        return result;
    }

    std::string replacement(std::string_view token, bool in_address) {
        const auto check = [&](std::uint64_t index, std::string_view prefix, std::size_t first,
                               std::size_t last) {
            if (index >= first && index <= last) return;
            throw Error(Fault::invalid, "there is no register " + std::string(token),
                        formatted("use {0}{1} to {0}{2}{3}", prefix, first, last,
                                  prefix == "STR" || prefix == "ARG" ? ", or raise STREAMS" : ""));
        };
        if (const auto index = number_after("GPR", token)) {
            check(*index, "GPR", 1, general_.size());
            return std::string(general_[*index - 1]);
        }
        if (const auto index = number_after("FPR", token)) {
            check(*index, "FPR", 1, vector_registers);
            return formatted("{}{}", dialect_.vector_prefix, *index - 1);
        }
        if (const auto index = number_after("STR", token)) {
            check(*index, "STR", 0, file_.kernel.streams - 1);
            return argument(*index + 1, token, in_address);
        }
        if (const auto index = number_after("ARG", token)) {
            check(*index, "ARG", 1, std::max(file_.kernel.streams + 1, arguments_.size()));
            return argument(*index - 1, token, in_address);
        }
        if (equal_ignoring_case(token, "SPTR")) return std::string(dialect_.stack_pointer);
        if (equal_ignoring_case(token, "BPTR")) return std::string(dialect_.frame_pointer);
        return std::string(token);
    }

    std::string slot(std::size_t index) const {
        return filled(dialect_.frame_slot, 16 + 8 * (index - arguments_.size()));
    }

    // The assembler would take [[rbp + 16] + rax] for [rbp + 16 + rax], so an address gets a register.
    std::string argument(std::size_t index, std::string_view token, bool in_address) {
        if (index < arguments_.size()) return std::string(arguments_[index]);
        if (bound_.contains(index)) return bound_[index];
        if (!in_address && dialect_.reads_frame_directly) return slot(index);
        for (const auto spare : words(dialect_.spare_registers)) {
            if (mentioned_.emplace(spare).second) return bound_[index] = spare;
        }
        if (!in_address) return slot(index);
        throw Error(Fault::invalid, formatted("no register is left for {}, which is on the stack", token),
                    formatted("load it into one first: {} GPR9, {}",
                              dialect_.reads_frame_directly ? "mov" : "ldr", token));
    }

    void load_arguments() {
        for (std::size_t index = 1; index <= file_.kernel.streams; ++index) {
            const std::size_t offset = offsetof(Call, streams) + 8 * (index - 1);
            const bool in_frame = index >= arguments_.size();
            add(filled(dialect_.load_stream, in_frame ? dialect_.scratch : arguments_[index], offset));
            if (in_frame) add(filled(dialect_.store_scratch, slot(index)));
            if (bound_.contains(index)) add(filled(dialect_.load_stream, bound_[index], offset));
        }
        add(dialect_.load_elements);
    }

    void add(std::string_view code, int source_line = 0) {
        for (const auto line : split(code, '\n')) {
            assembly_.text.append(trimmed(line)).push_back('\n');
            assembly_.source_lines.push_back(source_line);
        }
    }

    // A numbered label, because a line between .rept and .endr is assembled many times.
    void add_marked(std::string_view code, int source_line) {
        add(formatted("987654: .pushsection .rodata.lines; .long 987654b - ., {}; .popsection", source_line),
            source_line);
        add(code, source_line);
    }

    const PttFile &file_;
    const Dialect &dialect_ = dialect();
    const std::vector<std::string_view> general_ = words(dialect_.general_registers);
    const std::vector<std::string_view> arguments_ = words(dialect_.argument_registers);
    std::set<std::string> mentioned_;
    std::map<std::size_t, std::string> bound_;
    bool uses_wide_vectors_ = false;
    Assembly assembly_;
};

}  // namespace

Assembly translate(const PttFile &file) {
    return Translator(file).translate();
}

}  // namespace hwtally::kernels
