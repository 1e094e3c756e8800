#include "daemon/calibrations/rules.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

#include <set>
#include "common/cache_size.hpp"
#include "common/error.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"

namespace hwtally::daemon {
namespace {

using google::protobuf::FieldDescriptor;
using CpuGroups = google::protobuf::RepeatedPtrField<v1::Calibration::Group>;

void require_sound(bool holds, const std::string &flaw) {
    if (!holds)
        throw Error(Fault::invalid, "the calibration is not sound: " + flaw,
                    "store one as 'hwtally calibrate' made it");
}

// No figure is negative or infinite, however deep it lies.
void validate_numbers(const google::protobuf::Message &message) {
    const google::protobuf::Reflection &access = *message.GetReflection();
    std::vector<const FieldDescriptor *> fields;
    access.ListFields(message, &fields);
    for (const FieldDescriptor *field : fields) {
        const bool is_list = field->is_repeated();
        for (int i = 0; i < (is_list ? access.FieldSize(message, field) : 1); ++i) {
            double number = 0;
            if (field->cpp_type() == FieldDescriptor::CPPTYPE_MESSAGE)
                validate_numbers(is_list ? access.GetRepeatedMessage(message, field, i)
                                         : access.GetMessage(message, field));
            if (field->cpp_type() == FieldDescriptor::CPPTYPE_DOUBLE)
                number =
                    is_list ? access.GetRepeatedDouble(message, field, i) : access.GetDouble(message, field);
            if (field->cpp_type() == FieldDescriptor::CPPTYPE_INT32)
                number =
                    is_list ? access.GetRepeatedInt32(message, field, i) : access.GetInt32(message, field);
            if (!(number >= 0 && number < 1e18))
                require_sound(false, formatted("{} is {}", field->name(), number));
        }
    }
}

void validate_layer(const v1::Calibration::Layer &layer) {
    require_sound(layer.costs_size() >= 2, "a layer has fewer than two costs");
    std::uint64_t smaller = 0;
    for (const auto &cost : layer.costs()) {
        require_sound(cost.bytes() > smaller && cost.latency_ns() > 0,
                      "a layer's costs must have a time, and ascend in size");
        smaller = cost.bytes();
    }
}

const v1::Calibration::Group *group_with(const CpuGroups &groups, int member) {
    const auto found = std::ranges::find_if(
        groups, [&](const auto &group) { return std::ranges::count(group.cpus(), member) > 0; });
    return found == groups.end() ? nullptr : &*found;
}

// A rank stands for all the CPUs of its core. -1 if there is none.
int end_on_cpu(const v1::Calibration &calibration, const v1::Calibration::Transport &transport, int cpu) {
    if (transport.rank_cpus().empty()) return cpu;
    std::set<int> siblings{cpu};
    if (const auto *core = group_with(calibration.cores(), cpu))
        siblings.insert(core->cpus().begin(), core->cpus().end());
    for (int rank = 0; rank < transport.rank_cpus_size(); ++rank) {
        if (siblings.contains(transport.rank_cpus(rank))) return rank;
    }
    return -1;
}

// Linear between the measured sizes, and at the last bandwidth beyond them.
double interpolated_ns(const v1::Calibration::Layer &layer, std::uint64_t bytes) {
    const auto &costs = layer.costs();
    const auto above = std::ranges::find_if(costs, [&](const auto &cost) { return cost.bytes() >= bytes; });
    if (above == costs.begin()) return above->latency_ns();
    const auto &below = *(above - 1);
    if (above == costs.end())
        return below.latency_ns() * static_cast<double>(bytes) / static_cast<double>(below.bytes());
    const double share =
        static_cast<double>(bytes - below.bytes()) / static_cast<double>(above->bytes() - below.bytes());
    return below.latency_ns() + share * (above->latency_ns() - below.latency_ns());
}

}  // namespace

void validate(const v1::Calibration &calibration) {
    validate_numbers(calibration);
    require_sound(!calibration.fingerprint().topology().empty(), "it has no fingerprint");
    require_sound(!calibration.cpus().empty(), "it covers no CPU");
    int level = 0;
    for (const auto &cache : calibration.caches()) {
        require_sound(cache.level() == ++level, "cache levels must count from 1");
        require_sound(cache.size_bytes() > 0 && cache.latency_ns() > 0 && cache.confidence() <= 1,
                      "a cache needs a size, a latency, and a confidence of at most 1");
    }
    for (const auto &transport : calibration.communication()) {
        require_sound(transport.rank_hosts_size() == transport.rank_cpus_size(),
                      "a rank lacks its host or CPU");
        for (const auto &layer : transport.layers()) validate_layer(layer);
    }
    for (const auto &ceiling : calibration.ceilings()) {
        require_sound(!ceiling.cpus().empty() && ceiling.dp_mflop_per_s() > 0 && ceiling.sp_mflop_per_s() > 0,
                      "a ceiling lacks CPUs or flops");
        for (const auto &bandwidth : ceiling.bandwidths())
            require_sound(bandwidth.mbyte_per_s() > 0, "a bandwidth is 0");
    }
    for (const auto &curve : calibration.curves())
        require_sound(curve.x_size() == curve.y_size(), "a curve's x and y differ in length");
}

v1::Calibration stored_calibration(const CalibrationRow &row, const Fingerprint &now) {
    v1::Calibration calibration;
    if (!calibration.ParseFromString(row.record + row.curves)) {
        throw Error(Fault::system, formatted("calibration {} can't be read", row.id),
                    formatted("run 'hwtally calibrate delete {}'", row.id));
    }
    const auto &then = calibration.fingerprint();
    const NodeChanges changes = node_changes(
        {then.cpu(), then.topology(), then.memory_bytes(), then.kernel(), then.microcode()}, now);
    calibration.set_id(row.id);
    calibration.set_uid(row.uid);
    calibration.set_reference(row.is_reference);
    calibration.set_stale(changes.is_other_hardware);
    calibration.mutable_changes()->Assign(changes.texts.begin(), changes.texts.end());
    for (auto &cache : *calibration.mutable_caches()) {
        const CacheSize best =
            best_cache_size(cache.size_bytes(), cache.nominal_bytes(), cache.confidence(), cache.rated());
        cache.set_sure(best.is_sure());
        cache.set_best_bytes(best.bytes);
        cache.set_best_source(std::string(best.source));
    }
    return calibration;
}

std::optional<Rates> ceilings_of(const v1::Calibration &calibration, const std::vector<int> &cpus) {
    const auto is_covered = [&](int cpu) { return std::ranges::count(calibration.cpus(), cpu) != 0; };
    if (cpus.empty() || !std::ranges::all_of(cpus, is_covered)) return std::nullopt;
    std::vector<std::size_t> cores_by_domain;
    for (const auto &domain : calibration.domains()) {
        const auto is_used_here = [&](int cpu) {
            return std::ranges::binary_search(cpus, cpu) && std::ranges::count(domain.cpus(), cpu) != 0;
        };
        const auto cores = std::ranges::count_if(calibration.cores(), [&](const auto &core) {
            return std::ranges::any_of(core.cpus(), is_used_here);
        });
        if (cores > 0) cores_by_domain.push_back(cores);
    }
    using Ceiling = v1::Calibration::Ceiling;
    const auto limit = [&](const std::function<double(const Ceiling &)> &rate) {
        const auto of = [&](const char *scope) {
            const auto found = std::ranges::find(calibration.ceilings(), scope, &Ceiling::scope);
            return found == calibration.ceilings().end() ? 0 : rate(*found);
        };
        const double most = ceiling_of_cores(cores_by_domain, of("core"), of("domain"), of("node"));
        return std::isfinite(most) ? std::optional(most) : std::nullopt;
    };
    return Rates{
        limit(&Ceiling::dp_mflop_per_s), limit(&Ceiling::sp_mflop_per_s), limit([](const Ceiling &ceiling) {
            const auto found =
                std::ranges::find(ceiling.bandwidths(), "memory", &v1::Calibration::Bandwidth::level);
            return found == ceiling.bandwidths().end() ? 0 : found->mbyte_per_s();
        })};
}

double message_seconds(const v1::Calibration &calibration, const v1::EstimateMessageRequest &request) {
    if (!calibration.trusted()) {
        throw Error(Fault::not_found,
                    formatted("calibration {} was made on a busy node or under a lease", calibration.id()),
                    "run 'hwtally calibrate' again while the node is idle");
    }
    const std::string name = request.transport().empty() ? "shared_memory" : request.transport();
    const auto transport =
        std::ranges::find(calibration.communication(), name, &v1::Calibration::Transport::name);
    if (transport == calibration.communication().end()) {
        throw Error(
            Fault::not_found,
            formatted("calibration {} has no transport {}", calibration.id(), in_quotes(name)),
            "ask for shared_memory, mpi or mpi_across_nodes, after 'hwtally calibrate --only communication'");
    }
    int from = 0, to = 0;
    if (name == "mpi_across_nodes") {
        const auto &hosts = transport->rank_hosts();
        while (to < hosts.size() && hosts[to] == hosts[from]) ++to;
    } else {
        from = end_on_cpu(calibration, *transport, request.from_cpu());
        to = end_on_cpu(calibration, *transport, request.to_cpu());
    }
    for (const auto &layer : transport->layers()) {
        const auto *group = group_with(layer.groups(), from);
        if (from != to && group != nullptr && group == group_with(layer.groups(), to))
            return interpolated_ns(layer, request.bytes()) / 1e9;
    }
    throw Error(Fault::not_found,
                formatted("calibration {} has no cost from CPU {} to CPU {}", calibration.id(),
                          request.from_cpu(), request.to_cpu()),
                "name two different CPUs that it covers; for MPI, of different cores");
}

}  // namespace hwtally::daemon
