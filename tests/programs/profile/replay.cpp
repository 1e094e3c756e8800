// replay THREADS SECONDS: what hwtally profile does with so many busy threads' samples, which are made up and
// fall all over this program's own code. Prints its peak memory and CPU time after each tenth.
#include <link.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <cstdio>
#include <filesystem>
#include <random>

#include "client/cli/measure/profile/recorder.hpp"
#include "tests/unit/written_ring.hpp"

namespace {

using namespace hwtally;

constexpr std::uint64_t period_ns = 1'000'000, clock_id = 1, stacks_id = 2, start = 1 << 30;
constexpr pid_t pid = 1000;

Elf64_Phdr own_code() {
    Elf64_Phdr code{};
    dl_iterate_phdr(
        [](dl_phdr_info *program, std::size_t, void *found) {
            for (const Elf64_Phdr &segment : std::span(program->dlpi_phdr, program->dlpi_phnum)) {
                if ((segment.p_flags & PF_X) != 0) *static_cast<Elf64_Phdr *>(found) = segment;
            }
            return 1;
        },
        &code);
    return code;
}

}  // namespace

int main(int argc, char **argv) {
    constexpr std::uint64_t addresses = 20'000, stack_words = 512;
    if (argc != 3) return 2;
    const int threads = std::stoi(argv[1]);
    const std::uint64_t ticks = std::stoull(argv[2]) * 1000;
    cli::Recorder recorder({}, pid, period_ns);
    recorder.add_sampler({clock_id, period_ns, SIDE_CLOCK});
    recorder.add_sampler({stacks_id, period_ns, SIDE_STACKS});
    std::deque<test::WrittenRing> written(threads);
    cli::Rings rings;
    for (test::WrittenRing &ring : written) ring.add_to(rings);

    const std::string path = std::filesystem::read_symlink("/proc/self/exe");
    const Elf64_Phdr code = own_code();
    struct stat file {};
    stat(path.c_str(), &file);
    written[0].exec(pid, 0);
    written[0].map(pid, 0, start, code.p_filesz, code.p_offset, path, file.st_ino);
    std::minstd_rand chance(threads);
    const auto anywhere = [&] { return start + chance() % addresses * (code.p_filesz / addresses); };
    std::vector<std::uint64_t> stack(stack_words);
    for (std::uint64_t tick = 1; tick <= ticks; ++tick) {
        for (int i = 0; i < threads; ++i) {
            written[i].sample(clock_id, pid, pid + i, tick * period_ns, anywhere());
            if ((tick + i) % 40 != 0) continue;
            stack[chance() % 16] = anywhere();
            written[i].sample(stacks_id, pid, pid + i, tick * period_ns, anywhere(), stack);
        }
        if (tick % 100 == 0)
            rings.drain([&](const cli::Record &record) { recorder.add(record); }, tick == ticks);
        if (tick % (ticks / 10) != 0) continue;
        rusage usage{};
        getrusage(RUSAGE_SELF, &usage);
        std::printf("%lu %ld %.3f\n", tick / 1000, usage.ru_maxrss,
                    static_cast<double>(std::clock()) / CLOCKS_PER_SEC);
    }
    Notes warnings;
    return recorder.finish({}, warnings).samples() == ticks * threads ? 0 : 1;
}
