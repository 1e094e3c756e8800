#include "client/cli/render/writers/document.hpp"

#include <algorithm>

#include "common/text/text.hpp"

namespace hwtally::cli {
namespace {

bool is_list(const Document &node) {
    return node.is_array() || node.is_binary();
}

void for_each_element(const Document &list, const ArraySource &source, const ElementSink &sink) {
    if (list.is_binary()) return source(list.get_binary().subtype(), sink);
    for (const auto &element : list) sink(element);
}

std::string compact(const Document &node) {
    return without_c1(node.dump(-1, ' ', false, Document::error_handler_t::replace), unicode_escape);
}

void write_json_node(Output &output, const Document &node, const ArraySource &source,
                     const std::string &indent) {
    const auto is_leaf = [](const Document &child) { return !child.is_object() && !is_list(child); };
    if (!node.is_binary() && std::all_of(node.begin(), node.end(), is_leaf))
        return output.write(compact(node));

    const std::string inner = indent + "  ";
    bool first = true;
    const auto write_member = [&](const std::string &prefix, const Document &member) {
        output.write((std::exchange(first, false) ? "\n" : ",\n") + inner + prefix);
        write_json_node(output, member, source, inner);
    };
    output.write(is_list(node) ? "[" : "{");
    if (is_list(node)) {
        for_each_element(node, source, [&](const Document &element) { write_member("", element); });
    } else {
        for (const auto &member : node.items()) write_member(compact(member.key()) + ": ", member.value());
    }
    output.write((first ? "" : "\n" + indent) + (is_list(node) ? "]" : "}"));
}

// These objects are keyed by names from the user or the machine, which can't be element names.
bool is_map(std::string_view name) {
    return name == "events" || name == "metrics" || name == "domains" || name == "constants";
}

// A file may have any keys.
bool is_element_name(std::string_view key) {
    return key.find_first_not_of("0123456789") == 0 &&
           key.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == std::string_view::npos;
}

void write_xml_node(Output &output, const std::string &name, const std::string &attributes,
                    const Document &node, const ArraySource &source, const std::string &indent) {
    const std::string tag = indent + "<" + name + attributes;
    if (node.is_null()) return output.write(tag + " null=\"true\"/>\n");
    if (!node.is_object() && !is_list(node)) {
        const std::string text = node.is_string() ? markup_escaped(node.get<std::string>()) : compact(node);
        return output.write(tag + ">" + text + "</" + name + ">\n");
    }
    const std::string inner = indent + "  ";
    output.write(tag + ">\n");
    if (is_list(node)) {
        for_each_element(node, source, [&](const Document &item) {
            write_xml_node(output, "item", "", item, source, inner);
        });
    } else {
        for (const auto &member : node.items()) {
            const bool is_item = is_map(name) || !is_element_name(member.key());
            const std::string key = is_item ? " name=\"" + markup_escaped(member.key()) + "\"" : "";
            write_xml_node(output, is_item ? "item" : member.key(), key, member.value(), source, inner);
        }
    }
    output.write(indent + "</" + name + ">\n");
}

}  // namespace

void write_json(Output &output, const Document &document, const ArraySource &source) {
    write_json_node(output, document, source, "");
    output.write("\n");
}

void write_xml(Output &output, std::string_view root, const Document &document, const ArraySource &source) {
    output.write("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n");
    write_xml_node(output, std::string(root), "", document, source, "");
}

std::string markup_escaped(std::string_view text) {
    constexpr std::string_view replacement = "\xef\xbf\xbd";
    std::string result;
    for (const char letter : valid_utf8(text)) {
        if (contains("&<>\"'\t\n\r", {&letter, 1})) {
            result += "&#" + std::to_string(letter) + ";";
        } else if (static_cast<unsigned char>(letter) < 0x20) {
            result += replacement;  // XML 1.0 has no way to write these, nor U+FFFE and U+FFFF
        } else {
            result += letter;
            if (result.ends_with("\xef\xbf\xbe") || result.ends_with("\xef\xbf\xbf")) result.back() = '\xbd';
        }
    }
    return without_c1(result, [](unsigned code) { return "&#" + std::to_string(code) + ";"; });
}

}  // namespace hwtally::cli
