#include "client/cli/measure/markers/marker_meter.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "client/cli/measure/counting/usage.hpp"
#include "client/cli/measure/markers/totals.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"
#include "proto/marker_clock.h"

namespace hwtally::cli {
namespace {

using namespace std::chrono_literals;

Notes misuse_warnings(const marker_header &header) {
    // In the order of marker_misuse_kind.
    constexpr std::array<std::pair<const char *, const char *>, MARKER_MISUSE_KINDS> texts{
        {{"a stop of a region that was not open", "stop a region once, on the thread that started it"},
         {"a start of a region that was open",
          "a region can't contain itself; mark a recursion from outside"},
         {"a marker whose name is empty or longer than 1024 bytes", "give it another name"},
         {"a marker for which the 256 MiB of records had no room", "use fewer regions or threads"},
         {"LIKWID_MARKER_WRITE_FILE",
          "link the program again with this release's liblikwid, which writes the file"}}};
    Notes warnings;
    for (std::size_t kind = 0; kind < texts.size(); ++kind) {
        const marker_misuse &misuse = header.misuses[kind];
        if (misuse.count == 0) continue;
        const std::string_view name(misuse.first_name, strnlen(misuse.first_name, sizeof misuse.first_name));
        warnings.push_back(
            {"marker_misuse",
             formatted("{} was ignored{}{}; {}", texts.at(kind).first,
                       misuse.count == 1 ? ": " : formatted(" {} times, first for ", misuse.count),
                       in_quotes(name), texts.at(kind).second)});
    }
    return warnings;
}

std::string no_regions_warning(const marker_header &header) {
    if (header.processes != 0) {
        return "the program has the marker library, but finished no region. Is it compiled with "
               "-DHWTALLY_MARKERS, and does it reach a start and its stop?";
    }
    return "the program reported no region. Likely causes: it has no markers, or was compiled without "
           "-DHWTALLY_MARKERS; or it runs with a cleared environment, as another user, on another host, or "
           "in a container that lacks the host's IPC namespace and the daemon's socket";
}

class MarkerMeter final : public Meter {
  public:
    MarkerMeter(std::unique_ptr<Meter> inner, MarkerMemory &memory, const CountRequest &request)
        : inner_(std::move(inner)), memory_(memory), request_(request) {
        account_to_fill() = inner_->account();
        const MarkerAccess &access = account().marker_access;
        memory_.describe(account().groups, access.socket, access.token);
        for (const std::size_t g : access.groups_of_markers)
            totals_.try_emplace(g, memory_, g, events_of(g), request.cpus);
    }

    void start() override {
        inner_->start();
        started_at_ = Clock::now();
        if (request_.sample_period > 0ns) timeline_start_ns_ = marker_nanoseconds();
    }

    int descriptor() const override { return inner_->descriptor(); }

    Clock::time_point next_due() const override {
        const auto next_turn = account().groups.size() == 1 ? Clock::time_point::max()
                                                            : started_at_ + (turns_ + 1) * turn_length();
        return std::min(inner_->next_due(), next_turn);
    }

    void serve(const SampleSink &sink) override {
        const auto turns = (Clock::now() - started_at_) / turn_length();
        if (std::exchange(turns_, turns) != turns && account().groups.size() > 1)
            memory_.set_turn(++turn_ % account().groups.size());
        inner_->serve(with_marker_totals(sink));
    }

    Reading stop(const std::optional<CommandEnd> &end, const SampleSink &sink) override {
        Reading reading = inner_->stop(end, with_marker_totals(sink));
        Account &account = account_to_fill();
        account.notes = inner_->account().notes;
        account.warnings = inner_->account().warnings;
        account.has_gap = inner_->account().has_gap;
        std::vector<std::string> left_open;
        for (std::size_t g = 0; g < account.groups.size(); ++g) {
            account.groups[g].meanings = inner_->account().groups[g].meanings;
            account.marked.push_back(read_regions(memory_, g, events_of(g), left_open));
        }
        for (const auto &[place, share] : inner_->account().seen_in_user_mode) {
            for (Region &region : account.marked[place.first].regions) {
                for (ThreadRegion &thread : region.threads)
                    thread.row.counts[place.second] =
                        thread.row.counts[place.second].at_least(share.seen, share.all);
            }
        }
        for (auto &[g, totals] : totals_) {
            reading.groups[g] = totals.total();
            account.marked[g].total_covers = totals.covered_threads();
        }
        add_remarks(left_open);
        return reading;
    }

  private:
    std::chrono::nanoseconds turn_length() const {
        return request_.rotation > 0ns        ? request_.rotation
               : request_.sample_period > 0ns ? request_.sample_period
                                              : 100ms;
    }

    MarkedEvents events_of(std::size_t group) const {
        const auto &known = account().marker_access.obstacles;
        const auto &meanings = account().groups[group].meanings;
        MarkedEvents events{known.empty() ? std::vector<std::string>(meanings.size()) : known[group],
                            meanings};
        for (std::size_t i = 0; i < meanings.size(); ++i) {
            if (account_of(account().groups[group].group.events[i].name) == MARKER_CPU_NS)
                events.cpu_clocks.insert(i);
        }
        events.counts_turns_alone = request_.counts_turns_alone;
        events.timeline_start_ns = timeline_start_ns_;
        return events;
    }

    SampleSink with_marker_totals(const SampleSink &sink) {
        return [this, &sink](Reading sample) {
            for (auto &[g, totals] : totals_) sample.groups[g] = totals.next_sample();
            sink(sample);
        };
    }

    void add_remarks(const std::vector<std::string> &left_open) {
        Account &account = account_to_fill();
        std::ranges::copy(misuse_warnings(memory_.header()), std::back_inserter(account.warnings));
        if (!left_open.empty()) {
            const std::string others =
                left_open.size() == 1 ? "" : formatted(", as were {} more", left_open.size() - 1);
            account.warnings.push_back(
                {"open_region",
                 formatted("the region {} was still open at the end{}; an unfinished call is not counted",
                           in_quotes(left_open[0]), others)});
        }
        if (memory_.is_damaged()) {
            account.warnings.push_back(
                {"damaged_markers",
                 "the program has overwritten the markers' memory, so regions may be missing or wrong; look "
                 "for a stray pointer in it"});
        }
        if (std::ranges::all_of(account.marked,
                                [](const MarkedGroup &marked) { return marked.regions.empty(); })) {
            account.warnings.push_back({"no_regions", no_regions_warning(memory_.header())});
        } else if (!request_.cpus.empty() && !request_.is_pinned) {
            account.notes.push_back(
                {"markers_on_any_cpu", "markers follow their threads to any CPU; -c does not limit them"});
        }
    }

    std::unique_ptr<Meter> inner_;
    MarkerMemory &memory_;
    const CountRequest request_;
    std::map<std::size_t, MarkerTotals> totals_;
    Clock::time_point started_at_;
    std::optional<std::uint64_t> timeline_start_ns_;
    std::int64_t turns_ = 0;  // periods that have passed
    std::size_t turn_ = 0;    // which skips no group after a delay
};

}  // namespace

std::unique_ptr<Meter> with_markers(std::unique_ptr<Meter> meter, MarkerMemory &memory,
                                    const CountRequest &request) {
    return std::make_unique<MarkerMeter>(std::move(meter), memory, request);
}

}  // namespace hwtally::cli
