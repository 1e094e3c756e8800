#include "client/cli/commands/mpirun/agents.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <nlohmann/json.hpp>

#include "client/cli/render/terminal/messages.hpp"
#include "client/cli/result/result_json.hpp"
#include "client/cli/result/timeline.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"

namespace hwtally::cli {

using namespace std::chrono_literals;

Agents::Agents(const Arguments &command, Signals &signals) : signals_(signals), launcher_name_(command[0]) {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0)
        throw Error(Fault::system, "can't make a pipe: " + errno_text(errno), "check ulimit -n");
    stream_.reset(ends[0]);
    const Descriptor far_end(ends[1]);
    launcher_.emplace(command, signals, [&] {
        setsid();  // Ctrl-C is for the ranks, and their results must still come home
        prctl(PR_SET_PDEATHSIG, SIGTERM);
        setenv("OMPI_MCA_odls_base_sigkill_timeout", "0", 1);
        dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
        dup2(far_end.get(), STDOUT_FILENO);
        dup2(far_end.get(), STDERR_FILENO);
    });
    if (const auto failure = launcher_->release()) throw Error(failure->error);
}

Agents::~Agents() {
    try {
        stop();
    } catch (const std::exception &) {
        launcher_->forward({SIGKILL, false});
    }
}

void Agents::note(const Error &error) {
    const auto is_same = [&](const Error &known) { return std::string_view(known.what()) == error.what(); };
    if (std::ranges::none_of(outcomes_.errors, is_same)) outcomes_.errors.push_back(error);
}

void Agents::take_part_of_result(const Document &message) {
    const std::uint64_t rank = message.at("of");
    const JsonValue part(message);
    if (part["result"]) {
        Result read = read_result(part["result"]);
        check_rank(read);
        arriving_[rank].result = std::move(read);
    }
    const auto arriving = arriving_.find(rank);
    if (!part["samples"] || arriving == arriving_.end()) return;
    auto &[result, timeline] = arriving->second;
    const std::size_t group = message.at("group");
    if (!timeline) result.timeline = timeline = std::make_shared<Timeline>();
    try {
        timeline->begin_series();
        for (const JsonValue &sample : part["samples"].items())
            timeline->add(read_sample(sample, group, result.groups.at(group).figures));
    } catch (const Error &error) {
        result.timeline.reset();
        add_notes(result.warnings, {{"lost_timeline", error.what()}});
    }
}

void Agents::take_ending(const Document &message) {
    const std::uint64_t rank = message.at("ended");
    outcomes_.running.erase(rank);
    ++outcomes_.ended;
    if (!message.value("interrupted", false)) {
        if (message.at("status") == 0) ++outcomes_.ended_well;
        if (message.at("status") != 0) outcomes_.failures.push_back(message.at("status"));
    }
    if (message.contains("failure")) throw_if_error(message.at("failure"));
    if (auto arrived = arriving_.extract(rank))
        outcomes_.results.push_back(std::move(arrived.mapped().result));
    if (message.value("placement", Document()).is_null()) return;
    for (const std::string warning : message.at("placement").at("warnings"))
        outcomes_.warnings.push_back(formatted("rank {}: {}", rank, warning));
}

void Agents::take(std::size_t host, const Document &message) {
    try {
        throw_if_error(message);
        if (message.contains("began")) outcomes_.running.insert(message.at("began").get<std::uint64_t>());
        if (message.contains("of")) take_part_of_result(message);
        if (message.contains("ended")) take_ending(message);
        if (!message.contains("hosts")) return;
        host_count_ = message.at("hosts");
        hosts_[host] = {
            message.at("name"), message.at("node"), {message.at("listed"), message.at("domains")}};
    } catch (const Error &error) {
        note(error);
    }
}

bool Agents::listen(std::chrono::milliseconds patience) {
    std::array<pollfd, 2> watched{{{signals_.descriptor(), POLLIN, 0}, {stream_.get(), POLLIN, 0}}};
    if (poll(watched.data(), watched.size(), static_cast<int>(patience.count())) == 0) return false;
    while (const auto signal = signals_.take()) {
        if (forwarded_to_ != nullptr) forwarded_to_->forward(*signal);
        if (signal->asks_to_end()) interruption_ = signal->number;
    }
    if (watched[1].revents == 0) return true;
    std::string block(1 << 16, '\0');
    block.resize(std::max<ssize_t>(read(stream_.get(), block.data(), block.size()), 0));
    if (block.empty()) stream_.reset();
    for (const auto &[host, message] : frames_.take(block)) take(host, message);
    return true;
}

std::optional<std::vector<AgentHost>> Agents::await_hosts() {
    const auto began = Clock::now();
    bool has_warned = false;
    while (hosts_.size() < host_count_ && outcomes_.errors.empty() && interruption_ == 0) {
        const bool is_over = launcher_->has_ended() || Clock::now() > began + 10min;
        if (!listen(is_over ? 0s : 1s) && is_over) {
            std::fputs(frames_.other_text().c_str(), stderr);
            throw Error(
                Fault::unavailable, launcher_name_ + " could not start hwtally on every host",
                "see the launcher's own words above, if any; else check that each has it at the same path");
        }
        if (Clock::now() < began + 20s || std::exchange(has_warned, true)) continue;
        std::fputs(frames_.other_text().c_str(), stderr);
        print_warning("still waiting for " + launcher_name_ + " to start hwtally on every host");
    }
    if (!outcomes_.errors.empty()) throw Error(outcomes_.errors.front());
    if (interruption_ != 0) return std::nullopt;
    std::vector<AgentHost> hosts;
    for (auto &[index, host] : hosts_) hosts.push_back(std::move(host));
    return hosts;
}

void Agents::collect(std::size_t ranks, bool will_end) {
    // A rank that was never started sends no word, so silence has to tell.
    while (outcomes_.ended < ranks && stream_ && listen(outcomes_.running.empty() ? 1s : 30s)) continue;
    if (will_end && outcomes_.ended == ranks) await_end(10s);
    stop();
}

void Agents::await_end(std::chrono::seconds patience) {
    const auto deadline = Clock::now() + patience;
    while (!launcher_->has_ended() && Clock::now() < deadline) listen(100ms);
}

void Agents::stop() {
    for (const int signal : {SIGTERM, SIGKILL}) {
        if (launcher_->reap()) break;
        launcher_->forward({signal, false});
        await_end(10s);
    }
    while (stream_ && listen(0s)) continue;
    launcher_->reap();
}

}  // namespace hwtally::cli
