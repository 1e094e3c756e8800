// Reads a result that may have been damaged. What is absent reads as null; what has the wrong type throws,
// and the error says where it is.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "client/cli/result/document.hpp"

namespace hwtally::cli {

class JsonValue {
  public:
    enum class Type { null, flag, whole, real, text, list, object };

    JsonValue() = default;
    // file, if it is not null, is named in errors.
    explicit JsonValue(const Document &root, const std::string *file = nullptr)
        : root_(&root), value_(&root), file_(file) {}

    Type type() const;
    explicit operator bool() const { return type() != Type::null; }
    bool has(std::string_view key) const;
    JsonValue operator[](std::string_view key) const { return member(key, 0); }
    // Quick if it is at that place among the members.
    JsonValue member(std::string_view key, std::size_t likely_place) const;
    // Throws if it is null or absent.
    JsonValue required(std::string_view key) const;

    std::vector<JsonValue> items() const;
    std::vector<std::pair<std::string, JsonValue>> members() const;
    bool is_true() const;
    std::optional<double> number() const;
    double real() const { return number().value_or(0); }
    // Rounded down, into what a size or a count can be.
    std::uint64_t whole() const { return static_cast<std::uint64_t>(std::clamp(real(), 0.0, 0x1p62)); }
    std::optional<int> index() const;  // of a CPU, a rank or the like
    std::uint64_t amount(std::uint64_t most) const;
    std::vector<int> indices() const;
    // Of text, and of numbers too, as JSON has them. Empty for null.
    std::string text() const;
    std::vector<std::string> texts() const;

    [[noreturn]] void refuse(const std::string &complaint) const;
    // Another value of the same document.
    JsonValue at(const Document *value) const;
    const Document &document() const { return *root_; }

  private:
    void expect(bool holds, const char *what) const;

    const Document *root_ = nullptr;
    const Document *value_ = nullptr;
    const std::string *file_ = nullptr;
};

}  // namespace hwtally::cli
