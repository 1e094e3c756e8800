// The input is a list of stray writes to the memory of a marked program, which the launcher then reads.
#include <sys/mman.h>

#include <cmath>
#include <mutex>
#include <numeric>
#include <utility>

#include "client/cli/measure/markers/marker_meter.hpp"
#include "common/text/text.hpp"
#include "groups/group_file.hpp"
#include "tests/fuzz/target.hpp"

namespace hwtally::fuzz {
namespace {

constexpr marker_offset first_record = 3072, image_size = 16384 + 1024;
constexpr std::uint64_t calls_of_each = 5;
constexpr int marked_threads = 3;

struct StrayWrite {
    enum Kind : std::uint8_t { number, near_offset, far_offset, far_number, sample, kinds };

    std::uint16_t word;  // of 32 bits
    std::uint8_t kind;
    std::uint8_t repeats;
    std::uint32_t value;
};

// Two groups, of which the first has its total from the markers.
class IdleMeter final : public cli::Meter {
  public:
    IdleMeter() {
        static const Group group = parse_group_file("G", "EVENTSET\nA a\nB b\nC c\nMETRICS\nM (A+B)/C/time");
        account_to_fill().groups.assign(2, {group, std::vector<EventMeaning>(3)});
        account_to_fill().marker_access.groups_of_markers = {0};
    }
    void start() override {}
    void serve(const cli::SampleSink &sink) override { sink(reading()); }
    Reading stop(const std::optional<cli::CommandEnd> & /*end*/, const cli::SampleSink & /*sink*/) override {
        return reading();
    }

