#include "daemon/events/likwid_options.hpp"

#include <algorithm>

#include "common/text/format.hpp"
#include "daemon/events/likwid_spellings.hpp"

namespace hwtally::daemon {
namespace {

void set_option_bits(Event &event, const std::string &name, std::uint64_t value, const CpuType &type) {
    const LikwidOption *option = find_likwid_option(type, formatted("{}:{}", event.pmu, name));
    const bool concerns_event =
        option != nullptr &&
        (option->codes.empty() || std::ranges::count(option->codes, event.encoding.config[0] & 0xff) != 0);
    if (!concerns_event) {
        if (option == nullptr || option->elsewhere.empty()) {
            throw Error(Fault::unsupported,
                        formatted("LIKWID's option {} is not known for this event of the PMU {} ({})", name,
                                  event.pmu, type.name),
                        "leave it out, or give the kernel's fields, as in PMU/event=CODE,FIELD=VALUE/");
        }
        event.note = formatted("{}: {}", name, option->elsewhere);
        return;
    }
    if (!option->bits.store(value, event.encoding.config)) {
        throw Error(Fault::invalid, formatted("the value {:#x} of {} does not fit", value, name),
                    formatted("give at most {} bits", __builtin_popcountll(option->bits.mask)));
    }
    event.encoding.config.at(option->bits.word) |= option->with;
}

}  // namespace

void apply_likwid_options(Event &event, const Modifiers &modifiers, const Processor &processor) {
    if (modifiers.options.empty() || event.encoding.type == PERF_TYPE_MAX) return;
    // From OPCODE down, so that MATCH1 overrides the bits that come with it.
    for (auto option = modifiers.options.rbegin(); option != modifiers.options.rend(); ++option)
        set_option_bits(event, option->first, option->second, processor.kinds.front()->type());
    for (EventPart &part : event.parts) part.encoding.config = event.encoding.config;
}

}  // namespace hwtally::daemon
