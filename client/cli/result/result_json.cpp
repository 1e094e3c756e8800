#include "client/cli/result/result_json.hpp"

#include "client/cli/result/job_fields.hpp"
#include "client/cli/result/profile_fields.hpp"
#include "client/cli/result/row_fields.hpp"
#include "client/cli/result/timeline.hpp"

namespace hwtally::cli {

// These are found by their arguments' namespace, so they are static rather than in an unnamed one.
// NOLINTBEGIN(misc-use-anonymous-namespace)

// Scripts know notes as a list of texts, so the codes have a list of their own.
static void note_fields(FieldIo &io, const char *key, const char *codes_key, Notes &notes) {
    std::vector<std::string> texts = texts_of(notes), codes;
    for (const Note &note : notes) codes.push_back(note.code);
    io(key, texts);
    io(codes_key, codes);
    for (std::size_t i = 0; io.is_reading() && i < texts.size(); ++i)
        notes.push_back({codes.size() == texts.size() ? codes[i] : "", texts[i]});
}

static void fields(FieldIo &io, DaemonFacts &daemon) {
    io.choice("kind", daemon.is_private, {"system", "private"});
    io("socket", daemon.socket);
    io("pid", daemon.pid);
    io("version", daemon.version);
}

HWTALLY_JSON_FIELDS(CpuPlace, cpu, socket, numa_node, last_level_cache, core);

static void fields(FieldIo &io, PlacedThread &thread) {
    io("pid", thread.pid);
    io("tid", thread.tid);
    io("name", thread.name);
    io("role", thread.role);
    io("cpus", thread.cpus);
    io("cpu_time_s", thread.cpu_time_s);
    io("complete", thread.is_complete);
}

HWTALLY_JSON_FIELDS(PlacementFacts, cpus, skip_mask, memory_policy, memory_nodes, threads, omitted_threads,
                    omitted_s, lost_reports, warnings);

static void fields(FieldIo &io, Provenance &origin) {
    io("command", origin.command);
    io.choice("mode", origin.mode, {"command", "process", "system", "job"});
    io("pid", origin.pid);
    io("cpus", origin.cpus);
    io("places", origin.places);
    io("started", origin.started);
    io.nullable("host", origin.host);
    io.object("cpu", [&](FieldIo &cpu) {
        cpu.nullable("name", origin.cpu_name);
        cpu.nullable("id", origin.cpu_id);
    });
    io.nullable("kernel", origin.kernel);
    io("job", origin.job);
    io("rank", origin.rank);
    io("rank_count", origin.rank_count);
    io("omp_num_threads", origin.omp_threads);
    io("placement", origin.placement);
    io("source", origin.source);
    io("daemon", origin.daemon);
    io("version", origin.version);
}

// They stand among the point's own, and are null without a roof.
static void roof_fields(FieldIo &io, std::optional<Roof> &roof) {
    if (io.input()["bound"]) roof.emplace();
    const auto field = [&](const char *key, auto Roof::*member) {
        if (roof) return io(key, (*roof).*member);
        io.derived(key, [] { return nullptr; });
    };
    field("peak_mflop_per_s", &Roof::mflop_per_s);
    field("lower_peak_mflop_per_s", &Roof::dp_mflop_per_s);
    field("peak_mbyte_per_s", &Roof::mbyte_per_s);
    field("level", &Roof::level);
    field("bound", &Roof::bound);
    field("share", &Roof::share);
    if (roof && !roof->dp_mflop_per_s) return io.derived("share_at_most", [&] { return roof->share; });
    field("share_at_most", &Roof::most_share);
}

static void fields(FieldIo &io, RooflinePoint &point) {
    if (io.is_reading() || point.region) io("name", point.region);
    io.choice("source", point.is_declared, {"counted", "declared"});
    io("coverage", point.coverage);
    io("cpus", point.cpus);
    io.nullable("cores", point.cores);
    io("mflop_per_s", point.mflop_per_s);
    io("dp_mflop_per_s", point.dp_mflop_per_s);
    io("sp_mflop_per_s", point.sp_mflop_per_s);
    io("mixed_mflop_per_s", point.mixed_mflop_per_s);
    io("mbyte_per_s", point.mbyte_per_s);
    io.derived("flops_per_byte", [&] { return point.intensity(); });
    roof_fields(io, point.roof);
    io.nullable("reason", point.reason);
}

static void fields(FieldIo &io, Roofline &roofline) {
    io("calibration", roofline.calibration);
    note_fields(io, "notes", "note_codes", roofline.notes);
    std::optional<RooflinePoint> total;
    std::vector<RooflinePoint> regions, functions;
    for (const RooflinePoint &point : roofline.points)
        (point.is_function ? functions.emplace_back()
         : point.region    ? regions.emplace_back()
                           : total.emplace()) = point;
    io("total", total);
    io("regions", regions);
    io("functions", functions);
    if (!io.is_reading()) return;
    for (const RooflinePoint &point : functions) regions.emplace_back(point).is_function = true;
    for (RooflinePoint &point : regions) point.region = point.region.value_or("");
    roofline.points = std::move(regions);
    if (total) roofline.points.insert(roofline.points.begin(), *total)->region.reset();
}

static void fields(FieldIo &io, ThreadTime &thread) {
    io("cpu_s", thread.cpu_s);
    io("wait_s", thread.wait_s);
}

static void usage_fields(FieldIo &io, std::optional<RunUsage> &known) {
    if (io.input()["usage"]) known.emplace();
    RunUsage none;
    RunUsage &usage = known ? *known : none;
    const auto figures = [&](FieldIo &inner) {
        for (const UsageFigure &figure : usage_figures)
            inner.object(figure.name,
                         [&](FieldIo &value) { value_fields(value, usage.*figure.value, figure.unit); });
    };
    const auto activity = [&](FieldIo &inner) {
        inner("io_calls", usage.io_calls);
        inner("page_faults", usage.page_faults);
        inner("cpus", usage.cpus);
        inner("cpu_load", usage.cpu_load);
        inner("threads", usage.threads);
    };
    io.object("usage", figures, known.has_value());
    io.object("activity", activity, known.has_value());
    if (known) gpu_fields(io, usage.gpus);
}

// All that each rank of an MPI run has for itself.
static void fields(FieldIo &io, Result &result) {
    io("exit_status", result.exit_status);
    io("elapsed_s", result.elapsed_s);
    io("partial", result.is_partial);
    io("runs", result.runs);
    io("elsewhere_s", result.elsewhere_s);
    fields(io, result.origin);
    note_fields(io, "warnings", "warning_codes", result.warnings);
    note_fields(io, "notes", "note_codes", result.notes);
    io.objects(
        "findings", result.findings,
        [&](const JsonValue &) -> Note & { return result.findings.emplace_back(); },
        [](FieldIo &inner, Note &finding) {
            inner("code", finding.code);
            inner("text", finding.text);
        });
    usage_fields(io, result.usage);
    io.nullable("roofline", result.roofline);
}

static void fields(FieldIo &io, MpiRun &run) {
    io.nullable("launcher", run.launcher);
    io.derived("hosts", [&] { return run.hosts(); });
    io("missing_ranks", run.missing_ranks);
    io("ranks", run.ranks);
}

// NOLINTEND(misc-use-anonymous-namespace)

namespace {

Document groups_with(const std::vector<ResultGroup> &groups, bool has_placeholders) {
    Document list = Document::array();
    for (const ResultGroup &group : groups) {
        const auto number = has_placeholders ? std::optional(list.size()) : std::nullopt;
        list.push_back(
            FieldIo::object_of([&](FieldIo &io) { group_fields(io, for_writing(group), number); }));
    }
    return list;
}

Document document_with(Result &result, bool has_placeholders) {
    Document document = new_document(result.kind());
    FieldIo io(document);
    fields(io, result);
    io.derived("groups", [&] { return groups_with(result.groups, has_placeholders); });
    profile_fields(io, result);
    if (result.mpi) fields(io, *result.mpi);
    if (result.job) job_fields(io, *result.job);
    return document;
}

// A program that passes JSON on may have sorted its keys.
void sort_as_defined(std::vector<Figure> &figures, const JsonValue &definition) {
    std::map<std::pair<bool, std::string>, std::size_t> places;
    for (const bool is_event : {true, false}) {
        for (const JsonValue &entry : definition[is_event ? "events" : "metrics"].items())
            places.try_emplace({is_event, entry["name"].text()}, places.size());
    }
    std::ranges::stable_sort(figures, {}, [&](const Figure &figure) {
        const auto place = places.find({figure.is_event, figure.name});
        return std::pair(!figure.is_event, place == places.end() ? SIZE_MAX : place->second);
    });
}

}  // namespace

Document result_document(const Result &result) {
    return document_with(for_writing(result), true);
}

Document whole_document(const Result &result) {
    return document_with(for_writing(result), false);
}

ArraySource long_arrays(const Result &result) {
    return [&result](std::size_t id, const ElementSink &sink) {
        const ResultGroup &group = result.groups.at(id / 2);
        const auto emit_sample = [&](const Sample &sample) { sink(sample_document(group.figures, sample)); };
        if (id % 2 == 0) return result.for_each_sample(emit_sample, id / 2);
        for (const ResultRegion &region : group.regions)
            sink(FieldIo::object_of([&](FieldIo &io) { region_fields(io, group, for_writing(region)); }));
    };
}

Document groups_document(const std::vector<ResultGroup> &groups) {
    return groups_with(groups, false);
}

Document sample_document(const std::vector<Figure> &figures, const Sample &sample) {
    return FieldIo::object_of([&](FieldIo &io) { sample_fields(io, figures, for_writing(sample)); });
}

Document value_document(const Value &value, const std::string &unit) {
    return FieldIo::object_of([&](FieldIo &io) { value_fields(io, for_writing(value), unit); });
}

Document daemon_document(const std::optional<DaemonFacts> &daemon) {
    return FieldIo::written(for_writing(daemon));
}

Document placement_document(const PlacementFacts &placement) {
    return FieldIo::written(for_writing(placement));
}

Document usage_document(std::optional<RunUsage> usage) {
    return FieldIo::object_of([&](FieldIo &io) { usage_fields(io, usage); });
}

ResultGroup read_group(const JsonValue &saved, bool may_sort) {
    ResultGroup group{.figures = read_figures(saved.required("total"))};
    if (may_sort) sort_as_defined(group.figures, saved["definition"]);
    FieldIo io(saved);
    group_fields(io, group, std::nullopt);
    return group;
}

Result read_result(const JsonValue &document, const std::shared_ptr<Timeline> &timeline) {
    const std::string kind = kind_of(document.document());
    const auto samples = timeline ? timeline : std::make_shared<Timeline>();
    const bool may_sort = samples->empty();
    Result result;
    FieldIo io(document);
    if (kind == "benchmark") {
        io("partial", result.is_partial);
        note_fields(io, "warnings", "warning_codes", result.warnings);
    } else {
        fields(io, result);
    }
    for (const JsonValue &saved : document["groups"].items()) {
        const ResultGroup &group = result.groups.emplace_back(read_group(saved, may_sort));
        samples->begin_series();
        for (const JsonValue &sample : saved["samples"].items())
            samples->add(read_sample(sample, result.groups.size() - 1, group.figures));
    }
    if (!samples->empty()) result.timeline = samples;
    profile_fields(io, result);
    if (kind == "mpi_run") fields(io, result.mpi.emplace());
    if (kind == "job") job_fields(io, result.job.emplace());
    return result;
}

Sample read_sample(const JsonValue &sample, std::size_t group, const std::vector<Figure> &figures) {
    Sample result{group};
    FieldIo io(sample);
    sample_fields(io, figures, result);
    return result;
}

Value read_value(const JsonValue &value) {
    Value result;
    FieldIo io(value);
    value_fields(io, result, "");
    return result;
}

PlacementFacts read_placement(const JsonValue &placement) {
    PlacementFacts facts;
    FieldIo::read(placement, facts);
    return facts;
}

std::optional<RunUsage> read_usage(const JsonValue &document) {
    std::optional<RunUsage> usage;
    FieldIo io(document);
    usage_fields(io, usage);
    return usage;
}

std::vector<CpuPlace> read_places(const JsonValue &places) {
    std::vector<CpuPlace> read;
    FieldIo::read(places, read);
    return read;
}

}  // namespace hwtally::cli
