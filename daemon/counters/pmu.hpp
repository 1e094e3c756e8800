// The kernel's descriptions of its PMUs, in /sys/bus/event_source/devices.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/files.hpp"

namespace hwtally::daemon {

using ConfigWords = std::array<std::uint64_t, 3>;

// A named part of the config words, such as "config:0-7,32-35".
struct PmuField {
    std::size_t word = 0;
    std::uint64_t mask = 0;

    static std::optional<PmuField> parse(std::string_view format);
    // The value's bits go into the mask's bits, from the lowest up. False if they don't fit.
    bool store(std::uint64_t value, ConfigWords &config) const;
};

struct PmuAlias {
    std::string terms;
    std::string unit;
    double scale = 1;
};

struct Pmu {
    std::string name;
    std::uint32_t type = 0;
    bool is_core = false;
    std::map<std::string, PmuField, std::less<>> fields;
    std::map<std::string, PmuAlias, std::less<>> aliases;
};

class Pmus {
  public:
    explicit Pmus(const FileRoots &roots);

    const std::vector<std::string> &names() const { return names_; }
    // Those of the CPU's cores: none in most virtual machines, several on a hybrid CPU.
    const std::vector<Pmu> &cores() const { return cores_; }
    std::optional<Pmu> find(std::string_view name) const;

  private:
    std::string folder_;
    std::vector<std::string> names_;
    std::vector<Pmu> cores_;
};

}  // namespace hwtally::daemon
