// Reads or writes the fields of one JSON object, so that a type lists its fields once for both:
//
//     void fields(FieldIo &io, Gap &gap) { io("cause", gap.cause); io("start_s", gap.start_s); }
//
// A field that is absent or null leaves its member as it is.
#pragma once

#include <algorithm>
#include <span>

#include "client/cli/result/json_value.hpp"

namespace hwtally::cli {

class FieldIo {
  public:
    explicit FieldIo(Document &object) : output_(&object) {}
    explicit FieldIo(JsonValue object) : input_(object) {}

    bool is_reading() const { return output_ == nullptr; }
    // Null while writing.
    const JsonValue &input() const { return input_; }

    // A number, a truth, a text, a type that has fields(), or an optional or a vector of those.
    template <typename Type>
    void operator()(const char *key, Type &member) {
        if (is_reading()) return read(input_[key], member);
        append_member(*output_, key, written(member));
    }

    // Null stands for the value none.
    template <typename Type>
    void nullable(const char *key, Type &member, const Type &none = {}) {
        if (is_reading() || member != none) return (*this)(key, member);
        append_member(*output_, key, nullptr);
    }

    // An enum or a truth, by the names of its values. An empty name is null.
    template <typename Type>
    void choice(const char *key, Type &member, std::initializer_list<std::string_view> names) {
        std::string name(is_reading() ? "" : std::data(names)[static_cast<std::size_t>(member)]);
        nullable(key, name);
        const auto *found = std::ranges::find(names, name);
        if (is_reading() && !name.empty() && found != names.end())
            member = static_cast<Type>(found - names.begin());
    }

    // It follows from the other fields, so it is written and never read.
    template <typename Make>
    void derived(const char *key, const Make &make) {
        if (!is_reading()) append_member(*output_, key, Document(make()));
    }

    // An object whose fields a function lists. That is not called for one that is absent, or null.
    template <typename List>
    void object(const char *key, const List &list, bool is_there = true) {
        if (!is_reading()) {
            append_member(*output_, key, is_there ? object_of(list) : Document());
        } else if (FieldIo inner(input_[key]); inner.input()) {
            list(inner);
        }
    }

    // A list of such objects. Writing takes the items; reading takes each new one from add().
    template <typename Items, typename Add, typename List>
    void objects(const char *key, Items &&items, const Add &add, const List &list) {
        for (const JsonValue &element : input_[key].items()) {
            FieldIo inner(element);
            list(inner, add(element));
        }
        derived(key, [&] {
            Document elements = Document::array();
            for (auto &item : items) elements.push_back(object_of([&](FieldIo &io) { list(io, item); }));
            return elements;
        });
    }

    template <typename List>
    static Document object_of(const List &list) {
        Document object = Document::object();
        FieldIo io(object);
        list(io);
        return object;
    }

    template <typename Type>
    static Document written(Type &value) {
        if constexpr (std::is_arithmetic_v<Type> || std::is_same_v<Type, std::string>) {
            return value;
        } else if constexpr (requires { value.has_value(); }) {
            return value ? written(*value) : Document();
        } else if constexpr (requires { value.emplace_back(); }) {
            Document elements = Document::array();
            for (auto &item : value) elements.push_back(written(item));
            return elements;
        } else {
            return object_of([&](FieldIo &io) { fields(io, value); });
        }
    }

    template <typename Type>
    static void read(const JsonValue &json, Type &value) {
        if (!json) return;
        if constexpr (std::is_same_v<Type, bool>) {
            value = json.is_true();
        } else if constexpr (std::is_same_v<Type, int>) {
            value = json.index().value_or(0);
        } else if constexpr (std::is_integral_v<Type>) {
            value = static_cast<Type>(json.amount(std::numeric_limits<Type>::max()));
        } else if constexpr (std::is_same_v<Type, double>) {
            value = json.number().value_or(0);
        } else if constexpr (std::is_same_v<Type, std::string>) {
            value = json.text();
        } else if constexpr (requires { value.has_value(); }) {
            read(json, value.emplace());
        } else if constexpr (requires { value.emplace_back(); }) {
            value.clear();
            for (const JsonValue &element : json.items()) read(element, value.emplace_back());
        } else {
            FieldIo io(json);
            fields(io, value);
        }
    }

  private:
    Document *output_ = nullptr;
    JsonValue input_;
};

// A list of fields takes its object for both directions, and changes nothing while it writes.
template <typename Type>
Type &for_writing(const Type &value) {
    return const_cast<Type &>(value);  // NOLINT(cppcoreguidelines-pro-type-const-cast)
}

}  // namespace hwtally::cli

// The fields() of a type whose members have their keys' names. It is found by its arguments' namespace, so it
// must not be in an unnamed one.
#define HWTALLY_JSON_FIELD(name) io(#name, object.name);
#define HWTALLY_JSON_FIELDS(Type, ...)                                             \
    static void fields(FieldIo &io, Type &object) {                                \
        NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(HWTALLY_JSON_FIELD, __VA_ARGS__)) \
    }
