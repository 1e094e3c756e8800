// The one process on each host that counts. It is launched apart from the ranks, so it outlives them when
// their launcher kills them all.

#include <poll.h>

#include <algorithm>
#include <cstdlib>
#include <deque>
#include <list>
#include <nlohmann/json.hpp>
#include <numeric>

#include "client/cli/commands/mpirun/channel.hpp"
#include "client/cli/commands/mpirun/plan.hpp"
#include "client/cli/measure/counting/provenance.hpp"
#include "client/cli/measure/counting/usage_watcher.hpp"
#include "client/cli/measure/markers/marker_meter.hpp"
#include "client/cli/measure/placement/cpus.hpp"
#include "client/cli/measure/process/child.hpp"
#include "client/cli/measure/process/launch.hpp"
#include "client/cli/measure/profile/profile_meter.hpp"
#include "client/cli/measure/roofline/roofline.hpp"
#include "client/cli/result/result_json.hpp"
#include "client/cli/result/timeline.hpp"
#include "common/os/environment.hpp"
#include "common/os/files.hpp"
#include "common/os/unix_socket.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"

namespace hwtally::cli {
namespace {

using namespace std::chrono_literals;

struct ServedRank {
    Channel channel;
    std::optional<std::uint64_t> rank;
    CountRequest request;
    std::unique_ptr<MarkerMemory> markers;
    std::unique_ptr<Meter> meter;
    std::time_t started = 0;
    Document end;  // its last message
    std::optional<Reading> reading;
    std::shared_ptr<Timeline> timeline = std::make_shared<Timeline>();
    std::optional<Error> timeline_failure;

    // A timeline that can't be kept must not cost the totals.
    SampleSink sample_sink() {
        return [this](const Reading &sample) {
            try {
                for (std::size_t g = 0; g < sample.groups.size() && !timeline_failure; ++g) {
                    const Row &total = sample.groups[g].total;
                    if (total.time_ns > 0) timeline->add(g, sample.elapsed_ns, {total});
                }
            } catch (const Error &error) {
                timeline_failure = error;
            }
        };
    }
};

std::optional<CommandEnd> command_end_of(const Document &end) {
    if (!end.contains("usage")) return std::nullopt;
    const std::vector<std::uint64_t> fields = end.at("usage");
    Usage usage{fields.at(0), fields.at(1), fields.at(2)};
    if (fields.at(3) != UINT64_MAX) usage.switches = fields.at(3);
    usage.system_ns = fields.at(4);
    return CommandEnd{std::chrono::nanoseconds(end.at("time_ns").get<std::int64_t>()), usage};
}

class Agent {
  public:
    Agent(const RunPlan &plan, const Launch &launch)
        : plan_(plan), index_(launch.rank.value_or(0)), offer_(HostOffer::of(plan.pattern)) {
        if (connect_unix(plan.socket_name(), SOCK_STREAM))
            throw Error(Fault::usage, "the host is listed twice", "list each host under one name");
        listener_ = listen_unix(plan.socket_name(), SOCK_STREAM);
        const Slots all =
            offer_.slots(plan.pattern, plan.pattern.is_pinned ? offer_.capacity(plan.pattern) : 1);
        if (plan.counts) link_.emplace(all.front());
        if (link_) node_ = provenance_here(*link_);
        signals_.emplace();
        if (link_) try_counting(all.front());
        send_home(index_, {{"hosts", launch.ranks},
                           {"name", launch.host},
                           {"node", environment_variable("SLURMD_NODENAME", launch.host)},
                           {"listed", offer_.listed},
                           {"domains", offer_.domains}});
    }

    void serve() {
        while (!is_stopped_ && (slots_.empty() || ended_ < slots_.size() || !to_deliver_.empty())) {
            if (!take_events() && !to_deliver_.empty()) deliver_next();
            for (ServedRank &rank : ranks_) {
                if (rank.meter) rank.meter->serve(rank.sample_sink());
            }
        }
        for (auto rank = ranks_.begin(); rank != ranks_.end();) end(rank++, {});
        while (!to_deliver_.empty()) deliver_next();
    }

  private:
    using Place = std::list<ServedRank>::iterator;

    CountRequest request_for(const std::vector<int> &cpus) const {
        CountRequest request = plan_.request;
        request.program = plan_.program[0];
        request.is_pinned = !cpus.empty();
        request.cpus = without_repeats(cpus);
        if (request.profile) request.profile->readers = std::max<std::size_t>(slots_.size(), 1);
        return request;
    }

