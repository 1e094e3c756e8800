#include "client/cli/result/json_value.hpp"

#include <cmath>
#include <span>

#include "common/error.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"

namespace hwtally::cli {
namespace {

// Searched for only when there is an error to report.
std::optional<std::string> path_to(const Document &from, const Document *wanted) {
    if (&from == wanted) return "";
    if (!from.is_structured()) return std::nullopt;
    for (const auto &member : from.items()) {
        if (const auto rest = path_to(member.value(), wanted)) return "/" + member.key() + *rest;
    }
    return std::nullopt;
}

}  // namespace

JsonValue::Type JsonValue::type() const {
    if (value_ == nullptr) return Type::null;
    if (value_->is_object()) return Type::object;
    if (value_->is_array()) return Type::list;
    if (value_->is_string()) return Type::text;
    if (value_->is_number_integer()) return Type::whole;
    if (value_->is_number()) {
        // Programs that pass JSON on write 1.0 for 1, or the reverse. Saving turns NaN into null.
        const double number = value_->get<double>();
        if (!std::isfinite(number)) return Type::null;
        return number == std::floor(number) && std::abs(number) < 0x1p53 ? Type::whole : Type::real;
    }
    return value_->is_boolean() ? Type::flag : Type::null;
}

JsonValue JsonValue::at(const Document *value) const {
    JsonValue result = *this;
    result.value_ = value;
    return result;
}

void JsonValue::refuse(const std::string &complaint) const {
    const std::string path = root_ == nullptr ? "" : path_to(*root_, value_).value_or("");
    const Error error(Fault::invalid, (path.empty() ? "the result" : printable(path)) + " " + complaint,
                      "give a file as hwtally wrote it with -o FILE.json");
    throw file_ == nullptr ? error : error.at(printable(*file_));
}

void JsonValue::expect(bool holds, const char *what) const {
    if (!holds) refuse(formatted("must be {}", what));
}

bool JsonValue::has(std::string_view key) const {
    return type() == Type::object && (*this)[key].value_ != nullptr;
}

JsonValue JsonValue::member(std::string_view key, std::size_t likely_place) const {
    if (!*this) return at(nullptr);
    expect(type() == Type::object, "an object");
    const std::span members(value_->get_ref<const Document::object_t &>().data(), value_->size());
    if (likely_place < members.size() && members[likely_place].first == key)
        return at(&members[likely_place].second);
    for (const auto &[name, member] : members) {
        if (name == key) return at(&member);
    }
    return at(nullptr);
}

JsonValue JsonValue::required(std::string_view key) const {
    const JsonValue member = (*this)[key];
    if (!member) refuse(formatted("has no \"{}\"", key));
    return member;
}

std::vector<JsonValue> JsonValue::items() const {
    std::vector<JsonValue> items;
    if (!*this) return items;
    expect(type() == Type::list, "a list");
    items.reserve(value_->size());
    for (const Document &item : *value_) items.push_back(at(&item));
    return items;
}

std::vector<std::pair<std::string, JsonValue>> JsonValue::members() const {
    std::vector<std::pair<std::string, JsonValue>> members;
    if (!*this) return members;
    expect(type() == Type::object, "an object");
    for (const auto &[name, member] : value_->get_ref<const Document::object_t &>())
        members.emplace_back(name, at(&member));
    return members;
}

bool JsonValue::is_true() const {
    if (!*this) return false;
    expect(type() == Type::flag, "true or false");
    return value_->get<bool>();
}

std::optional<double> JsonValue::number() const {
    if (!*this) return std::nullopt;
    expect(value_->is_number(), "a number");
    return value_->get<double>();
}

std::optional<int> JsonValue::index() const {
    const auto value = number();
    if (!value) return std::nullopt;
    expect(*value == std::floor(*value) && *value >= 0 && *value < 0x1p30, "a whole number below 2^30");
    return static_cast<int>(*value);
}

std::uint64_t JsonValue::amount(std::uint64_t most) const {
    const double value = number().value_or(0);
    const bool fits =
        value == std::floor(value) && value >= 0 && (value_->is_number_integer() || value < 0x1p64);
    if (!fits || value_->get<std::uint64_t>() > most)
        refuse(formatted("must be a whole number from 0 to {}", most));
    return value_->get<std::uint64_t>();
}

std::vector<int> JsonValue::indices() const {
    std::vector<int> values;
    for (const JsonValue &item : items()) {
        const auto value = item.index();
        item.expect(value.has_value(), "a number");
        values.push_back(value.value_or(0));
    }
    return values;
}

std::string JsonValue::text() const {
    if (!*this) return "";
    expect(!value_->is_structured(), "text");
    if (value_->is_number_float() && type() == Type::whole)
        return std::to_string(value_->get<std::int64_t>());
    return value_->is_string() ? value_->get<std::string>() : value_->dump();
}

std::vector<std::string> JsonValue::texts() const {
    std::vector<std::string> values;
    for (const JsonValue &item : items()) values.push_back(item.text());
    return values;
}

}  // namespace hwtally::cli
