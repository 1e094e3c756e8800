#include "daemon/sources/sampler.hpp"

#include "proto/samples.h"

namespace hwtally::daemon {
namespace {

// A fault takes a microsecond or so, which bounds their rate. A prime keeps out of step with loops.
constexpr std::uint64_t faults_per_sample = 97;

bool is_sampled_apart(const Event &event) {
    const Encoding &encoding = event.encoding;
    return !event.obstacle && encoding.is_software() && encoding.user && !encoding.is_clock() &&
           !encoding.is_scheduler_event();
}

perf_event_attr software_attr(std::uint64_t config, std::uint64_t period) {
    perf_event_attr attr{.type = PERF_TYPE_SOFTWARE, .size = sizeof attr, .config = config};
    attr.sample_period = period;
    attr.disabled = attr.enable_on_exec = attr.inherit = attr.exclude_kernel = attr.exclude_hv = 1;
    set_sample_format(attr);
    return attr;
}

perf_event_attr ring_attr() {
    perf_event_attr attr = software_attr(PERF_COUNT_SW_DUMMY, 0);
    attr.mmap = attr.mmap2 = attr.comm = attr.comm_exec = attr.task = attr.context_switch = 1;
    return attr;
}

perf_event_attr stacks_attr(std::uint64_t period_ns) {
    perf_event_attr attr = software_attr(PERF_COUNT_SW_TASK_CLOCK, period_ns);
    attr.sample_type |= PERF_SAMPLE_STACK_USER;
    attr.sample_stack_user = SAMPLE_STACK_BYTES;
    return attr;
}

}  // namespace

std::size_t Sampler::descriptors(const ProfileRequest &request, const GroupPlan &plan) {
    return request.cpus.size() * (3 + std::ranges::count_if(plan.events, is_sampled_apart));
}

Sampler::Sampler(PerfEvent &perf, const ProfileRequest &request, pid_t pid, const GroupPlan &plan,
                 const TargetSource &target)
    : own_{perf} {
    if (!perf.gives_descriptors())
        throw Error(Fault::unsupported, "this daemon's events can't be handed over", "use 'hwtally stat'");
    const std::uint64_t period = request.period.count(), stack_period = request.stack_period.count();
    for (const int cpu : request.cpus) {
        rings_.push_back({open(ring_attr(), pid, cpu)});
        add_to_last_ring(open(software_attr(PERF_COUNT_SW_TASK_CLOCK, period), pid, cpu), SIDE_CLOCK, period);
        add_to_last_ring(open(stacks_attr(stack_period), pid, cpu), SIDE_STACKS, stack_period);
        for (std::uint32_t i = 0; i < plan.events.size(); ++i) {
            if (!is_sampled_apart(plan.events[i])) continue;
            const perf_event_attr attr = software_attr(plan.events[i].encoding.config[0], faults_per_sample);
            add_to_last_ring(open(attr, pid, cpu), i, faults_per_sample);
        }
        for (const auto &[place, event] : target.sampling_events(cpu)) add_to_last_ring(event, place, 0);
    }
}

int Sampler::open(perf_event_attr attr, pid_t pid, int cpu) {
    const int event = own_.perf.open(attr, pid, cpu, -1);
    if (event < 0) throw OpenFailure{-event};
    return own_.all.emplace_back(event);
}

void Sampler::add_to_last_ring(int event, std::uint32_t source, std::uint64_t period) {
    side_sampler sampler{.period = period, .source = source};
    if (const int status = own_.perf.get_id(event, sampler.id); status < 0) throw OpenFailure{-status};
    rings_.back().samplers.push_back(sampler);
    outputs_.emplace_back(event, rings_.back().descriptor);
}

void Sampler::start() {
    for (const auto &[event, ring] : outputs_) {
        if (const int status = own_.perf.set_output(event, ring); status < 0) {
            throw Error(Fault::wrong_state, "can't send samples to a ring: " + errno_text(-status),
                        "take every ring from the side socket and map it, before starting the session");
        }
    }
}

void Sampler::stop() {
    for (const int event : own_.all) own_.perf.set_enabled(event, false);
}

}  // namespace hwtally::daemon
