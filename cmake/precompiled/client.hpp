// The library headers of the command hwtally.
#pragma once

#include <nlohmann/json.hpp>

#include "cmake/precompiled/standard.hpp"

#ifdef __clang__
namespace precompiled {

inline void use_json(nlohmann::ordered_json &tree, std::string text, const std::string &constant) {
    const nlohmann::ordered_json &other = tree;
    tree = {0,
            0U,
            0L,
            0UL,
            0.0,
            true,
            nullptr,
            "",
            text,
            constant,
            std::string(),
            other,
            std::vector<int>(),
            std::vector<std::string>()};
    tree["key"] = tree[text] = other.at("key");
    tree.push_back(nlohmann::ordered_json::array());
    tree.push_back(other);
    for (const auto &item : other.items()) text = item.key() + item.value().dump();
    for (const auto &element : other) text = element.get<std::string>();
    (void)(other.contains("key") && other["key"] == tree && other.get<double>() < other.get<int>());
}

}  // namespace precompiled
#endif
