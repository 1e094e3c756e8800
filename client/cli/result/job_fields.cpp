#include "client/cli/result/job_fields.hpp"

#include "client/cli/result/row_fields.hpp"

namespace hwtally::cli {
namespace {

void figure_field(FieldIo &io, const char *key, Value &value, const char *unit) {
    if (io.input()[key]) value = {};  // or it would keep its reason
    io.object(key, [&](FieldIo &inner) { value_fields(inner, value, unit); });
}

template <typename Type>
void list_field(FieldIo &io, const char *key, std::vector<Type> &items, const auto &list) {
    io.objects(
        key, items, [&](const JsonValue &) -> Type & { return items.emplace_back(); }, list);
}

// What a sum has too.
void summed_tally_fields(FieldIo &io, JobTally &tally) {
    io("jobs", tally.jobs);
    io("partial_jobs", tally.partial_jobs);
    io("failed_jobs", tally.failed_jobs);
    io("held_core_s", tally.held_core_s);
    io("used_core_s", tally.used_core_s);
    io.derived("held_core_hours", [&] { return tally.held_core_s / 3600; });
    io.derived("used_core_hours", [&] { return tally.used_core_s / 3600; });
    io.derived("wasted_core_hours", [&] { return tally.wasted_core_s() / 3600; });
    io.derived("cpu_use", [&] { return tally.cpu_use(); });
    figure_field(io, "energy", tally.energy, "J");
}

void job_facts_fields(FieldIo &io, JobFacts &job) {
    io("id", job.id);
    io("uid", job.uid);
    io("user", job.user);
    io("state", job.state);
    io("node_list", job.node_list);
    io.nullable("cgroup", job.cgroup);
    io.nullable("counting", job.counting);
    io.nullable("end_cause", job.end_cause);
    io("held_cpus", job.held_cpus);
    list_field(io, "gaps", job.gaps, [](FieldIo &inner, JobGap &gap) {
        inner("cause", gap.cause);
        inner("start_s", gap.start_s);
        inner("end_s", gap.end_s);
    });
    figure_field(io, "cpu_time", job.cpu_time, "s");
    figure_field(io, "peak_memory", job.peak_memory, "B");

    JobDescription &told = job.description;
    io.nullable("name", told.name);
    io.nullable("account", told.account);
    io.nullable("partition", told.partition);
    io.nullable("array_id", told.array_id);
    io.nullable("array_task", told.array_task);
    io.nullable("exit_state", told.exit_state);
    io.nullable("exit_code", told.exit_code);

    JobTally &tally = job.tally;
    summed_tally_fields(io, tally);
    io("node_count", tally.nodes);
    io("cores", tally.cores);
    io.nullable("fullest_memory_bytes", tally.fullest_memory_bytes);
    io.nullable("memory_limit_bytes", tally.memory_limit_bytes);
    io.derived("memory_use", [&] { return tally.memory_use(); });
    io("gpu_count", tally.gpus);
    figure_field(io, "gpu_use", tally.gpu_use, "");
}

// What a listing has not.
void shown_job_fields(FieldIo &io, JobFacts &job) {
    list_field(io, "verdict", job.verdict, [](FieldIo &inner, JobFinding &finding) {
        inner("kind", finding.kind);
        inner("value", finding.value);
        inner("text", finding.text);
    });
    io.object("accounts", [&](FieldIo &inner) {
        for (std::size_t a = 0; a < account_count; ++a)
            figure_field(inner, job_account_names[a].name, job.accounts[a], job_account_names[a].unit);
    });
    gpu_fields(io, job.gpus);
}

void listed_job_fields(FieldIo &io, JobNode &node) {
    job_facts_fields(io, node);
    io("host", node.host);
    io("started", node.started);
    io("elapsed_s", node.elapsed_s);
    io("cpus", node.cpus);
    io("elsewhere_s", node.elsewhere_s);
    io.derived("partial", [&] { return node.is_partial(); });
    io("attempt", node.attempt);
}

void job_sum_fields(FieldIo &io, JobSum &sum, const std::string &by) {
    io.nullable(by.c_str(), sum.key);
    summed_tally_fields(io, sum.tally);
}

}  // namespace

void job_fields(FieldIo &io, Job &job) {
    job_facts_fields(io, job);
    shown_job_fields(io, job);
    io("missing_nodes", job.missing_nodes);
    list_field(io, "nodes", job.nodes, [](FieldIo &inner, JobNode &node) {
        listed_job_fields(inner, node);
        inner("busy_s", node.busy_s);
        shown_job_fields(inner, node);
    });
}

void gpu_fields(FieldIo &io, std::vector<GpuUsage> &gpus) {
    list_field(io, "gpus", gpus, [](FieldIo &inner, GpuUsage &gpu) {
        inner.nullable("host", gpu.host);
        inner("index", gpu.index);
        inner("uuid", gpu.uuid);
        inner("name", gpu.name);
        inner.nullable("memory_bytes", gpu.memory_bytes);
        figure_field(inner, "use", gpu.use, "");
        figure_field(inner, "peak_memory", gpu.peak_memory, "B");
        figure_field(inner, "energy", gpu.energy, "J");
    });
}

Document jobs_document(const std::vector<JobNode> &jobs) {
    return array_of(jobs, [](const JobNode &job) {
        return FieldIo::object_of([&](FieldIo &io) { listed_job_fields(io, for_writing(job)); });
    });
}

std::vector<JobNode> read_jobs(const JsonValue &jobs) {
    std::vector<JobNode> read;
    for (const JsonValue &job : jobs.items()) {
        FieldIo io(job);
        listed_job_fields(io, read.emplace_back());
    }
    return read;
}

Document job_sums_document(const std::vector<JobSum> &sums, const std::string &by) {
    return array_of(sums, [&](const JobSum &sum) {
        return FieldIo::object_of([&](FieldIo &io) { job_sum_fields(io, for_writing(sum), by); });
    });
}

std::vector<JobSum> read_job_sums(const JsonValue &sums, const std::string &by) {
    std::vector<JobSum> read;
    for (const JsonValue &sum : sums.items()) {
        FieldIo io(sum);
        job_sum_fields(io, read.emplace_back(), by);
    }
    return read;
}

}  // namespace hwtally::cli
