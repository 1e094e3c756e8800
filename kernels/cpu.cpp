#include "kernels/cpu.hpp"

#include <algorithm>
#include <array>
#include <ctime>

#ifdef __x86_64__
#include <cpuid.h>
#endif

namespace hwtally::kernels {
namespace {

struct Features {
    bool sse = false, sse41 = false, avx = false, avx2 = false, fma = false, avx512 = false, neon = false;
    bool zen3 = false, zen5 = false;
};

#ifdef __x86_64__
// __builtin_cpu_supports() would run CPUID, which a hypervisor traps, at every start of the program.
Features find_features() {
    unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
    __get_cpuid(0, &eax, &ebx, &ecx, &edx);
    const bool is_amd = ebx == signature_AMD_ebx;
    __get_cpuid(1, &eax, &ebx, &ecx, &edx);
    const unsigned family = (eax >> 8 & 0xf) + (eax >> 20 & 0xff);
    unsigned saved_state = 0;
    if ((ecx & bit_OSXSAVE) != 0) asm("xgetbv" : "=a"(saved_state) : "c"(0) : "edx");
    constexpr unsigned ymm_state = 0x06, zmm_state = 0xe6;
    Features found{.sse = true, .sse41 = (ecx & bit_SSE4_1) != 0};
    found.avx = (ecx & bit_AVX) != 0 && (saved_state & ymm_state) == ymm_state;
    found.fma = found.avx && (ecx & bit_FMA) != 0;
    if (__get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) == 0) return found;
    found.avx2 = found.avx && (ebx & bit_AVX2) != 0;
    found.avx512 = (ebx & bit_AVX512F) != 0 && (saved_state & zmm_state) == zmm_state;
    found.zen3 = is_amd && family == 0x19 && (ebx & bit_AVX512F) == 0;  // Zen 4 has the same family
    found.zen5 = is_amd && family == 0x1a;
    return found;
}
#else
Features find_features() {
    return {.neon = true};
}
#endif

const Features &features() {
    static const Features found = find_features();
    return found;
}

double seconds_of(clockid_t clock) {
    timespec time{};
    clock_gettime(clock, &time);
    return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
}

// Each addition takes one cycle. They are of registers, since some cores fold additions of constants away.
double time_additions(std::uint64_t hundreds) {
    std::uint64_t sum = 0;
    const std::uint64_t step = hundreds;
    const double start = monotonic_seconds();
#ifdef __x86_64__
    asm volatile("1: .rept 100; add %2, %0; .endr; dec %1; jnz 1b"
                 : "+&r"(sum), "+&r"(hundreds)
                 : "r"(step)
                 : "cc", "memory");
#else
    asm volatile("1: .rept 100; add %0, %0, %2; .endr; subs %1, %1, #1; b.ne 1b"
                 : "+&r"(sum), "+&r"(hundreds)
                 : "r"(step)
                 : "cc", "memory");
#endif
    return monotonic_seconds() - start;
}

#ifdef __x86_64__
// Each takes three cycles, or more on a small or old core.
double time_multiplications(std::uint64_t rounds) {
    std::uint64_t product = 1;
    const double start = monotonic_seconds();
    asm volatile("1: .rept 33; imul %2, %0; .endr; dec %1; jnz 1b"
                 : "+&r"(product), "+&r"(rounds)
                 : "r"(std::uint64_t{3})
                 : "cc", "memory");
    return monotonic_seconds() - start;
}
#endif

// The difference of two lengths cancels the cost of reading the time; the least of three, an interrupt.
double hz_of_chain(double (*time_rounds)(std::uint64_t), double cycles_of_round) {
    constexpr std::uint64_t few = 20, many = 620;
    double shorter = time_rounds(few), longer = time_rounds(many);
    for (int attempt = 1; attempt < 3 || longer <= shorter; ++attempt) {
        shorter = std::min(shorter, time_rounds(few));
        longer = std::min(longer, time_rounds(many));
        if (attempt == 10) return 0;  // the timer is too coarse
    }
    return cycles_of_round * (many - few) / (longer - shorter);
}

}  // namespace

std::string_view name_of(InstructionSet set) {
    static constexpr std::array<char[11], 9> names{"scalar", "sse",        "sse_fma", "avx",     "avx_fma",
                                                   "avx512", "avx512_fma", "neon",    "neon_fma"};
    return names[static_cast<std::size_t>(set)];
}

std::string_view missing_feature(InstructionSet set, bool non_temporal_loads) {
    const Features &has = features();
    const std::string_view name = name_of(set);
    if (name.starts_with("neon")) return has.neon ? "" : "NEON";
    if (name.starts_with("avx512")) return has.avx512 ? "" : "AVX-512";
    if (name.starts_with("sse") && !has.sse) return "SSE";
    if (name.starts_with("avx") && !has.avx) return "AVX";
    if (name.ends_with("fma") && !has.fma) return "FMA";
    if (non_temporal_loads && set == InstructionSet::sse && !has.sse41) return "SSE4.1";
    if (non_temporal_loads && set == InstructionSet::avx && !has.avx2) return "AVX2";
    return "";
}

bool is_zen3() {
    return features().zen3;
}

bool is_zen5() {
    return features().zen5;
}

double monotonic_seconds() {
    return seconds_of(CLOCK_MONOTONIC_RAW);
}

double thread_cpu_seconds() {
    return seconds_of(CLOCK_THREAD_CPUTIME_ID);
}

std::uint64_t read_ticks() {
#ifdef __x86_64__
    __builtin_ia32_lfence();
    return __builtin_ia32_rdtsc();
#else
    std::uint64_t ticks = 0;
    asm volatile("isb; mrs %0, cntvct_el0" : "=r"(ticks) : : "memory");
    return ticks;
#endif
}

double measure_core_hz() {
#ifdef __x86_64__
    // Neither chain can read too high. On Zen 5, that of additions is up to 3% low after vector work.
    return std::max(hz_of_chain(time_additions, 100), hz_of_chain(time_multiplications, 99));
#else
    return hz_of_chain(time_additions, 100);
#endif
}

void relax() {
#ifdef __x86_64__
    __builtin_ia32_pause();
#else
    asm volatile("yield");
#endif
}

void drain_stores() {
#ifdef __x86_64__
    __builtin_ia32_mfence();
#else
    asm volatile("dsb ish" : : : "memory");
#endif
}

}  // namespace hwtally::kernels
