#include "client/cli/measure/profile/ring.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "proto/samples.h"

namespace hwtally::cli {
namespace {

// Takes fields from the front of a record. Those that it lacks read as 0, and mark it as cut short.
struct RecordFields {
    std::string_view rest;
    bool is_whole = true;

    template <typename Number>
    Number take() {
        Number number = 0;
        is_whole = is_whole && rest.size() >= sizeof number;
        if (!is_whole) return 0;
        rest.remove_prefix(rest.copy(reinterpret_cast<char *>(&number), sizeof number));
        return number;
    }
    std::uint64_t word() { return take<std::uint64_t>(); }
    void take_thread(Record &record) {
        record.pid = take<pid_t>();
        record.tid = take<pid_t>();
    }
    std::string text() const { return std::string(rest.substr(0, rest.find('\0'))); }
};

// The three formats differ in their size.
bool parse_sample(RecordFields fields, Record &sample) {
    constexpr std::size_t size_of_registers = sizeof(std::uint64_t) * (1 + std::popcount(SAMPLE_REGISTERS));
    sample.sampler = fields.word();
    fields.take_thread(sample);
    sample.time_ns = fields.word();
    if (fields.rest.size() == size_of_registers + sizeof sample.amount) sample.amount = fields.word();
    const std::uint64_t abi = fields.word();
    sample.registers.frame_pointer = fields.word();
    if (std::popcount(SAMPLE_REGISTERS) > 3) sample.registers.link = fields.word();
    sample.registers.stack_pointer = fields.word();
    sample.registers.address = fields.word();
    if (fields.is_whole && !fields.rest.empty() && abi == PERF_SAMPLE_REGS_ABI_64) {
        const std::uint64_t room = fields.word();
        const std::string_view stack = fields.rest.substr(0, room);
        sample.bytes = stack.substr(0, RecordFields{fields.rest.substr(stack.size())}.word());
    }
    return fields.is_whole && abi != PERF_SAMPLE_REGS_ABI_NONE;
}

void parse_mapping(RecordFields &fields, Record &record) {
    record.kind = Record::Kind::map;
    fields.take_thread(record);
    for (std::uint64_t *field : {&record.registers.address, &record.amount, &record.file_offset,
                                 &record.device, &record.inode, &record.generation})
        *field = fields.word();
    fields.word();  // protection and flags
    record.bytes = fields.text();
}

// False for a record that is of no use.
bool parse_record(const perf_event_header &header, std::string_view body, Record &record) {
    using enum Record::Kind;
    constexpr std::size_t size_of_end = 3 * sizeof(std::uint64_t);
    if (header.type == PERF_RECORD_SAMPLE) return parse_sample({body}, record);
    if (body.size() < size_of_end) return false;
    RecordFields fields{body.substr(0, body.size() - size_of_end)}, end{body.substr(fields.rest.size())};
    end.take_thread(record);
    record.time_ns = end.word();
    switch (header.type) {
        case PERF_RECORD_SWITCH:
            record.kind = (header.misc & PERF_RECORD_MISC_SWITCH_OUT) != 0 ? switch_out : switch_in;
            break;
        case PERF_RECORD_MMAP2:
            parse_mapping(fields, record);
            break;
        case PERF_RECORD_COMM:
            record.kind = (header.misc & PERF_RECORD_MISC_COMM_EXEC) != 0 ? exec : name;
            fields.take_thread(record);
            record.bytes = fields.text();
            break;
        case PERF_RECORD_FORK:
        case PERF_RECORD_EXIT:
            record.kind = header.type == PERF_RECORD_FORK ? fork : exit;
            record.pid = fields.take<pid_t>();
            fields.take<pid_t>();
            record.tid = fields.take<pid_t>();
            record.amount = fields.take<std::uint32_t>();
            break;
        case PERF_RECORD_LOST:
            fields.word();
            [[fallthrough]];
        case PERF_RECORD_LOST_SAMPLES:
            record.kind = lost;
            record.amount = fields.word();
            break;
        case PERF_RECORD_THROTTLE:
            record.kind = throttle;
            break;
        default:
            return false;
    }
    return fields.is_whole;
}

}  // namespace

void Rings::read(std::uint32_t ring) {
    const auto [control, data] = rings_[ring];
    const std::uint64_t head = __atomic_load_n(&control->data_head, __ATOMIC_ACQUIRE);
    std::uint64_t tail = control->data_tail;
    const auto view = [&, data = data](std::size_t size) -> std::string_view {
        const std::size_t start = tail & (data.size() - 1), before_end = data.size() - start;
        if (size <= before_end) return {&data[start], size};
        return joined_.assign(&data[start], before_end).append(data.data(), size - before_end);
    };
    while (tail != head) {
        perf_event_header header{};
        std::memcpy(&header, view(sizeof header).data(), sizeof header);
        if (header.size < sizeof header || header.size > head - tail || head - tail > data.size()) {
            pending_.push_back({.kind = Record::Kind::lost, .ring = ring, .amount = 1});
            break;
        }
        if (!parse_record(header, view(header.size).substr(sizeof header),
                          pending_.emplace_back(Record{.ring = ring})))
            pending_.pop_back();
        tail += header.size;
    }
    __atomic_store_n(&control->data_tail, head, __ATOMIC_RELEASE);
}

// Whatever a record of the first pass rests on was written before it, and so is there in the second.
void Rings::drain(const Sink &sink, bool is_last) {
    std::uint64_t settled_ns = is_last ? UINT64_MAX : 0;
    for (std::uint32_t ring = 0; ring < rings_.size(); ++ring) read(ring);
    if (pending_.empty()) return;
    for (const Record &record : pending_) settled_ns = std::max(settled_ns, record.time_ns);
    for (std::uint32_t ring = 0; ring < rings_.size(); ++ring) read(ring);

    std::vector<std::pair<std::uint64_t, std::size_t>> order;
    order.reserve(pending_.size());
    for (const Record &record : pending_) order.emplace_back(record.time_ns, order.size());
    std::ranges::stable_sort(order, {}, [](const auto &entry) { return entry.first; });
    for (const auto &[time_ns, place] : order) {
        if (time_ns <= settled_ns) sink(pending_[place]);
    }
    std::erase_if(pending_, [&](const Record &record) { return record.time_ns <= settled_ns; });
}

}  // namespace hwtally::cli
