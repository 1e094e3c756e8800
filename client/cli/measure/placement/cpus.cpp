#include "client/cli/measure/placement/cpus.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <set>

#include "client/cli/measure/process/launch.hpp"
#include "client/cli/render/terminal/messages.hpp"
#include "common/os/environment.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"

namespace hwtally::cli {
namespace {

std::vector<int> take(hwtally_cpu_list &list) {
    std::vector<int> cpus = numbers(list);
    hwtally_cpu_list_free(&list);
    return cpus;
}

const char *binding_option() {
    if (!environment_variable("OMPI_COMM_WORLD_RANK").empty()) return "mpirun --map-by slot:PE=N";
    return environment_variable("SLURM_STEP_ID").empty() ? "mpiexec -bind-to core:N"
                                                         : "srun --cpus-per-task=N";
}

void blame_launcher_if_any(const std::string &cause) {
    const Launch launch = current_launch();
    if (!launch.rank) return;
    const std::string_view binding = binding_option();
    const char *unbinding = binding.starts_with("srun") ? "--cpu-bind=none" : "--bind-to none";
    throw Error(Fault::denied,
                formatted("{}, by the binding that the MPI launcher gave rank {}", cause, *launch.rank),
                formatted("give each rank more CPUs ({}, or {}); the expression N means a rank's own CPUs",
                          binding, unbinding));
}

// Without a topology, that of this machine is loaded if the expression needs it.
std::vector<int> cpus_of(const std::string &expression, const hwtally_topology *topology) {
    hwtally_cpu_list list{};
    const int status = hwtally_cpu_list_parse(topology, expression.c_str(), &list);
    if (status == -EINVAL)
        throw Error(Fault::usage, hwtally_last_error()->cause, hwtally_last_error()->remedy);
    if (status == -EACCES && topology == nullptr) blame_launcher_if_any(hwtally_last_error()->cause);
    check(status);
    return take(list);
}

}  // namespace

std::vector<int> resolve_cpus(const std::string &expression, const TopologyOptions &machine) {
    if (!machine.is_this_machine()) return resolve_cpus(expression, Topology(machine, HWTALLY_TOPOLOGY_GPUS));
    const WithoutHwlocPlugins quick;
    return cpus_of(expression, nullptr);
}

std::vector<int> resolve_cpus(const std::string &expression, const Topology &topology) {
    return cpus_of(expression, topology.get());
}

std::vector<int> without_repeats(std::vector<int> cpus) {
    std::set<int> seen;
    std::erase_if(cpus, [&](int cpu) { return !seen.insert(cpu).second; });
    return cpus;
}

std::optional<std::string> overlap_with_other_ranks(const std::vector<int> &cpus) {
    // Other launchers give only an upper bound of the ranks on this node.
    if (environment_variable("OMPI_COMM_WORLD_LOCAL_SIZE").empty() &&
        environment_variable("MPI_LOCALNRANKS").empty())
        return std::nullopt;
    const std::uint64_t ranks = current_launch().ranks_on_host;
    const auto online = static_cast<std::size_t>(sysconf(_SC_NPROCESSORS_ONLN));
    const std::vector<int> listed = distinct(cpus);
    const std::size_t allowed = affinity_of(0).size();
    const bool exceeds_its_share = listed.size() == allowed && ranks * allowed > online;
    const auto command = environment_variable("OMPI_COMMAND");  // with its folder, from Open MPI 5 on
    const bool all_run_this_line = environment_variable("OMPI_NUM_APP_CTX") == "1" &&
                                   (command == "hwtally" || command.ends_with("/hwtally")) &&
                                   (environment_variable("OMPI_ARGV").starts_with("pin ") ||
                                    environment_variable("OMPI_ARGV").starts_with("stat "));
    if (ranks < 2 || !(exceeds_its_share || (all_run_this_line && allowed == online))) return std::nullopt;
    return formatted(
        "this node has {} MPI ranks, and others among them are likely pinned to {} too; give each rank "
        "its own CPUs ({}), and pin to the expression N",
        ranks, cpus_text(listed), binding_option());
}

std::vector<int> affinity_of(int thread) {
    hwtally_cpu_list list{};
    hwtally_thread_affinity(thread, &list);
    return take(list);
}

StepAside::StepAside(const std::vector<int> &cpus) {
    if (cpus.empty()) return;
    const std::vector<int> allowed = affinity_of(0);
    std::vector<int> others;
    std::ranges::set_difference(allowed, distinct(cpus), std::back_inserter(others));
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
