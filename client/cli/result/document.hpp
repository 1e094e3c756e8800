// What a command reports, as a tree. It is written as JSON, or as XML of the same shape.
#pragma once

#include <functional>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>

namespace hwtally::cli {

using Document = nlohmann::ordered_json;

// An object with "schema", "kind" and those members. docs/reports.md lists the kinds.
Document new_document(std::string_view kind, Document members = Document::object());
// For a document of 0.1.0, which has none, it is told from the fields; empty if it has no view of its own.
std::string kind_of(const Document &document);

// The key must be new. Unlike the library's operator[], it never copies the other members.
Document &append_member(Document &object, std::string key, Document value);

// Null where a record has an empty text, no text or 0 for what is not known.
inline Document or_null(const Document &value) {
    const bool is_unknown = value.is_string() ? value.get_ref<const std::string &>().empty() : value == 0;
    return is_unknown ? Document() : value;
}
inline Document or_null(const char *text) {
    return text == nullptr ? Document() : or_null(Document(text));
}
// The same for -1.
inline Document index_or_null(int index) {
    return index < 0 ? Document() : Document(index);
}

template <typename Range, typename Make>
Document array_of(const Range &range, const Make &make) {
    Document array = Document::array();
    for (const auto &element : range) array.push_back(std::invoke(make, element));
    return array;
}

// An array too long to keep in memory is a placeholder in the tree. The writers ask an ArraySource for its
// elements, one at a time.
using ElementSink = std::function<void(const Document &)>;
using ArraySource = std::function<void(std::size_t id, const ElementSink &)>;
Document array_placeholder(std::size_t id);

}  // namespace hwtally::cli

template <typename Type>
struct nlohmann::adl_serializer<std::optional<Type>> {
    static void to_json(ordered_json &json, const std::optional<Type> &value) {
        json = value ? ordered_json(*value) : ordered_json();
    }
};
