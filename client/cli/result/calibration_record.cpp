#include "client/cli/result/calibration_record.hpp"

#include <cmath>
#include <nlohmann/json.hpp>

#include "client/cli/result/json_file.hpp"
#include "common/error.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"

namespace hwtally::cli {
namespace {

namespace model = calibration;

// Lists a type's fields once, for reading and for writing.
template <typename Type>
struct JsonFields;

#define HWTALLY_JSON_FIELD(name) visit(#name, object.name);
#define HWTALLY_JSON_FIELDS(Type, ...)                                                 \
    template <>                                                                        \
    struct JsonFields<Type> {                                                          \
        static void each(auto &object, auto &&visit) {                                 \
            NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(HWTALLY_JSON_FIELD, __VA_ARGS__)) \
        }                                                                              \
    }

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

struct RecordWriter {
    bool is_message;

    template <typename Type>
    Document write(const Type &value) const {
        if constexpr (requires { sizeof(JsonFields<Type>); }) {
            Document object = Document::object();
            JsonFields<Type>::each(value,
                                   [&](const char *key, const auto &field) { object[key] = write(field); });
            if constexpr (std::is_same_v<Type, model::Cache>) {
                const CacheSize best = value.best();
                object["sure"] = best.is_sure();
                object["best_bytes"] = best.bytes;
                object["best_source"] = best.source;
            }
            return object;
        } else {
            return value;
        }
    }
    template <typename Type>
    Document write(const std::optional<Type> &value) const {
        return value ? write(*value) : Document();
    }
    template <typename Type>
    Document write(const std::vector<Type> &values) const {
        Document list = Document::array();
        for (const Type &value : values) {
            list.push_back(write(value));
            if (is_message && list.back().is_array()) list.back() = Document::object({{"cpus", list.back()}});
        }
        return list;
    }
    // Timing is good for no more digits, and curves are long.
    static Document write(double value) {
        return value == std::floor(value) ? value : parse_real(formatted("{:.5g}", value)).value_or(value);
    }
};

struct RecordReader {
    std::string place;

    RecordReader at(const std::string &key) const { return {place + "/" + key}; }
    void require(bool holds, std::string_view what) const {
        if (holds) return;
        throw Error(Fault::invalid, formatted("{} must be {}", place.empty() ? "the document" : place, what),
                    "give a file as 'hwtally calibrate export' writes it");
    }

    template <typename Type>
    void read(const Document &from, Type &value) const {
        if constexpr (std::is_arithmetic_v<Type>) {
            // Protobuf writes 64-bit numbers as text.
            const double number = from.is_number()   ? from.get<double>()
                                  : from.is_string() ? parse_real(from.get<std::string>()).value_or(-1)
                                                     : -1;
            require(number >= 0 && number < (sizeof(Type) < 8 ? 0x1p31 : 0x1p53),
                    "a number, not negative and not huge");
            value = static_cast<Type>(number);
        } else {
            require(from.is_object(), "an object");
            JsonFields<Type>::each(value, [&](const char *key, auto &field) {
                if (const auto found = from.find(key); found != from.end() && !found->is_null())
                    at(key).read(*found, field);
            });
        }
    }
    template <typename Type>
    void read(const Document &from, std::optional<Type> &value) const {
        read(from, value.emplace());
        if constexpr (std::is_arithmetic_v<Type>) {
            if (*value == 0) value.reset();
        }
    }
    template <typename Type>
    void read(const Document &from, std::vector<Type> &values) const {
        if (std::is_same_v<Type, int> && from.contains("cpus") && from["cpus"].is_array())
            return read(from["cpus"], values);
        require(from.is_array(), "a list");
        for (const Document &element : from) {
            const RecordReader inner = at(std::to_string(values.size()));
            inner.read(element, values.emplace_back());
        }
    }
    void read(const Document &from, std::string &value) const {
        require(from.is_string(), "text");
        value = from.get<std::string>();
    }
    void read(const Document &from, bool &value) const {
        require(from.is_boolean(), "true or false");
        value = from.get<bool>();
    }
};

// What the commands rely on, since a file does not pass the daemon's checks.
void require_usable(const CalibrationRecord &record) {
    const RecordReader top;
    top.at("cpus").require(!record.cpus.empty(), "a list of CPUs");
    top.at("fingerprint").require(!record.fingerprint.topology.empty(), "a node's fingerprint");
    for (const auto &cache : record.caches)
        top.at("caches").require(cache.size_bytes > 0, "caches that have a size");
    for (const auto &ceiling : record.ceilings) {
        const bool has_rates =
            std::ranges::all_of(ceiling.bandwidths, [](const auto &level) { return level.mbyte_per_s > 0; });
        top.at("ceilings")
            .require(!ceiling.cpus.empty() && ceiling.dp_mflop_per_s > 0 && ceiling.sp_mflop_per_s > 0 &&
                         has_rates,
                     "ceilings that have CPUs and rates");
    }
    if (!record.memory) return;
    std::vector<model::Scaling> scalings{record.memory->domain, record.memory->node};
    for (const auto &overhead : record.memory->overheads) scalings.push_back(overhead.scaling);
    for (const auto &scaling : scalings)
        top.at("memory").require(!scaling.cores.empty() && scaling.cores.size() == scaling.mbyte_per_s.size(),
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
    Document document = new_document("calibration");
    document.update(RecordWriter{false}.write(record));
    return document;
}

std::string calibration_message(const CalibrationRecord &record) {
    return RecordWriter{true}.write(record).dump(-1, ' ', false, Document::error_handler_t::replace);
}

CalibrationRecord parse_calibration(std::string_view json) {
    const RecordReader top;
    Document document;
    try {
        document = parse_document(json);
    } catch (const Error &error) {
        top.require(false, formatted("JSON: {}", error.what()));
    }
    if (document.contains("schema") && document["schema"] != 1)
        throw Error(
            Fault::invalid, "it has a schema that this release does not know",
            document["schema"].is_number() ? "upgrade hwtally" : "write it as a number: \"schema\": 1");
    CalibrationRecord record;
    top.read(document, record);
    require_usable(record);
    return record;
}

}  // namespace hwtally::cli
