#include "daemon/sessions/marked_process.hpp"

#include "common/text/format.hpp"
#include "daemon/planning/allow_list.hpp"
#include "daemon/policy/ownership.hpp"
#include "daemon/sources/refusals.hpp"

namespace hwtally::daemon {
namespace {

constexpr const char *other_kind_has_hardware =
    "a process has hardware events in one kind of region alone, of one thread or of all: the kind that it "
    "used first";

void set_cause(side_reply &reply, const std::string &cause) {
    cause.copy(reply.cause, sizeof reply.cause - 1);
}

GroupPlan as_asked(const GroupPlan &plan, const side_request &request) {
    if ((request.flags & SIDE_WITHOUT_HARDWARE) == 0) return plan;
    return without_events(
        plan, [](const Event &event) { return event.is_hardware(); },
        Error(Fault::unsupported, other_kind_has_hardware, ""));
}

bool sees_sibling_threads(const GroupPlan &plan, const Processor &processor) {
    return std::ranges::any_of(plan.events, [&](const Event &event) {
        return !event.obstacle && event.is_multiplexed() &&
               std::ranges::any_of(event.all_parts(), [&](const EventPart &part) {
                   return check_allow_list(part, processor).sees_other_threads;
               });
    });
}

}  // namespace

SideAnswer SideAnswer::of_failure(const Error &error) {
    SideAnswer answer;
    answer.reply.has_failed = 1;
    set_cause(answer.reply, formatted("{}; {}", error.what(), error.remedy()));
    return answer;
}

const Process &MarkedProcess::own_process() const {
    if (!caller_.process) {
        throw Error(Fault::denied, "the daemon can't see the marked process",
                    "run the daemon in the program's PID namespace, or in one above it");
    }
    return *caller_.process;
}

// Opened switched off, and checked again before they count: the thread's number may have been reused, or it
// may have run a setuid program, since the first look.
std::vector<KernelGroup> MarkedProcess::open_on_thread(const ThreadLayout &layout, pid_t tid) const {
    const auto thread = own_process().thread_known_to_it_as(tid);
    const auto require_own = [&] {
        if (thread && check_own(caller_, *thread)) return;
        throw Error(Fault::not_found, formatted("the connected process has no thread {}", tid),
                    "ask for the calling thread");
    };
    require_own();
    std::vector<KernelGroup> opened;
    opened.reserve(layout.kernel_groups.size() + 1);
    for (const auto &encodings : layout.kernel_groups) {
        opened.emplace_back(engine_.sources().perf, encodings, KernelGroup::Place{thread->pid()},
                            KernelGroup::Start::later);
    }
    if (layout.fault_alarm) {
        opened.emplace_back(engine_.sources().perf, std::array{*layout.fault_alarm},
                            KernelGroup::Place{.tid = thread->pid(), .is_alarm = true},
                            KernelGroup::Start::later);
    }
    require_own();
    for (KernelGroup &group : std::span(opened).first(layout.kernel_groups.size())) group.set_enabled(true);
    return opened;
}

SideAnswer MarkedProcess::hand_over(const side_request &request, const GroupPlan &plan,
                                    ThreadLayout::Access access) {
    const ThreadLayout layout(plan, engine_.processor(), access);
    const bool is_held = access == ThreadLayout::Access::revocable || (request.flags & SIDE_HELD) != 0;
    held_.erase({request.tid, request.group});
    Held held{engine_.quotas().take(caller_.uid, Resource::descriptors,
                                    layout.counters.size() + (layout.fault_alarm ? 1 : 0))};
    try {
        held.kernel_groups = open_on_thread(layout, static_cast<pid_t>(request.tid));
    } catch (const OpenFailure &failure) {
        // Arm reads no 64-bit counter in user space that it has to make from two.
        if (access <= ThreadLayout::Access::user_reads)
            return hand_over(request, plan, ThreadLayout::Access::system_calls);
        throw explain_refusal(failure.errno_value, Reach::user_mode, engine_.node());
    }

    SideAnswer answer;
    answer.reply.flags = layout.flags | (is_held ? SIDE_HELD : 0);
    answer.reply.count = layout.counters.size();
    answer.reply.cpu_time_event = layout.cpu_time_event;
    if ((request.flags & SIDE_WITHOUT_HARDWARE) != 0) set_cause(answer.reply, other_kind_has_hardware);
    std::ranges::copy(layout.counters, answer.reply.items.counters);
    answer.size += layout.counters.size() * sizeof(side_counter);
    for (const KernelGroup &group : held.kernel_groups) {
        const auto descriptors = group.descriptors();
        answer.descriptors.insert(answer.descriptors.end(), descriptors.begin(),
                                  is_held ? descriptors.begin() + 1 : descriptors.end());
    }
    if (is_held) {
        held_.emplace(std::pair(request.tid, request.group), std::move(held));
    } else {
        answer.given_away = std::move(held.kernel_groups);
    }
    return answer;
}

void MarkedProcess::open_on_all_threads(const side_request &request, const MarkerPlans &markers) {
    const Error is_shared(Fault::unsupported, "it is read socket by socket", "");
    std::vector<GroupPlan> plans;
    plans.reserve(markers.plans.size());
    for (const GroupPlan &plan : markers.plans) {
        plans.push_back(without_events(
            as_asked(plan, request), [](const Event &event) { return event.is_shared(); }, is_shared));
    }
    CounterSet counters(engine_.sources(), std::move(plans),
                        {.kind = TargetKind::process, .leaves_out_children = true});
    try {
        const Attachment attachment = attach(counters.target(), own_process(), caller_, engine_.quotas());
        all_threads_.emplace(AllThreads{attachment.descriptors, std::move(counters)});
    } catch (const OpenFailure &failure) {
        throw explain_refusal(failure.errno_value, Reach::user_mode, engine_.node());
    }
    all_threads_->counters.sources().start();
}

SideAnswer MarkedProcess::read_process(const side_request &request, const MarkerPlans &markers) {
    if (!all_threads_) open_on_all_threads(request, markers);
    auto &[descriptors, counters, selected] = all_threads_.value();
    if (selected != request.group) {
        if (selected) counters.sources().end_turn(*selected);
        counters.sources().begin_turn(selected.emplace(request.group));
    }
    const std::vector<std::uint64_t> no_times(markers.plans.size());
    const Row total = counters.between({}, counters.read(), no_times).groups[request.group].total;

    SideAnswer answer;
    if ((request.flags & SIDE_WITHOUT_HARDWARE) != 0) set_cause(answer.reply, other_kind_has_hardware);
    for (std::size_t event = 0; event < total.counts.size(); ++event) {
        const Count &count = total.counts[event];
        if (count.reason.empty())
            answer.reply.items.values[answer.reply.count++] = {static_cast<std::uint32_t>(event), 0,
                                                               count.raw, count.running_ns, count.missed_ns};
    }
    answer.size += answer.reply.count * sizeof(side_value);
    return answer;
}

SideAnswer MarkedProcess::read_shared(const side_request &request, const MarkerPlans &markers) const {
    SideAnswer answer;
    answer.reply.sockets = request.sockets;
    if (request.sockets == 0) {
        const auto thread = own_process().thread_known_to_it_as(static_cast<pid_t>(request.tid));
        answer.reply.sockets = markers.sockets->sockets_of(thread ? thread->pid() : 0);
    }
    answer.reply.energy_period_ns = engine_.sources().shared.energy_period().count();
    for (const CounterReading &total : markers.sockets->read(request.group, answer.reply.sockets)) {
        const Event &event = markers.plans[request.group].events[total.event];
        // Its meter is on one of the sockets, and the others read 0.
        if (event.shared_by == "node" && !markers.sockets->are_all(answer.reply.sockets)) {
            set_cause(answer.reply,
                      "platform energy is the whole node's, and this thread reads a part; "
                      "use hwtally_marker_start_process");
            continue;
        }
        answer.reply.items.values[answer.reply.count++] = {total.event, event.is_energy(), total.raw,
                                                           total.running_ns, total.missed_ns};
    }
    answer.size += answer.reply.count * sizeof(side_value);
    return answer;
}

SideAnswer MarkedProcess::lock_sockets(const side_request &request, SocketLocks &sockets) {
    SideAnswer answer;
    if (auto lock = sockets.lock(request.region, request.sockets)) {
        locks_.emplace(request.tid, std::move(lock));
        answer.reply.sockets = request.sockets;
    }
    return answer;
}

SideAnswer MarkedProcess::answer(const side_request &request, const MarkerPlans &markers) {
    static_assert(Group::most_events <= SIDE_MOST_EVENTS);
    if (request.group >= markers.plans.size() ||
        request.action > (markers.sockets ? SIDE_LOCK_SOCKETS : SIDE_READ_PROCESS)) {
        throw Error(Fault::invalid, "the request names no group or no action", "use the marker library");
    }
    if (request.action == SIDE_READ_SHARED) return read_shared(request, markers);
    if (request.action == SIDE_LOCK_SOCKETS) return lock_sockets(request, *markers.sockets);
    if (request.action == SIDE_RELEASE) {
        held_.erase({request.tid, request.group});
        locks_.erase(request.tid);
        return {};
    }
    SideAnswer answer = answer_with_counters(request, markers);
    if (markers.sockets) answer.reply.flags |= SIDE_HAS_SHARING;
    return answer;
}

SideAnswer MarkedProcess::answer_with_counters(const side_request &request, const MarkerPlans &markers) {
    // These counters follow their thread to any CPU, and may outlast a job, so held CPUs are not enough.
    const auto refusal = engine_.configuration().policy.refusal(caller_, Right::count_whole_cpus,
                                                                "in regions, an event that sees other CPUs");
    if (refusal && sees_sibling_threads(markers.plans[request.group], engine_.processor()))
        throw Error(*refusal);
    if (request.action == SIDE_READ_PROCESS) return read_process(request, markers);
    using enum ThreadLayout::Access;
    const auto access = engine_.configuration().markers_are_revocable ? revocable
                        : (request.flags & SIDE_HELD) != 0            ? system_calls
                        : (request.flags & SIDE_WATCHED) != 0         ? watched
                                                                      : user_reads;
    return hand_over(request, as_asked(markers.plans[request.group], request), access);
}

}  // namespace hwtally::daemon
