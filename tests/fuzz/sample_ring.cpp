// The input is a position in a profile's ring, and the bytes from there on.
#include <cmath>

#include "client/cli/measure/profile/recorder.hpp"
#include "groups/group_file.hpp"
#include "tests/fuzz/target.hpp"
#include "tests/unit/written_ring.hpp"

namespace hwtally::fuzz {
namespace {

constexpr std::size_t ring_size = 1 << 14;

void fuzz_sample_ring(std::string_view input) {
    static const Group group = parse_group_file("G", "EVENTSET\nA a\nB b\nMETRICS\nM A/B/time");
    test::WrittenRing written(ring_size, take<std::uint64_t>(input));
    cli::Rings rings;
    written.add_to(rings);
    cli::Recorder recorder({group, std::vector<EventMeaning>(2)}, 0, 1000);
    for (const std::uint32_t source : std::initializer_list<std::uint32_t>{0, 1, SIDE_CLOCK, SIDE_STACKS})
        recorder.add_sampler({source % 4 + source / 128, source % 2, source});
    std::uint64_t latest_ns = 0, samples = 0;
    written.write(input.substr(0, ring_size));
    rings.drain([&](cli::Record record) {
        require(std::exchange(latest_ns, record.time_ns) <= record.time_ns,
                "records come in the order of time");
        samples += record.kind == cli::Record::Kind::sample && record.sampler == 2 ? 1 : 0;
        // So that no file of this machine is opened.
        if (record.kind == cli::Record::Kind::map && record.bytes != "[vdso]") record.bytes = "//anon";
        recorder.add(record);
    });
    require(written.control.data_tail == written.control.data_head, "the ring is left empty");
    Notes warnings;
    const cli::Profile profile = recorder.finish({{1000, {Count{5000, 1000}, Count{70, 1000}}}}, warnings);
    require(profile.samples() == samples, "every sample of the clock is some function's");
    for (const cli::Function &function : profile.functions) {
        require(function.share > 0 && function.share <= 1.000001, "a share is one");
        for (const Value &value : function.total.values)
            require(value.number ? std::isfinite(*value.number) : !value.reason.empty(),
                    "a value is finite, or has a reason");
    }
}

Inputs sample_ring_seeds() {
    test::WrittenRing ring;
    ring.exec(7, 1);
    ring.map(7, 2, 0x1000, 0x2000, 0, "[vdso]");
    ring.map(7, 3, 0x2000, 0x2000, 0, "//anon");
    ring.task(PERF_RECORD_FORK, 8, 7, 4);
    ring.context_switch(8, 5, false);
    for (std::uint64_t id = 0; id < 4; ++id)
        ring.sample(id, 8, 8, 6 + id, 0x1a00, std::vector<std::uint64_t>(id == 3 ? 4 : 0, 0x1b00),
                    id == 0 ? 50 : 0);
    ring.lost(3, 10);
    ring.task(PERF_RECORD_EXIT, 8, 7, 11);
    return {bytes_of(ring_size - 40) + ring.written(), bytes_of(UINT64_MAX - 7) + ring.written()};
}

const Registration sample_ring({"sample_ring", fuzz_sample_ring, sample_ring_seeds,
                                "[vdso] \xff\xff\xff\xff"});

}  // namespace
}  // namespace hwtally::fuzz
