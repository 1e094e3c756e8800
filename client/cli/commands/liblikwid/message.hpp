// A request of liblikwid, or its reply. client/likwid/helper.h describes the format.
#pragma once

#include <cstring>
#include <string>
#include <vector>

#include "common/error.hpp"

namespace hwtally::cli::liblikwid {

class Message {
  public:
    explicit Message(std::string bytes = {}) : bytes_(std::move(bytes)) {}
    const std::string &bytes() const { return bytes_; }

    // Numbers, texts and lists of CPUs.
    template <typename... Items>
    void add(const Items &...items) {
        (add_one(items), ...);
    }

    double number() {
        double value = 0;
        std::memcpy(&value, take(sizeof value), sizeof value);
        return value;
    }
    int integer() { return static_cast<int>(number()); }
    std::string text() { return take(std::strlen(bytes_.c_str() + taken_) + 1); }
    std::vector<int> cpus() {
        std::vector<int> list;
        for (int left = integer(); left > 0; --left) list.push_back(integer());
        return list;
    }

  private:
    template <typename Number>
    requires std::is_arithmetic_v<Number>
    void add_one(Number item) {
        const auto value = static_cast<double>(item);
        bytes_.append(reinterpret_cast<const char *>(&value), sizeof value);
    }
    void add_one(std::string_view item) { bytes_.append(item.substr(0, item.find('\0'))).push_back('\0'); }
    void add_one(const std::vector<int> &list) {
        add_one(list.size());
        for (const int cpu : list) add_one(cpu);
    }

    const char *take(std::size_t size) {
        if (size > bytes_.size() - taken_) {
            throw Error(Fault::invalid, "liblikwid and hwtally are of different releases",
                        "start the program again");
        }
        return bytes_.c_str() + std::exchange(taken_, taken_ + size);
    }

    std::string bytes_;
    std::size_t taken_ = 0;
};

}  // namespace hwtally::cli::liblikwid
