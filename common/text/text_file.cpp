#include "common/text/text_file.hpp"

#include <utf8.h>

#include <algorithm>

#include "common/text/format.hpp"
#include "common/text/text.hpp"

namespace hwtally {
namespace {

std::string replaced(std::string_view text, std::string_view part, std::string_view replacement) {
    std::string result;
    for (auto at = text.find(part); at != std::string_view::npos; at = text.find(part)) {
        result.append(text.substr(0, at)).append(replacement);
        text.remove_prefix(at + part.size());
    }
    return result.append(text);
}

}  // namespace

std::string plain_text(std::string_view saved) {
    std::string text = replaced(saved, "\ufeff", "");
    text = replaced(text, "\u00a0", " ");
    text = replaced(text, "\r\n", "\n");
    std::ranges::replace(text, '\r', '\n');
    return text;
}

std::size_t find_hash_comment(std::string_view line) {
    return line.find('#');
}

std::size_t find_toml_comment(std::string_view line) {
    char quote = '\0';
    for (std::size_t i = 0; i < line.size(); ++i) {
        if (quote == '\0') {
            if (line[i] == '#') return i;
            if (line[i] == '"' || line[i] == '\'') quote = line[i];
        } else if (line[i] == quote) {
            quote = '\0';
        } else if (quote == '"' && line[i] == '\\') {
            ++i;
        }
    }
    return std::string_view::npos;
}

std::string utf8_text(const std::string &path, std::string_view saved, FindComment find_comment) {
    // The usual case, and that of the files which each start of a daemon reads.
    if (std::ranges::all_of(saved, [](char byte) { return (byte >= ' ' && byte <= '~') || byte == '\n'; }))
        return std::string(saved);
    const std::string plain = plain_text(saved);
    std::string text;
    for (std::size_t start = 0, number = 1; start < plain.size(); ++number) {
        const std::size_t end = std::min(plain.find('\n', start), plain.size() - 1) + 1;
        const auto line = std::string_view(plain).substr(start, end - start);
        const auto content = find_comment != nullptr ? line.substr(0, find_comment(line)) : line;
        if (!utf8::is_valid(content) || contains(content, {"\0", 1}))
            throw not_utf8().at(formatted("{}:{}", path, number));
        text.append(content).append(printable(line.substr(content.size()), "\t\n"));
        start = end;
    }
    return text;
}

Error not_utf8() {
    return {
        Fault::invalid,
        "this is not UTF-8; the file likely has another encoding, such as UTF-16 or Latin-1, or is binary",
        "save it as UTF-8, or convert it as in 'iconv -f UTF-16 -t UTF-8 FILE'"};
}

}  // namespace hwtally
