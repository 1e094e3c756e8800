#include "client/cli/result/calibration_record.hpp"

#include <cmath>

#include "client/cli/result/field_io.hpp"
#include "client/cli/result/json_file.hpp"
#include "common/error.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"

namespace hwtally::cli {

namespace model = calibration;

HWTALLY_JSON_FIELDS(Fingerprint, cpu, topology, memory_bytes, kernel, microcode);
HWTALLY_JSON_FIELDS(model::Curve, name, x_unit, y_unit, cpus, x, y);
HWTALLY_JSON_FIELDS(model::Cache, level, size_bytes, nominal_bytes, latency_ns, confidence, method, ways,
                    page_colours, rated);
HWTALLY_JSON_FIELDS(model::Tlb, level, entries, reach_bytes, miss_ns);
HWTALLY_JSON_FIELDS(model::Sharing, level, groups, pairs_measured);
HWTALLY_JSON_FIELDS(model::Scaling, cpus, cores, mbyte_per_s, saturates_at);
HWTALLY_JSON_FIELDS(model::Overhead, pair_share, groups, scaling);
HWTALLY_JSON_FIELDS(model::Memory, core_mbyte_per_s, overheads, domain, node, pairs_measured);
HWTALLY_JSON_FIELDS(model::MessageCost, bytes, latency_ns, mbyte_per_s);
HWTALLY_JSON_FIELDS(model::Congestion, messages, bytes, slowdown);
HWTALLY_JSON_FIELDS(model::Layer, latency_ns, groups, pair, costs, concurrent);
HWTALLY_JSON_FIELDS(model::Transport, name, rank_hosts, rank_cpus, layers, pairs_measured);
HWTALLY_JSON_FIELDS(model::Bandwidth, level, mbyte_per_s, kernel, thread_bytes);
HWTALLY_JSON_FIELDS(model::Ceiling, scope, cpus, dp_mflop_per_s, sp_mflop_per_s, bandwidths);
HWTALLY_JSON_FIELDS(CalibrationRecord, id, uid, reference, stale, changes, host, user, created, version,
                    elapsed_s, trusted, warnings, fingerprint, cpus, cores, domains, caches, line_bytes,
                    memory_latency_ns, tlbs, sharing, memory, communication, ceilings, notes, curves);

namespace {

// Calls visit(key, value) for all that is in the tree, from the leaves up. An element has its list's key.
void walk(Document &value, const std::string &key,
          const std::function<void(const std::string &, Document &)> &visit) {
    for (const auto &member : value.items()) {
        if (value.is_structured()) walk(member.value(), value.is_object() ? member.key() : key, visit);
    }
    visit(key, value);
}

bool holds_groups(std::string_view key) {
    return key == "groups" || key == "cores" || key == "domains";
}

Document members_of(const CalibrationRecord &record) {
    Document members = FieldIo::written(for_writing(record));
    for (std::size_t i = 0; i < record.caches.size(); ++i) {
        const CacheSize best = record.caches[i].best();
        members["caches"][i].update(
            {{"sure", best.is_sure()}, {"best_bytes", best.bytes}, {"best_source", best.source}});
    }
    // Timing is good for no more digits, and curves are long.
    walk(members, "", [](const std::string &, Document &value) {
        const double number = value.is_number_float() ? value.get<double>() : 0;
        if (number != std::floor(number)) value = parse_real(formatted("{:.5g}", number)).value_or(number);
    });
    return members;
}

// Protobuf's mapping wraps a list that is in a list, has 64-bit numbers as text, and 0 for none.
void undo_mapping(const std::string &key, Document &value) {
    if (holds_groups(key) && value.contains("cpus")) value = Document(value["cpus"]);
    if (value.is_string() && (key == "id" || key == "uid" || key.ends_with("bytes")))
        value = parse_real(value.get<std::string>()).value_or(-1);
    for (const auto &member : value.items()) {
        if (value.is_object() && member.value() == 0) member.value() = nullptr;
    }
}

// What the commands rely on, since a file does not pass the daemon's checks.
void require_usable(const CalibrationRecord &record, const JsonValue &root) {
    const auto require = [&](const char *key, bool holds, const std::string &what) {
        if (!holds) root.required(key).refuse("must be " + what);
    };
    require("cpus", !record.cpus.empty(), "a list of CPUs");
    require("fingerprint", !record.fingerprint.topology.empty(), "a node's fingerprint");
    for (const auto &cache : record.caches)
        require("caches", cache.size_bytes > 0, "caches that have a size");
    for (const auto &ceiling : record.ceilings) {
        const bool has_rates =
            std::ranges::all_of(ceiling.bandwidths, [](const auto &level) { return level.mbyte_per_s > 0; });
        require(
            "ceilings",
            !ceiling.cpus.empty() && ceiling.dp_mflop_per_s > 0 && ceiling.sp_mflop_per_s > 0 && has_rates,
            "ceilings that have CPUs and rates");
    }
    if (!record.memory) return;
    std::vector<model::Scaling> scalings{record.memory->domain, record.memory->node};
    for (const auto &overhead : record.memory->overheads) scalings.push_back(overhead.scaling);
    for (const auto &scaling : scalings)
        require("memory", !scaling.cores.empty() && scaling.cores.size() == scaling.mbyte_per_s.size(),
                "curves with a bandwidth for each count of cores");
}

}  // namespace

std::string under_part(std::string_view part, std::string_view text) {
    return formatted("{}: {}", part, text);
}

void forget_part(CalibrationRecord &record, std::string_view part) {
    const auto is_of_part = [&](std::string_view entry) {
        const std::size_t end = entry.find(": ");
        return entry.substr(0, end == std::string_view::npos ? 0 : end) == part;
    };
    std::erase_if(record.notes, is_of_part);
    // One without a part, from a file, still makes the record untrusted.
    if (!part.empty()) std::erase_if(record.warnings, is_of_part);
    if (!part.empty())
        std::erase_if(record.curves, [&](const auto &curve) { return is_of_part(curve.name); });
}

Document calibration_document(const CalibrationRecord &record) {
    return new_document("calibration", members_of(record));
}

std::string calibration_message(const CalibrationRecord &record) {
    Document message = members_of(record);
    walk(message, "", [](const std::string &key, Document &value) {
        if (!holds_groups(key) || !value.is_array()) return;
        for (Document &group : value) {
            if (group.is_array()) group = Document::object({{"cpus", group}});
        }
    });
    return message.dump(-1, ' ', false, Document::error_handler_t::replace);
}

CalibrationRecord parse_calibration(std::string_view json) {
    Document document = parse_document(json);
    if (document.contains("schema") && document["schema"] != 1)
        throw Error(
            Fault::invalid, "it has a schema that this release does not know",
            document["schema"].is_number() ? "upgrade hwtally" : "write it as a number: \"schema\": 1");
    const JsonValue root(document);
    walk(document, "", [&](const std::string &key, Document &value) {
        undo_mapping(key, value);
        if (value.is_number() && !(value >= 0 && value < 0x1p53))
            root.at(&value).refuse("must be a number, not negative and not huge");
    });
    CalibrationRecord record;
    FieldIo::read(root, record);
    require_usable(record, root);
    return record;
}

}  // namespace hwtally::cli
