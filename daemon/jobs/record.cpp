#include "daemon/jobs/record.hpp"

#include <algorithm>

#include "common/text/text.hpp"

namespace hwtally::daemon {
namespace {

int row_width(const stored::Span &span) {
    return span.cells_size() / std::max(span.cpus_size(), 1);
}

template <typename Number>
void insert_numbers(google::protobuf::RepeatedField<Number> &numbers, int place, int count, Number value) {
    numbers.Resize(numbers.size() + count, value);
    std::rotate(numbers.begin() + place, numbers.end() - count, numbers.end());
}

void add_times(stored::Span &sum, const stored::Span &span) {
    sum.set_group(span.group());
    sum.set_end_ns(span.end_ns());
    sum.set_time_ns(sum.time_ns() + span.time_ns());
    sum.set_cpu_time_ns(sum.cpu_time_ns() + span.cpu_time_ns());
    sum.set_unwatched_ns(sum.unwatched_ns() + span.unwatched_ns());
    sum.set_unwatched_cpu_time_ns(sum.unwatched_cpu_time_ns() + span.unwatched_cpu_time_ns());
    sum.set_turns(sum.turns() + span.turns());
}

void add_over_cpus(stored::Span &sample, const stored::Span &span) {
    add_times(sample, span);
    const int width = row_width(span);
    if (sample.cells_size() < width) sample.mutable_cells()->Resize(width, 0);
    for (int i = 0; i < span.cells_size(); ++i) sample.mutable_cells()->at(i % width) += span.cells(i);
}

void halve(stored::Series::OfGroup &series) {
    google::protobuf::RepeatedPtrField<stored::Span> merged;
    for (int i = 0; i < series.samples_size(); ++i)
        add_over_cpus(i % 2 == 0 ? *merged.Add() : *merged.rbegin(), series.samples(i));
    series.mutable_samples()->Swap(&merged);
    series.set_turns_per_sample(2 * series.turns_per_sample());
}

}  // namespace

void add_by_cpu(stored::Span &sum, const stored::Span &span) {
    add_times(sum, span);
    const int width = row_width(span);
    for (int from = 0; from < span.cpus_size(); ++from) {
        const int to = row_for(sum, static_cast<int>(span.cpus(from)), width);
        sum.mutable_busy_ns()->at(to) += span.busy_ns(from);
        for (int i = 0; i < width; ++i)
            sum.mutable_cells()->at(to * width + i) += span.cells(from * width + i);
    }
}

int row_for(stored::Span &span, int cpu, int width) {
    const auto number = static_cast<std::uint32_t>(cpu);
    const auto row = static_cast<int>(std::ranges::lower_bound(span.cpus(), number) - span.cpus().begin());
    if (row < span.cpus_size() && span.cpus(row) == number) return row;
    insert_numbers(*span.mutable_cpus(), row, 1, number);
    insert_numbers<std::uint64_t>(*span.mutable_busy_ns(), row, 1, 0);
    insert_numbers<std::uint64_t>(*span.mutable_cells(), row * width, width, 0);
    return row;
}

void add_gap(google::protobuf::RepeatedPtrField<stored::Gap> &gaps, const std::string &cause,
             std::uint64_t start_ns, std::uint64_t end_ns) {
    if (gaps.empty() || gaps.rbegin()->end_ns() != start_ns || gaps.rbegin()->cause() != cause) {
        if (gaps.size() >= JobRecord::most_gaps) return;
        stored::Gap &added = *gaps.Add();
        added.set_cause(cause);
        added.set_start_ns(start_ns);
    }
    gaps.rbegin()->set_end_ns(end_ns);
}

void JobRecord::add_to_totals(const stored::Turn &turn) {
    job.set_turns(turn.number());
    job.set_elapsed_ns(turn.span().end_ns());
    *job.mutable_usage() = turn.usage();
    if (turn.has_accounts()) *job.mutable_accounts() = turn.accounts();
    add_by_cpu(job.mutable_totals()->at(static_cast<int>(turn.span().group())), turn.span());
    for (const stored::Span &span : turn.off_turn()) {
        while (job.off_turn_totals_size() < job.totals_size()) job.add_off_turn_totals();
        stored::Span &sum = job.mutable_off_turn_totals()->at(static_cast<int>(span.group()));
        add_times(sum, turn.span());
        add_by_cpu(sum, span);
    }
    for (const stored::Gap &gap : turn.gaps())
        add_gap(*job.mutable_gaps(), gap.cause(), gap.start_ns(), gap.end_ns());
}

void JobRecord::add_turn(const stored::Turn &turn, std::uint64_t most_samples) {
    add_to_totals(turn);
    if (job.groups().empty()) return;
    while (series.groups_size() < job.groups_size()) series.add_groups()->set_turns_per_sample(1);
    auto &own = series.mutable_groups()->at(static_cast<int>(turn.span().group()));
    const auto last_is_full = [&] {
        return own.samples().empty() || own.samples().rbegin()->turns() >= own.turns_per_sample();
    };
    if (last_is_full() && static_cast<std::uint64_t>(own.samples_size()) >= most_samples) halve(own);
    add_over_cpus(last_is_full() ? *own.add_samples() : *own.mutable_samples()->rbegin(), turn.span());
}

void JobRecord::note(const Note &note) {
    constexpr int most_notes = 32;
    const std::string valid = valid_utf8(note.text);
    if (job.notes_size() < most_notes && std::ranges::count(job.notes(), valid) == 0)
        add_note(job, {note.code, valid});
}

JobReport JobReport::of_ended(JobRecord record) {
    const char *counting = record.job.groups().empty() ? "off" : "on";
    return {std::move(record), {}, {}, counting};
}

}  // namespace hwtally::daemon