    std::unique_ptr<Meter> open_meter(const CountRequest &request) {
        if (request.profile) return open_profile_meter(*link_, request);
        return denial_ ? open_usage_meter(request, *denial_) : open_daemon_meter(*link_, request);
    }

    // So that no rank starts on any host if this one can't count.
    void try_counting(const std::vector<int> &cpus) {
        const Child held({"true"}, *signals_);
        CountRequest request = request_for(cpus);
        request.pid = held.pid();
        if (request.sample_period > 0ns) Timeline().open_file();
        try {
            open_meter(request);
        } catch (const Error &error) {
            if (error.fault() != Fault::perf_denied) throw;
            open_usage_meter(request, denial_.emplace(error));
            node_.daemon.reset();
        }
    }

    // Reports wait until nothing else does, since a socket's counters run on until a rank's meter is stopped.
    int patience_ms() const {
        if (!to_deliver_.empty()) return 0;
        auto due = Clock::now() + 1h;
        for (const ServedRank &rank : ranks_) due = rank.meter ? std::min(due, rank.meter->next_due()) : due;
        return static_cast<int>(
            std::max(std::chrono::ceil<std::chrono::milliseconds>(due - Clock::now()), 0ms).count());
    }

    bool take_events() {
        std::vector<pollfd> watched{
            {signals_->descriptor(), POLLIN, 0}, {STDERR_FILENO, 0, 0}, {listener_.get(), POLLIN, 0}};
        for (const ServedRank &rank : ranks_) watched.push_back({rank.channel.descriptor(), POLLIN, 0});
        for (const ServedRank &rank : ranks_) {
            if (rank.meter) watched.push_back({rank.meter->descriptor(), POLLIN, 0});
        }
        if (poll(watched.data(), watched.size(), patience_ms()) <= 0) return false;
        auto event = watched.begin() + 3;
        for (auto rank = ranks_.begin(); rank != ranks_.end();) {
            const auto served = rank++;
            if (event++->revents != 0) answer(served);
        }
        if (watched[2].revents != 0) {
            Channel channel(Descriptor(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)));
            if (channel.has_own_peer()) ranks_.push_back({std::move(channel)});
        }
        is_stopped_ = watched[1].revents != 0;
        while (const auto signal = signals_->take()) is_stopped_ = is_stopped_ || signal->asks_to_end();
        return true;
    }

    void answer(Place rank) {
        const Document message = rank->channel.receive();
        if (message.is_null() || message.contains("status")) return end(rank, message);
        try {
            rank->channel.send(message.contains("pid") ? start(*rank, message) : place(*rank, message));
        } catch (const Error &error) {
            rank->meter.reset();
            rank->channel.send(error_message(error));
        }
    }

    Document place(ServedRank &rank, const Document &message) {
        const std::vector<std::size_t> counts = message.at("ranks_by_host");
        const std::size_t on_host = message.at("on_host");
        rank.rank = message.at("rank");
        send_home(index_, {{"began", *rank.rank}});
        node_.rank_count = static_cast<int>(std::reduce(counts.begin(), counts.end()));
        if (slots_.empty()) slots_ = offer_.slots(plan_.pattern, counts.at(index_));
        if (on_host >= slots_.size() || !taken_slots_.insert(on_host).second) {
            throw Error(Fault::usage,
                        formatted("the launcher put more than {} ranks on a host", slots_.size()),
                        "leave out its options that choose hosts or count ranks; use -H, --hostfile and -n");
        }
        rank.request = request_for(slots_[on_host]);
        if (rank.request.has_markers) rank.markers = std::make_unique<MarkerMemory>();
        return {{"cpus", slots_[on_host]}, {"markers", rank.markers ? rank.markers->address() : ""}};
    }

    Document start(ServedRank &rank, const Document &message) {
        if (!link_) return Document::object();
        CountRequest &request = rank.request;
        request.pid = message.at("pid");
        rank.meter = open_meter(request);
        if (rank.markers) rank.meter = with_markers(std::move(rank.meter), *rank.markers, request);
        rank.meter->start();
        rank.started = std::time(nullptr);
        return Document::object();
    }

    // Without a last message, it was killed.
    void end(Place rank, const Document &message) {
        rank->end = message.is_null() ? Document{{"status", 128 + SIGKILL}, {"interrupted", true}} : message;
        if (rank->meter && !message.contains("failure"))
            rank->reading = rank->meter->stop(command_end_of(message), rank->sample_sink());
        rank->channel.send(Document::object());
        if (rank->rank) {
            ++ended_;
            to_deliver_.push_back(std::move(*rank));
        }
        ranks_.erase(rank);
    }