  private:
    static Reading reading() { return {1, std::vector(2, GroupReading{{1, std::vector<Count>(3)}})}; }
};

// As the library would leave it: each thread has been in three nested regions. The last event is shared.
void write_records(char *base, marker_shape shape) {
    auto &header = *reinterpret_cast<marker_header *>(base);
    header.used = first_record;
    const auto append = [&](std::size_t size) {
        return std::exchange(header.used, header.used + (size / MARKER_ALIGNMENT + 1) * MARKER_ALIGNMENT);
    };
    const auto fill = [&](marker_sums *sums) {
        *sums = {100'000, 100'000};
        std::fill_n(marker_slots(sums), shape.most_events, marker_slot{1000, 20'000, 0});
    };
    for (int tid = 0; tid < marked_threads; ++tid) {
        const marker_offset offset = append(marker_track_offset(shape, shape.group_count));
        auto &thread = *reinterpret_cast<marker_thread *>(base + offset);
        thread = {std::exchange(header.latest_thread, offset), 0, 100, tid, tid % 2};
        for (std::size_t group = 0; group < shape.group_count; ++group) {
            auto *track = reinterpret_cast<marker_track *>(base + offset + marker_track_offset(shape, group));
            *track = {0, 1, 1, 1, 1, 1, {MARKER_OWN, MARKER_OWN, MARKER_SHARED_ENERGY}};
            std::iota(marker_slot_numbers(track, shape),
                      marker_slot_numbers(track, shape) + shape.most_events, 0);
            fill(marker_sums_of(track, shape, MARKER_LATEST));
            fill(marker_sums_of(track, shape, MARKER_COST));
        }
        for (const char name : {'a', 'b', 'c'}) {
            const std::size_t name_offset = marker_cell_offset(shape, shape.group_count);
            const marker_offset previous = std::exchange(thread.latest_region, append(name_offset + 1));
            char *record = base + thread.latest_region;
            *reinterpret_cast<marker_region *>(record) = {previous, previous, 0, 1, tid < 2};
            record[name_offset] = name;
            for (std::size_t group = 0; group < shape.group_count; ++group) {
                auto *cell = reinterpret_cast<marker_cell *>(record + marker_cell_offset(shape, group));
                cell->calls = calls_of_each;
                fill(&cell->sums);
            }
        }
    }
    require(header.used <= image_size, "all records can be hit");
}

void scribble(char *base, const StrayWrite &write) {
    const auto kind = write.kind % StrayWrite::kinds;
    const std::uint32_t near = write.value * MARKER_ALIGNMENT % image_size;
    const std::uint32_t value = kind == StrayWrite::near_offset  ? near
                                : kind == StrayWrite::far_offset ? MARKER_MEMORY_SIZE - near
                                                                 : write.value;
    char *image = base + (kind == StrayWrite::far_number ? MARKER_MEMORY_SIZE - image_size : 0);
    for (std::size_t i = 0; i <= write.repeats; ++i)
        std::memcpy(image + (write.word + i) * sizeof value % image_size, &value, sizeof value);
}

void require_sound(const Row &row, const CountedGroup &counted) {
    require(row.counts.size() == counted.group.events.size(), "a row has all events");
    const RowValues values = counted.evaluate(row);
    for (const auto *part : {&values.events, &values.metrics}) {
        for (const Value &value : *part) {
            require(value.number ? std::isfinite(*value.number) && *value.number >= 0 : !value.reason.empty(),
                    "a value is a count, or has a reason");
            require(value.coverage >= 0 && value.coverage <= 1, "a coverage is a share");
        }
    }
}

void require_sound(const MarkedGroup &marked, const CountedGroup &counted) {
    for (const Region &region : marked.regions) {
        require_sound(region.total(), counted);
        for (const ThreadRegion &thread : region.threads) require_sound(thread.row, counted);
        require(std::isfinite(region.imbalance().value_or(0)), "an imbalance is finite");
        marked.is_too_short(region);
        std::size_t depth = 0;
        for (auto above = region.parent; above; above = marked.regions.at(*above).parent)
            require(++depth < marked.regions.size(), "parents lead in no circle");
    }
}

// ASan does not watch shared memory. The kernel puts the segment into this hole, below pages that fault.
void leave_guarded_hole() {
    void *hole = mmap(nullptr, 2ULL * MARKER_MEMORY_SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    munmap(hole, MARKER_MEMORY_SIZE);
}

void fuzz_marker_memory(std::string_view input) {
    static std::once_flag once;
    std::call_once(once, leave_guarded_hole);
    const bool is_untouched = input.empty();
    cli::MarkerMemory memory;
    const auto meter = with_markers(std::make_unique<IdleMeter>(), memory, {.cpus = {0, 1}});
    const cli::Meter::Account &account = meter->account();
    const cli::SampleSink check = [&](const Reading &reading) {
        require_sound(reading.groups[0].total, account.groups[0]);
        for (const Row &row : reading.groups[0].cpus) require_sound(row, account.groups[0]);
    };
    char *base = const_cast<char *>(reinterpret_cast<const char *>(&memory.header()));
    write_records(base, memory.shape());
    meter->start();
    while (!input.empty()) {
        const auto write = take<StrayWrite>(input);
        write.kind == StrayWrite::sample ? meter->serve(check) : scribble(base, write);
    }
    check(meter->stop(std::nullopt, check));
    for (std::size_t group = 0; group < account.groups.size(); ++group)
        require_sound(account.marked.at(group), account.groups[group]);
    if (!is_untouched) return;
    // The process and its two threads each have the three regions, with calls in the turns of both groups.
    const auto &regions = account.marked[1].regions;
    require(account.warnings.empty() && regions.size() == 6 && regions[5].calls() == 4 * calls_of_each &&
                regions[5].parent == 4,
            "sound records are read whole", joined(texts_of(account.warnings), "; "));
}

Inputs marker_memory_seeds() {
    Inputs seeds;
    for (std::uint8_t kind = 0; kind < StrayWrite::kinds; ++kind)
        seeds.push_back(bytes_of(StrayWrite{first_record / 4 + 1, kind, 0, 20}));
    return seeds;
}

const Registration marker_memory({"marker_memory", fuzz_marker_memory, marker_memory_seeds,
                                  "\xff\xff\xff\xff \xff\xff\xff\x7f \xfe\xff\xfe\xff"});

}  // namespace
}  // namespace hwtally::fuzz
