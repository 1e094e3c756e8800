#include "client/cli/measure/profile/recorder.hpp"

#include <algorithm>
#include <cmath>

#include "client/cli/result/evaluate.hpp"

namespace hwtally::cli {

bool has_shared_events(const CountedGroup &counted) {
    return std::ranges::any_of(counted.meanings, [](const EventMeaning &meaning) {
        return !meaning.shared_by.empty() && !meaning.mode.empty();
    });
}

Recorder::Recorder(CountedGroup counted, pid_t command, std::uint64_t period_ns)
    : counted_(std::move(counted)),
      command_(command),
      period_ns_(period_ns),
      has_shared_events_(has_shared_events(counted_)),
      is_sampled_(counted_.meanings.size()),
      is_counted_by_sampler_(is_sampled_),
      profile_{.period_s = seconds_of(period_ns)} {}

void Recorder::add_sampler(const side_sampler &sampler) {
    if (sampler.source < is_sampled_.size()) {
        is_sampled_[sampler.source] = true;
        is_counted_by_sampler_[sampler.source] = sampler.period == 0;
    } else if (sampler.source != SIDE_CLOCK && sampler.source != SIDE_STACKS) {
        return;
    }
    samplers_[sampler.id] = sampler;
}

void Recorder::Tally::add(const Tally &other) {
    samples += other.samples;
    events.resize(std::max(events.size(), other.events.size()));
    for (std::size_t i = 0; i < other.events.size(); ++i) {
        events[i].sum += other.events[i].sum;
        events[i].squares += other.events[i].squares;
    }
}

void Recorder::add_sample(const Record &sample, SampledThreads::Thread &thread) {
    const auto found = samplers_.find(sample.sampler);
    if (found == samplers_.end()) return;
    const side_sampler &sampler = found->second;
    if (sampler.source == SIDE_STACKS) {
        if (const auto category = calls_.add(sample, *thread.space, code_)) ++thread.callers[*category];
        return;
    }
    Code::Place &place = code_.place_at(thread.space->find(sample.registers.address));
    tallies_.resize(code_.size());
    Tally &tally = tallies_[place.function];
    if (sampler.source != SIDE_CLOCK) {
        const auto period = static_cast<double>(sampler.period != 0 ? sampler.period : sample.amount);
        tally.events.resize(is_sampled_.size());
        tally.events[sampler.source].sum += period;
        tally.events[sampler.source].squares += period * period;
        return;
    }
    ++place.samples;
    ++tally.samples;
    const auto category = code_[place.function].category;
    ++(category ? thread.samples[*category] : thread.samples_for_callers);
    if (has_shared_events_ && first_) {
        shared_.add_sample(sample.time_ns - first_->time_ns,
                           category == Category::openmp ? std::nullopt : std::optional(place.function));
    }
}

void Recorder::add(const Record &record) {
    using enum Record::Kind;
    if (!first_ && record.kind == exec) first_ = record;
    threads_.follow(record);
    if (record.kind == lost) profile_.lost_records += record.amount;
    if (record.kind == throttle) ++profile_.throttles;
    if (record.kind == sample) add_sample(record, threads_.of(record));
    if (record.kind != map || !first_) return;
    // The numbers are those of the daemon's PID namespace.
    const pid_t own_pid = first_->pid == command_ ? record.pid : record.pid == first_->pid ? command_ : 0;
    code_.add_mapping(record, own_pid, *threads_.of(record).space);
}

// A function gets the share of an event's total that it has of the samples, each weighed by its period. What
// the samples do not add up to, as when some were lost or the counter had to wait, lowers the coverage.
SampledRow Recorder::estimate(const Tally &own, const Tally &all, const ProfileTotals &totals) const {
    const auto samples = static_cast<double>(own.samples);
    const double time_share = all.samples == 0 ? 0 : samples / static_cast<double>(all.samples);
    const std::uint64_t time_ns = own.samples * period_ns_, span_ns = std::max(time_ns, period_ns_);
    const double timed = std::max(profile_.coverage(), 0.001);
    const auto share_of = [](std::uint64_t ns, double share) {
        return static_cast<std::uint64_t>(std::ceil(static_cast<double>(ns) * share));
    };
    SampledRow sampled{{time_ns}, profile_.period_s * std::sqrt(samples * (1 - time_share) + 1)};
    for (std::size_t i = 0; i < is_sampled_.size(); ++i) {
        const Value total = totals.row.counts.at(i).value();
        const EventMeaning &meaning = counted_.meanings[i];
        Count &count = sampled.row.counts.emplace_back(Count{0, span_ns});
        double &error = sampled.errors.emplace_back();
        const Weights mine = i < own.events.size() ? own.events[i] : Weights();
        const Weights sum = i < all.events.size() ? all.events[i] : Weights();
        if (!total.number) {
            count = Count::missing(total.reason, total.code);
        } else if (meaning.unit == "ns") {
            count = {time_ns, span_ns, share_of(span_ns, 1 / timed - 1)};
        } else if (!meaning.shared_by.empty()) {
            if (!totals.had_sockets_alone)
                count = Count::missing("it is counted for a whole " + meaning.shared_by +
                                       ", where others ran too");
        } else if (!is_sampled_[i]) {
            count =
                Count::missing("it can't be sampled: that takes a counter of user mode that can interrupt");
        } else if (is_counted_by_sampler_[i] &&
                   sum.sum < timed * static_cast<double>(totals.row.counts[i].raw) / 4) {
            count = Count::missing("its interrupts came too seldom or too late to stand for its events");
        } else if (sum.sum == 0) {
            error = *total.number;
        } else {
            const double counted = std::max(totals.share_on_its_cpus, timed);
            // A software event's total has the kernel's part too, so its samples have to do.
            const double seen = is_counted_by_sampler_[i] ? sum.sum / std::max(*total.number, 1.0) : timed;
            // The function's time lacks what the clock's samples have missed, and so must its counts.
            const double share = mine.sum / sum.sum, factor = std::min(timed / counted, 1.0) / seen;
            const std::uint64_t running_ns = std::min(share_of(span_ns, std::min(seen, 1.0)), span_ns);
            const double raw = std::round(std::min({mine.sum, mine.sum * factor, 0x1p62}));
            count = {static_cast<std::uint64_t>(raw), running_ns, span_ns - running_ns,
                     mine.sum * factor - raw};
            // The last term stands for the sample that it may just have missed.
            error = factor * std::sqrt(std::pow(1 - share, 2) * mine.squares +
                                       share * share * std::max(sum.squares - mine.squares, 0.0) +
                                       std::pow(sum.squares / sum.sum, 2));
        }
    }
    return sampled;
}

Profile Recorder::finish(const ProfileTotals &totals, Notes &warnings) {
    threads_.finish(profile_, totals.cpu_s, totals.system_s);
    tallies_.resize(code_.size());
    const std::vector<Function> described = code_.describe(warnings);
    std::vector<double> seconds;
    std::map<std::pair<std::string, std::string>, std::pair<FunctionId, Tally>> functions;
    Tally all;
    for (FunctionId id = 0; id < described.size(); ++id) {
        seconds.push_back(static_cast<double>(tallies_[id].samples) * profile_.period_s);
        all.add(tallies_[id]);
        functions.try_emplace({described[id].path, described[id].symbol}, id, Tally())
            .first->second.second.add(tallies_[id]);
    }
    for (const auto &[key, entry] : functions) {
        const auto &[id, tally] = entry;
        if (tally.samples == 0) continue;
        Function &function = profile_.functions.emplace_back(described[id]);
        SampledRow sampled = estimate(tally, all, totals);
        function.samples = tally.samples;
        function.threads = totals.had_sockets_alone ? shared_.estimate(id, counted_, sampled) : 0;
        function.time_error_s = sampled.time_error_s;
        function.total = evaluate_samples(counted_, sampled);
    }
    profile_.rank_functions();
    CallAdder adder(profile_);
    calls_.add_calls(described, seconds, adder);
    for (const Frame &frame :
         {Frame{Frame::kernel, Category::kernel}, {Frame::unsampled, Category::unsampled}}) {
        if (profile_.split[frame.category] > 0) adder.add(-1, frame, profile_.split[frame.category]);
    }
    return std::move(profile_);
}

}  // namespace hwtally::cli