    Result result_of(const ServedRank &rank, Reading reading) {
        const Meter::Account &account = rank.meter->account();
        const bool was_interrupted = rank.end.at("interrupted");
        Result result{.exit_status = rank.end.at("status").get<int>(),
                      .is_partial = account.has_gap || was_interrupted,
                      .origin = node_,
                      .warnings = account.warnings,
                      .notes = account.notes};
        Provenance &origin = result.origin;
        origin.command = plan_.program;
        origin.pid = rank.request.pid;
        origin.cpus = rank.request.cpus;
        origin.places = cpu_places(origin);
        origin.started = utc_text(rank.started);
        origin.rank = rank.rank;
        if (const JsonValue placement = JsonValue(rank.end)["placement"]) {
            origin.placement = read_placement(placement);
            add_notes(result.warnings, notes_with("placement", origin.placement->warnings));
        }
        if (denial_ && !rank.end.contains("usage")) forget_counts(reading);
        result.usage = read_usage(JsonValue(rank.end)["accounts"]);
        if (result.usage) allow_for_unaccounted(*result.usage, reading.on_cpu_ns);
        RawCounts raw{.groups = account.groups, .marked = account.marked, .profile = account.profile};
        raw.add_run(std::move(reading));
        if (was_interrupted)
            result.notes.push_back({"interrupted", "it was interrupted, so its result is partial"});
        add_notes(result.notes, note_on_time_elsewhere(raw, 0.01));  // MPI_Init visits every CPU for a moment
        if (origin.daemon) result.roofline = find_roofline(raw, origin, *link_);
        evaluate(std::move(raw), result);
        if (rank.timeline_failure) {
            result.warnings.push_back({"lost_timeline", rank.timeline_failure->what()});
        } else if (!rank.timeline->empty()) {
            result.timeline = rank.timeline;
        }
        return result;
    }

    static void forget_counts(Reading &reading) {
        for (GroupReading &group : reading.groups) {
            std::ranges::fill(group.total.counts,
                              Count::missing("wait4's account was lost with a killed rank"));
            for (Row &row : group.cpus) row.counts = group.total.counts;
        }
    }

    // The samples follow in batches, so that neither end holds a long timeline in memory.
    void send_result(std::uint64_t rank, const Result &result) {
        constexpr std::size_t batch = 256;
        send_home(index_, {{"of", rank}, {"result", whole_document(result)}});
        for (std::size_t g = 0; g < result.groups.size(); ++g) {
            Document samples = Document::array();
            const auto send = [&] {
                send_home(
                    index_,
                    {{"of", rank}, {"group", g}, {"samples", std::exchange(samples, Document::array())}});
            };
            const auto add = [&](const Sample &sample) {
                samples.push_back(sample_document(result.groups[g].figures, sample));
                if (samples.size() == batch) send();
            };
            result.for_each_sample(add, g);
            if (!samples.empty()) send();
        }
    }

    void deliver_next() {
        const ServedRank &rank = to_deliver_.front();
        Document message = rank.end;
        message["ended"] = rank.rank.value_or(0);
        if (rank.reading) {
            send_result(rank.rank.value_or(0), result_of(rank, *rank.reading));
            message.erase("placement");
            message.erase("accounts");
        }
        is_stopped_ = !send_home(index_, message) || is_stopped_;
        to_deliver_.pop_front();
    }

    const RunPlan &plan_;
    const std::size_t index_;
    const HostOffer offer_;
    Descriptor listener_;
    std::optional<DaemonLink> link_;
    std::optional<Signals> signals_;
    std::optional<Error> denial_;
    Provenance node_;
    Slots slots_;
    std::set<std::size_t> taken_slots_;
    std::list<ServedRank> ranks_;
    std::deque<ServedRank> to_deliver_;
    std::size_t ended_ = 0;
    bool is_stopped_ = false;
};

}  // namespace

int run_agent(const RunPlan &plan) {
    const Launch launch = current_launch();
    try {
        raise_file_limit();  // it holds a socket for each rank, and a private daemon inherits the limit
        plan.export_variables();
        // It is no rank, and its errors must not blame a rank's binding.
        for (const char *name : {"OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK", "SLURM_PROCID"})
            unsetenv(name);
        Agent(plan, launch).serve();
    } catch (const Error &error) {
        Document message = error_message(error.at("on " + launch.host));
        send_home(launch.rank.value_or(0), message);
    }
    return 0;  // or the launcher would kill the other agents, and perhaps lose the message
}

}  // namespace hwtally::cli
