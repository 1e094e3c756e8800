#include "common/text/width.hpp"

#include <utf8.h>

#include <algorithm>
#include <clocale>
#include <cwchar>

#include "common/text/text.hpp"

namespace hwtally {

std::size_t display_width(std::string_view text) {
    // Most commands thus never load a locale.
    if (std::ranges::all_of(text, [](char byte) { return (byte & 0x80) == 0; })) return text.size();
    // Where it is not installed, uselocale() changes nothing, and each character takes one column.
    static auto *const unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    const std::u32string characters = utf8::utf8to32(valid_utf8(text));
    auto *const usual = uselocale(unicode);
    std::size_t width = 0;
    for (const char32_t character : characters) {
        const int columns = wcwidth(static_cast<wchar_t>(character));
        width += columns < 0 ? 1 : columns;
    }
    uselocale(usual);
    return width;
}

}  // namespace hwtally
