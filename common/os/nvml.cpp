#include "common/os/nvml.hpp"

#include <dlfcn.h>

#include <array>

#include "common/error.hpp"
#include "common/os/lazy_library.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"

namespace hwtally {
namespace {

constexpr const char *nvml_soname = "libnvidia-ml.so.1";
constexpr int nvml_success = 0, nvml_insufficient_size = 7;

using NvmlDevice = void *;
struct NvmlUtilization {
    unsigned gpu, memory;
};
struct NvmlMemory {
    unsigned long long total, free, used;
};
struct NvmlProcess {
    unsigned pid;
    unsigned long long memory_bytes;  // all ones if it is not known
    unsigned gpu_instance, compute_instance;
};

const LazyLibrary &nvml() {
    static const LazyLibrary library(nvml_soname, RTLD_LAZY, "install Nvidia's driver");
    return library;
}

template <typename... Arguments>
int call_nvml(const char *name, Arguments... arguments) {
    return reinterpret_cast<int (*)(Arguments...)>(nvml().symbol(name))(arguments...);
}

void require_nvml(int status) {
    if (status == nvml_success) return;
    const auto text_of = reinterpret_cast<const char *(*)(int)>(nvml().symbol("nvmlErrorString"));
    throw Error(Fault::unsupported, formatted("NVML fails: {}", valid_utf8(text_of(status))),
                "check that nvidia-smi works; the daemon's service needs the drop-in nvidia.conf");
}

std::string nvml_text(const char *function, NvmlDevice device) {
    std::array<char, 97> text{};
    call_nvml(function, device, text.data(), static_cast<unsigned>(text.size() - 1));
    return valid_utf8(text.data());
}

void read_processes(NvmlDevice device, GpuState &gpu) {
    // Drivers before 510 have only the second version, with the same layout.
    static const char *const function = [] {
        constexpr const char *third = "nvmlDeviceGetComputeRunningProcesses_v3";
        return dlsym(dlopen(nvml_soname, RTLD_LAZY), third) ? third
                                                            : "nvmlDeviceGetComputeRunningProcesses_v2";
    }();
    std::vector<NvmlProcess> processes;
    unsigned count = 0;
    int status = nvml_insufficient_size;
    for (int tries = 0; tries < 3 && status == nvml_insufficient_size; ++tries) {
        processes.resize(count += 16);
        status = call_nvml(function, device, &count, processes.data());
    }
    if (status != nvml_success) return;
    processes.resize(count);
    auto &known = gpu.processes.emplace();
    for (const NvmlProcess &process : processes) {
        auto &bytes = known[static_cast<pid_t>(process.pid)];
        if (process.memory_bytes != ~0ULL) bytes = bytes.value_or(0) + process.memory_bytes;
    }
}

}  // namespace

bool has_nvml() {
    static const bool is_there = dlopen(nvml_soname, RTLD_LAZY) != nullptr;
    return is_there;
}

std::vector<GpuState> read_gpus() {
    [[maybe_unused]] static const bool has_begun = (require_nvml(call_nvml("nvmlInit_v2")), true);
    unsigned count = 0;
    require_nvml(call_nvml("nvmlDeviceGetCount_v2", &count));
    std::vector<GpuState> gpus;
    for (unsigned index = 0; index < count; ++index) {
        NvmlDevice device = nullptr;
        if (call_nvml("nvmlDeviceGetHandleByIndex_v2", index, &device) != nvml_success) continue;
        GpuState &gpu = gpus.emplace_back(
            GpuState{index, nvml_text("nvmlDeviceGetUUID", device), nvml_text("nvmlDeviceGetName", device)});
        if (NvmlMemory memory{}; call_nvml("nvmlDeviceGetMemoryInfo", device, &memory) == nvml_success)
            gpu.memory_bytes = memory.total;
        if (NvmlUtilization use{}; call_nvml("nvmlDeviceGetUtilizationRates", device, &use) == nvml_success)
            gpu.busy_share = use.gpu / 100.0;
        if (unsigned long long millijoules = 0;
            call_nvml("nvmlDeviceGetTotalEnergyConsumption", device, &millijoules) == nvml_success)
            gpu.energy_j = static_cast<double>(millijoules) / 1000;
        read_processes(device, gpu);
    }
    return gpus;
}

}  // namespace hwtally
