// A ring as the kernel would write it, after perf_event_open(2).
#pragma once

#include <bit>
#include <cstring>

#include "client/cli/measure/profile/ring.hpp"
#include "proto/samples.h"

namespace hwtally::test {

class WrittenRing {
  public:
    using Words = std::vector<std::uint64_t>;
    static constexpr std::uint64_t stack_top = 0x7000'0000'0000;

    explicit WrittenRing(std::size_t size = 1 << 16, std::uint64_t position = 0) : data_(size) {
        control.data_head = control.data_tail = position;
    }

    void add_to(cli::Rings &rings) { rings.add(control, data_); }

    // From position 0, until it wraps.
    std::string written() const { return {data_.data(), control.data_head}; }

    void write(std::string_view bytes) {
        const std::size_t start = control.data_head % data_.size();
        const std::size_t before_end = bytes.copy(&data_[start], data_.size() - start);
        bytes.substr(before_end).copy(data_.data(), data_.size());
        control.data_head += bytes.size();
    }

    void record(std::uint32_t type, std::uint16_t misc, const Words &words) {
        const perf_event_header header{type, misc, static_cast<std::uint16_t>(8 + 8 * words.size())};
        write({reinterpret_cast<const char *>(&header), sizeof header});
        write({reinterpret_cast<const char *>(words.data()), 8 * words.size()});
    }

    void sample(std::uint64_t id, pid_t pid, pid_t tid, std::uint64_t time, std::uint64_t address,
                const Words &stack = {}, std::uint64_t period = 0) {
        words_.assign({id, pair(pid, tid), time});
        if (period != 0) words_.push_back(period);
        words_.push_back(PERF_SAMPLE_REGS_ABI_64);
        words_.insert(words_.end(), std::popcount(SAMPLE_REGISTERS) - 1, stack_top);
        words_.push_back(address);
        if (!stack.empty()) {
            words_.push_back(8 * stack.size());
            words_.insert(words_.end(), stack.begin(), stack.end());
            words_.push_back(8 * stack.size());
        }
        record(PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, words_);
    }

    void exec(pid_t pid, std::uint64_t time) {
        record(PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC, {pair(pid, pid), 'a', pair(pid, pid), time, 0});
    }

    void map(pid_t pid, std::uint64_t time, std::uint64_t start, std::uint64_t size, std::uint64_t offset,
             const std::string &path, std::uint64_t inode = 0) {
        Words words{pair(pid, pid), start, size, offset, 0, inode, 0, 0};
        words.resize(words.size() + path.size() / 8 + 1);
        std::memcpy(&words[8], path.c_str(), path.size() + 1);
        words.insert(words.end(), {pair(pid, pid), time, 0});
        record(PERF_RECORD_MMAP2, 0, words);
    }

    void context_switch(pid_t pid, std::uint64_t time, bool is_out) {
        record(PERF_RECORD_SWITCH, is_out ? PERF_RECORD_MISC_SWITCH_OUT : 0, {pair(pid, pid), time, 0});
    }

    // PERF_RECORD_FORK or PERF_RECORD_EXIT, of a process.
    void task(std::uint32_t type, pid_t pid, pid_t parent, std::uint64_t time) {
        record(type, 0, {pair(pid, parent), pair(pid, parent), time, pair(parent, parent), time, 0});
    }

    void lost(std::uint64_t records, std::uint64_t time) {
        record(PERF_RECORD_LOST, 0, {0, records, 0, time, 0});
    }

    perf_event_mmap_page control{};

  private:
    static std::uint64_t pair(std::uint64_t first, std::uint64_t second) { return first | second << 32; }

    std::vector<char> data_;
    Words words_;
};

}  // namespace hwtally::test
