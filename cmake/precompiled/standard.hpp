// The library headers that most C++ files need.
#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <charconv>
#include <chrono>
#include <cmath>
#include <condition_variable>
#include <deque>
#include <filesystem>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <numeric>
#include <optional>
#include <ranges>
#include <set>
#include <span>
#include <string>
#include <system_error>
#include <thread>
#include <utility>
#include <variant>
#include <vector>

// Clang also keeps the templates that a compiled header uses. Nothing calls these functions.
#ifdef __clang__
namespace precompiled {

template <typename Value>
void use_containers_of(Value value) {
    std::vector<Value> list, copy = list, filled{value}, sized(1), moved = std::move(copy);
    list.push_back(value);
    list.push_back(Value());
    list.insert(list.end(), moved.begin(), moved.end());
    list.assign(1, value);
    list.reserve(1);
    list.resize(1);
    list = filled;
    list = std::move(sized);
    (void)(list == filled && list.front() == list.back() && list[0] == list.at(0) && !list.empty());
    (void)std::ranges::find(list, value);
    (void)std::ranges::find(std::as_const(list), value);
    std::ranges::sort(list);
    (void)std::span<const Value>(list);

    std::optional<Value> maybe, given = value, taken = Value(), none = std::nullopt, same = given;
    maybe = value;
    maybe = given;
    maybe = std::move(taken);
    (void)(maybe && *maybe == same.value_or(value));
}

template <typename Key, typename Value>
void use_trees_of(Key key) {
    std::map<Key, Value> map, copy = map, moved = std::move(copy);
    std::set<Key> set, other = set;
    map[key] = map.at(key);
    set.insert(key);
    (void)(map.find(key) == map.end() || map.contains(key) || set.contains(key));
}

inline void use_standard_library(std::string text, std::string_view view) {
    use_containers_of(0);
    use_containers_of(0.0);
    use_containers_of(std::uint64_t{0});
    use_containers_of(text);
    use_containers_of(view);
    use_trees_of<int, int>(0);
    use_trees_of<std::string, std::string>(text);

    text = "" + text + "" + text + ' ' + std::string(view) + (text + "") + (text + text) + text.substr(0);
    ((text += text) += view) += "";
    (void)(text == view || text == "" || view == "" || text.starts_with("") || view.starts_with(""));
    (void)(text.find("") + text.find(' ') + view.find(' ') + view.substr(0).size());
    (void)fmt::make_format_args(text, view, "", 0, 0U, 0L, 0UL, 0.0);
    (void)std::function<void()>([] {});
}

}  // namespace precompiled
#endif
