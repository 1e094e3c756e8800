// The input is a letter for the machine and the caller's rights, and then a list of events; or, if it has
// several lines, a group file. The mock kernel checks whatever is opened.
#include "common/text/text.hpp"
#include "groups/event_list.hpp"
#include "tests/fuzz/mock_node.hpp"
#include "tests/fuzz/target.hpp"

namespace hwtally::fuzz {
namespace {

void open_all_of(const daemon::GroupPlan &plan, MockKernel &kernel) {
    using daemon::KernelGroup;
    for (const daemon::PackedGroup &packed : plan.kernel_groups)
        const KernelGroup opened(kernel, packed.encodings, {}, KernelGroup::Start::later);
    for (const daemon::Event &event : plan.events) {
        if (event.obstacle) {
            refusal_of([&] { throw Error(*event.obstacle); });
            continue;
        }
        for (const daemon::EventPart &part : event.all_parts()) {
            const KernelGroup opened(kernel, {&part.encoding, 1}, {event.is_shared() ? -1 : 0},
                                     KernelGroup::Start::later);
        }
    }
}

void fuzz_events(std::string_view input) {
    const auto letter = take<unsigned char>(input);
    MockNode &mock = MockNode::of(letter);
    mock.kernel.caller_has_all_rights = (letter & 4) == 0;
    const daemon::Caller caller = MockNode::caller(mock.kernel.caller_has_all_rights);
    daemon::Probe probe(mock.kernel);
    const daemon::Planner planner(mock.engine->processor(), mock.configuration.policy, mock.engine->jobs(),
                                  probe);
    refusal_of([&] {
        daemon::GroupPlan plan = contains(input, "\n")
                                     ? planner.examine_file("G.txt", input, caller)
                                     : planner.examine_group(group_of_events(input), caller);
        planner.confine(plan, caller, {}, {});
        planner.pack(plan);
        open_all_of(plan, mock.kernel);
    });
    require(mock.kernel.open_events == 0, "no counter stays open");
}

Inputs event_seeds() {
    Inputs seeds = lines_after("01234", R"(
        cycles:u,instructions:k,task-clock,L1-dcache-load-misses,r1c2
        cpu/event=0x3c,umask=0,cmask=1,inv,edge/uk,cpu/config=0x20003c/
        power/energy-pkg/,msr/tsc/,msr/smi/,tracepoint/config=1/,software/config=2/
        INSTR_RETIRED_ANY:FIXC0,GENERIC_EVENT:PMC0:CONFIG=0xC0:UMASK=0x1:THRESHOLD=2)");
    for (const char *seed :
         {"0uncore_imc/event=4,umask=3/,CAS_COUNT_RD:MBOX1C0,L1D.REPLACEMENT",
          "4L1D_REPLACEMENT:PMC0:ANYTHREAD,OFFCORE_RESPONSE_0:DMND_DATA_RD:c=1",
          "1cpu_core/topdown-retiring/,cpu_atom/cycles/", "2RETIRED_INSTRUCTIONS:PMC0,amd_df/event=7/"})
        seeds.emplace_back(seed);
    seeds.emplace_back(
        "0EVENTSET\nMBOX0C0 CAS_COUNT_RD\nMBOX5C0 CAS_COUNT_RD\nPWR0 PWR_PKG_ENERGY\nMETRICS\n"
        "M (MBOX0C0+MBOX5C0)/PWR0/FIXC1\nF $DP_FLOPS/time\n");
    return seeds;
}

const Registration events(
    {"events", fuzz_events, event_seeds,
     "cpu/ cpu_core/ kprobe/ intel_pt/ breakpoint/ uncore_cha_1/ config= config1= config2= "
     "event= umask= pc any offcore_rsp= slots :KERNEL :EDGEDETECT :INVERT :IN_TRANS :STATE= "
     ":MATCH0= :CBOX0C0 :PMC1 :TMA0 :precise=1 :period=1 :excl :pinned :t :h perf:: skx:: 0x"});

}  // namespace
}  // namespace hwtally::fuzz
