#include "client/cli/pin/cpus.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdlib>

#include "client/cli/launch.hpp"
#include "client/cli/messages.hpp"
#include "common/format.hpp"
#include "common/text.hpp"

namespace hwtally::cli {
namespace {

std::vector<int> take(hwtally_cpu_list &list) {
    std::vector<int> cpus = numbers(list);
    hwtally_cpu_list_free(&list);
    return cpus;
}

void blame_launcher_if_any(const std::string &cause) {
    const Launch launch = current_launch();
    if (!launch.rank) return;
    const bool is_open_mpi = std::getenv("OMPI_COMM_WORLD_RANK") != nullptr;
    const bool is_slurm = !is_open_mpi && std::getenv("SLURM_STEP_ID") != nullptr;
    const char *options = is_open_mpi ? "mpirun --map-by slot:PE=N, or --bind-to none"
                          : is_slurm  ? "srun --cpus-per-task=N, or --cpu-bind=none"
                                      : "mpiexec -bind-to core:N, or -bind-to none";
    throw Error(
        Fault::denied,
        formatted("{}, by the binding that the MPI launcher gave rank {}", cause, *launch.rank),
        formatted("give each rank more CPUs ({}); the expression N means a rank's own CPUs", options));
}

}  // namespace

std::vector<int> resolve_cpus(const std::string &expression, const TopologyOptions &machine) {
    std::optional<Topology> topology;
    if (!machine.is_this_machine()) topology.emplace(machine, HWTALLY_TOPOLOGY_GPUS);
    const WithoutHwlocPlugins quick;
    hwtally_cpu_list list{};
    const int status =
        hwtally_cpu_list_parse(topology ? topology->get() : nullptr, expression.c_str(), &list);
    if (status == -EINVAL)
        throw Error(Fault::usage, hwtally_last_error()->cause, hwtally_last_error()->remedy);
    if (status == -EACCES && !topology) blame_launcher_if_any(hwtally_last_error()->cause);
    check(status);
    return take(list);
}

std::vector<int> affinity_of(int thread) {
    hwtally_cpu_list list{};
    hwtally_thread_affinity(thread, &list);
    return take(list);
}

StepAside::StepAside(const std::vector<int> &cpus) {
    if (cpus.empty()) return;
    const std::vector<int> allowed = affinity_of(0);
    std::vector<int> others = allowed;
    std::erase_if(others, [&](int cpu) { return std::ranges::count(cpus, cpu) != 0; });
    if (!others.empty() && hwtally_pin_thread_to({others.data(), others.size()}) == 0) before_ = allowed;
}

StepAside::~StepAside() {
    if (!before_.empty()) hwtally_pin_thread_to({before_.data(), before_.size()});
}

std::string comma_list(const std::vector<int> &cpus) {
    std::string text;
    for (const int cpu : cpus) text += (text.empty() ? "" : ",") + std::to_string(cpu);
    return text;
}

}  // namespace hwtally::cli
