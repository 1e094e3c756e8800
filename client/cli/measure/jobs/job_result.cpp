#include "client/cli/measure/jobs/job_result.hpp"

#include <algorithm>
#include <set>

#include "client/cli/measure/counting/provenance.hpp"
#include "client/cli/measure/daemon/records.hpp"
#include "client/cli/result/findings.hpp"
#include "client/cli/result/timeline.hpp"
#include "common/os/job_names.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"
#include "groups/job_advice.hpp"

namespace hwtally::cli {
namespace {

bool have_same_events(const CountedGroup &left, const CountedGroup &right) {
    return left.group.name == right.group.name &&
           std::ranges::equal(left.group.events, right.group.events, {}, &GroupEvent::name,
                              &GroupEvent::name);
}

// Each group, summed over the nodes that counted it with the same events.
struct NodeSum {
    RawCounts raw;
    std::vector<std::size_t> nodes;  // of each group

    explicit NodeSum(const JobRecords &records) {
        Reading sum;
        for (const auto &record : records) {
            sum.elapsed_ns = std::max(sum.elapsed_ns, record->elapsed_ns);
            sum.elsewhere_ns += time_elsewhere_ns(*record);
            std::set<std::size_t> filled;  // a job may have a group twice
            for (std::size_t g = 0; g < record->groups.count; ++g) {
                const std::size_t place = place_of(counted_group_of(*record->groups.items[g]));
                if (!filled.insert(place).second) continue;
                ++nodes[place];
                sum.groups.resize(nodes.size());
                // A record of 0.1.0 has only what a group counted in its turns.
                sum.groups[place].total.add_concurrent(
                    row_of(*record->total->groups[g]->total).scaled_to(record->elapsed_ns));
            }
        }
        raw.add_run(std::move(sum));
    }

