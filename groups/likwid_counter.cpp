#include "groups/likwid_counter.hpp"

#include "common/text/text.hpp"

namespace hwtally {
namespace {

constexpr std::string_view counters_of_no_unit[] = {"PMC", "FIXC", "TMA", "PWR", "TMP", "VTG"};
constexpr std::string_view units_without_box[] = {"CPMC", "UPMC", "DFC", "UBOX", "WBOX", "PCU", "SCF"};
constexpr std::string_view units_with_boxes[] = {"MBOX", "CBOX", "SBOX", "BBOX",  "QBOX",   "PBOX", "RBOX",
                                                 "IBOX", "EBOX", "MDEV", "M2M",   "M3UPI",  "UPI",  "HBM",
                                                 "UMC",  "MDF",  "IRP",  "TCBOX", "M2PCIE", "IIO"};

std::optional<unsigned> take_number(std::string_view &text) {
    const auto digits = text.substr(0, text.find_first_not_of("0123456789"));
    const auto number = digits.size() <= 3 ? parse_unsigned(digits) : std::nullopt;
    text.remove_prefix(digits.size());
    return number ? std::optional(static_cast<unsigned>(*number)) : std::nullopt;
}

bool take_word(std::string_view &text, std::string_view word) {
    if (!text.starts_with(word)) return false;
    text.remove_prefix(word.size());
    return true;
}

}  // namespace

std::string likwid_event_name(std::string_view name) {
    std::string spelled(name);
    for (char &letter : spelled) {
        if (letter >= 'a' && letter <= 'z') letter = static_cast<char>(letter - 'a' + 'A');
        if (letter == '.' || letter == ':') letter = '_';
    }
    return spelled;
}

std::optional<LikwidCounter> LikwidCounter::parse(std::string_view name) {
    for (const auto kind : counters_of_no_unit) {
        auto rest = name;
        if (take_word(rest, kind) && take_number(rest) && rest.empty()) return LikwidCounter{};
    }
    for (const auto unit : units_without_box) {
        auto rest = name;
        if (!take_word(rest, unit)) continue;
        const bool has_number = take_number(rest).has_value();
        if ((take_word(rest, "FIX") || has_number) && rest.empty()) return LikwidCounter{std::string(unit)};
    }
    for (const auto unit : units_with_boxes) {
        auto rest = name;
        const auto box = take_word(rest, unit) ? take_number(rest) : std::nullopt;
        if (box && (rest == "FIX" || (take_word(rest, "C") && take_number(rest) && rest.empty())))
            return LikwidCounter{std::string(unit), box};
    }
    return std::nullopt;
}

}  // namespace hwtally
