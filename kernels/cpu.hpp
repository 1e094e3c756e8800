// The calling CPU: its instructions and its clocks.
#pragma once

#include <cstdint>
#include <string_view>

namespace hwtally::kernels {

// Each architecture's come narrowest first.
enum class InstructionSet { scalar, sse, sse_fma, avx, avx_fma, avx512, avx512_fma, neon, neon_fma };

// As in a kernel's name, such as "avx_fma".
std::string_view name_of(InstructionSet set);
// What this CPU lacks to run that set, such as "AVX-512"; empty if nothing.
std::string_view missing_feature(InstructionSet set, bool non_temporal_loads = false);
// For tunings that were measured on that core, and might harm another.
bool is_zen3();
bool is_zen5();

double monotonic_seconds();
double thread_cpu_seconds();
// The TSC, or Arm's generic timer. Its rate is fixed, whatever the core's clock does.
std::uint64_t read_ticks();
// The core's clock at this moment, from timing chains of arithmetic. Takes up to 120 microseconds.
double measure_core_hz();

// For the body of a spin loop.
void relax();
// Returns once all stores have left the core, non-temporal ones too.
void drain_stores();

}  // namespace hwtally::kernels