    std::size_t place_of(CountedGroup counted) {
        const auto is_same = [&](const CountedGroup &known) { return have_same_events(known, counted); };
        const std::size_t place = std::ranges::find_if(raw.groups, is_same) - raw.groups.begin();
        if (place < nodes.size()) return place;
        raw.groups.push_back(std::move(counted));
        nodes.push_back(0);
        return place;
    }
};

Value sum_over_nodes(const std::vector<JobNode> &nodes, const auto &account) {
    Value sum{0.0, 1};
    for (const JobNode &node : nodes) {
        const Value &part = std::invoke(account, node);
        if (!part.number) return part;
        sum = {sum.number.value_or(0) + *part.number, std::min(sum.coverage, part.coverage), "",
               sum.is_lower_bound || part.is_lower_bound};
    }
    return sum;
}

// On the nodes that have a record.
std::vector<JobFinding> merged_verdict(const JobRecords &records, const RawCounts &raw,
                                       const Value &cpu_time) {
    JobEvidence evidence{.elapsed_s = seconds_of(raw.sum.elapsed_ns)};
    bool were_all_watched = true;
    hwtally_job_ceilings most{};
    for (const auto &node : records) {
        if (node->finding_count == 0) return {};  // as when its CPUs have changed
        evidence.cpu_time_s += own_cpu_time_s(*node);
        const CoreUse use = core_use_of(*node);
        were_all_watched &= use.is_known();
        use.append_to(evidence.core_use);
        if (cpu_time.coverage >= JobEvidence::least_coverage) evidence.cpus += node->cpu_count;
        if (node->ceilings == nullptr) continue;
        most.dp_mflop_per_s += node->ceilings->dp_mflop_per_s;
        most.sp_mflop_per_s += node->ceilings->sp_mflop_per_s;
        most.mbyte_per_s += node->ceilings->mbyte_per_s;
    }
    if (!were_all_watched) evidence.core_use.clear();
    const bool are_alike = std::ranges::all_of(records, [&](const auto &node) {
        return node->ceilings != nullptr && node->groups.count == raw.groups.size();
    });
    if (are_alike) evidence.ceilings = {most.dp_mflop_per_s, most.sp_mflop_per_s, most.mbyte_per_s};
    for (std::size_t g = 0; g < raw.groups.size(); ++g)
        evidence.rates.add(raw.groups[g], raw.groups[g].evaluate(raw.sum.groups[g].total));
    return verdict_on(evidence);
}

// A scheduler may know a node by its name without the domain.
std::vector<std::string> nodes_without_record(const Job &job) {
    std::set<std::string, std::less<>> known;
    for (const JobNode &node : job.nodes) {
        known.emplace(node.host);
        known.emplace(split(node.host, '.').front());
    }
    std::vector<std::string> missing = expand_node_list(job.node_list);
    std::erase_if(missing, [&](const std::string &name) {
        return known.contains(name) || known.contains(split(name, '.').front());
    });
    return missing;
}

// The node that has asked the scheduler how the job ended has all else from there too.
JobDescription merged_description(const std::vector<JobNode> &nodes) {
    const auto knowledge = [](const JobNode &node) {
        return std::pair(!node.description.exit_state.empty(), !node.description.partition.empty());
    };
    return std::ranges::max_element(nodes, {}, knowledge)->description;
}

void merge_what_else_it_used(Job &job) {
    const std::size_t listed = job.node_list.empty() ? 0 : job.nodes.size() + job.missing_nodes.size();
    std::vector<NodeTally> parts;
    for (const JobNode &node : job.nodes) {
        parts.push_back({node.tally, node.elapsed_s});
        job.gpus.insert(job.gpus.end(), node.gpus.begin(), node.gpus.end());
    }
    job.tally = tally_of_nodes(parts, listed);
    for (std::size_t i = 0; i < parts.size(); ++i) job.nodes[i].tally = parts[i].tally;
    job.user = job.nodes.front().user;
    job.description = merged_description(job.nodes);
    for (std::size_t a = 0; a < account_count; ++a) {
        Value &sum = job.accounts[a] =
            sum_over_nodes(job.nodes, [a](const JobNode &node) { return node.accounts[a]; });
        if (sum.number && job_account_names[a].is_mean_of_nodes)
            *sum.number /= static_cast<double>(job.nodes.size());
    }
}

// Each node may have its own figures in a note.
Notes notes_of_nodes(const JobRecords &records) {
    constexpr std::size_t most_of_a_code = 2;
    std::map<std::string, std::set<std::string>> texts;
    Notes notes;
    for (const auto &record : records) {
        for (const Note &note : notes_of(record->note_codes, record->notes)) {
            auto &seen = texts[note.code];
            if (seen.insert(note.text).second && (seen.size() <= most_of_a_code || records.size() == 1))
                notes.push_back(note);
        }
    }
    for (const auto &[code, seen] : texts) {
        if (seen.size() <= most_of_a_code || records.size() == 1) continue;
        std::ranges::find(notes.rbegin(), notes.rend(), code, &Note::code)->text +=
            formatted(" (nodes have {} further such notes)", seen.size() - most_of_a_code);
    }
    return notes;
}

// Without a verdict, its CPUs have changed.
void add_job_findings(Result &result, const Job &job) {
    if (!job.verdict.empty() || job.accounts[account_oom_kills].number > 0)
        result.findings = job_advice(result.elapsed_s, job.tally, job.accounts, job.verdict);
    if (job.tally.cpu_use() >= 0.2) add_notes(result.findings, findings_of(result));
}

Job merged_facts(const JobRecords &records, const RawCounts &raw) {
    const hwtally_job &first = *records.front();
    Job job{{first.id, first.uid, first.state}};
    for (const auto &record : records) {
        job.nodes.push_back(job_node_of(*record));
        if (job.node_list.empty()) job.node_list = record->nodes;
    }
    job.cpu_time = sum_over_nodes(job.nodes, &JobFacts::cpu_time);
    job.peak_memory = sum_over_nodes(job.nodes, &JobFacts::peak_memory);
    job.verdict = merged_verdict(records, raw, job.cpu_time);
    job.missing_nodes = nodes_without_record(job);
    merge_what_else_it_used(job);
    std::vector<Value *> sums{&job.cpu_time, &job.peak_memory};
    for (Value &account : job.accounts) sums.push_back(&account);
    for (Value *account : sums) {
        if (!account->number || job.missing_nodes.empty()) continue;
        account->coverage *= static_cast<double>(job.nodes.size()) /
                             static_cast<double>(job.nodes.size() + job.missing_nodes.size());
        account->is_lower_bound = true;
    }
    return job;
}

}  // namespace

Result result_of_job(const hwtally_job &job, const Provenance &here) {
    const JobNode node = job_node_of(job);
    Result result{.is_partial = node.is_partial(),
                  .origin = {.mode = Mode::job,
                             .cpus = node.cpus,
                             .started = node.started,
                             .host = job.host,
                             .cpu_name = job.cpu_name,
                             .cpu_id = here.cpu_id,
                             .kernel = here.kernel,
                             .job = job.id,
                             .daemon = here.daemon},
                  .notes = notes_of(job.note_codes, job.notes),
                  .job = Job{node, {node}}};
    if (auto note = note_on_other_nodes(job.id, expand_node_list(job.nodes).size()))
        result.notes.push_back(std::move(*note));
    result.origin.places = cpu_places(result.origin);
    RawCounts raw;
    for (std::size_t g = 0; job.total != nullptr && g < job.groups.count; ++g)
        raw.groups.push_back(counted_group_of(*job.groups.items[g]));
    raw.add_run(job.total != nullptr ? reading_of(*job.total) : Reading{job.elapsed_ns});
    evaluate(std::move(raw), result);
    const auto timeline = std::make_shared<Timeline>();
    for (const auto *sample : std::span(job.samples, job.sample_count))
        timeline->add(sample->group, sample->elapsed_ns, {row_of(*sample->total)});
    result.timeline = timeline;
    add_job_findings(result, *result.job);
    return result;
}

Result merge_job(const JobRecords &records, Notes warnings) {
    NodeSum sum(records);
    Job job = merged_facts(records, sum.raw);
    const auto earliest =
        std::ranges::min_element(records, {}, [](const auto &node) { return node->started_unix_ns; });
    Result result{.is_partial = job.is_partial() || !job.missing_nodes.empty(),
                  .elsewhere_s = seconds_of(sum.raw.sum.elsewhere_ns),
                  .origin = {.mode = Mode::job,
                             .started = job.nodes[earliest - records.begin()].started,
                             .cpu_name = (*earliest)->cpu_name,
                             .job = job.id},
                  .warnings = std::move(warnings)};
    result.notes = notes_of_nodes(records);
    for (std::size_t g = 0; g < sum.nodes.size(); ++g) {
        Row &total = sum.raw.sum.groups[g].total;
        total = total.of_some(sum.nodes[g], records.size() + job.missing_nodes.size());
        if (sum.nodes[g] == records.size()) continue;
        result.warnings.push_back(
            {"unlike_groups", formatted("only {} of {} nodes counted the group {} with these events",
                                        sum.nodes[g], records.size(), sum.raw.groups[g].group.name)});
    }
    evaluate(std::move(sum.raw), result);
    add_job_findings(result, job);
    result.job = std::move(job);
    return result;
}

std::vector<JobNode> job_nodes_of(std::span<const hwtally_job *const> jobs) {
    std::vector<JobNode> nodes;
    for (const hwtally_job *job : jobs) nodes.push_back(job_node_of(*job));
    return nodes;
}

}  // namespace hwtally::cli
