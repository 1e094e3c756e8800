// Questions about many jobs: `job list` and `job summary`.
#include <cstdlib>
#include <filesystem>

#include "client/cli/commands/job/actions.hpp"
#include "client/cli/commands/options/amounts.hpp"
#include "client/cli/commands/options/output_options.hpp"
#include "client/cli/measure/daemon/records.hpp"
#include "client/cli/measure/jobs/spool_reader.hpp"
#include "client/cli/render/forms.hpp"
#include "client/cli/render/terminal/messages.hpp"
#include "client/cli/render/terminal/progress.hpp"
#include "client/cli/result/job_fields.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"

namespace hwtally::cli {
namespace {

// The options that choose jobs, and the daemon that knows those.
class JobQuestion {
  public:
    bool all_nodes = false;
    hwtally_job_question asked{.size = sizeof asked};
    std::vector<std::string> warnings;

    void add_to(CommandLine &line) {
        line.option("--spool", "DIR", spool_, "Ask of all nodes, from this folder");
        line.option("-u,--user", "USER", user_, "Only this user's");
        line.option("-A,--account", "NAME", account_, "Only this account's");
        line.option("-p,--partition", "NAME", partition_, "Only this partition's");
        line.option("--array", "ID", array_, "Only the tasks of this array");
        line.option("--since", "TIME", since_, "That ended then or later: 7d, 12h, today, 2027-01-31T08:00");
        line.option("--until", "TIME", until_, "That ended before then");
    }

    void choose_array(const std::string &id, const std::optional<std::string> &spool) {
        array_ = id;
        spool_ = spool;
    }
    bool names_spool() const { return spool_.has_value(); }
    bool names_array() const { return array_.has_value(); }
    bool has_filter() const { return user_ || account_ || partition_ || array_ || since_ || until_; }

    void connect() {
        const auto text = [](std::optional<std::string> &given, const char *option) {
            if (given && given->empty())
                throw Error(Fault::usage, formatted("{} is empty", option), "give a name, or leave it out");
            if (given && contains(*given, ","))
                throw Error(Fault::usage, formatted("{} takes one name, not a list", option),
                            "ask for each in turn, or use 'hwtally job summary --by'");
            return given ? (*given = valid_utf8(*given)).c_str() : nullptr;
        };
        asked.flags |= flag_if(all_nodes, HWTALLY_QUESTION_ALL_NODES) |
                       flag_if(user_.has_value(), HWTALLY_QUESTION_HAS_UID);
        asked.uid = user_ ? uid_named(*user_, "--user") : 0;
        asked.account = text(account_, "--account");
        asked.partition = text(partition_, "--partition");
        asked.array_id = text(array_, "--array");
        refuse_if(array_ && contains(*array_, "_"), "--array takes an array's id, without a task",
                  "leave out the '_' and what follows; 'hwtally job show' takes a task");
        asked.since_unix_ns = since_ ? parse_moment(*since_, "--since") : 0;
        asked.until_unix_ns = until_ ? parse_moment(*until_, "--until") : 0;
        refuse_if(until_ && asked.until_unix_ns <= asked.since_unix_ns, "--until is not after --since",
                  "swap them");
        if (!all_nodes) require_system_daemon();
        if (all_nodes && !spool_) spool_ = usual_spool();
        if (!all_nodes || daemon_has_spool(*spool_)) return void(link_.emplace());
        // With the user's own rights, as the system's daemon opens no path that a user names.
        spool_ = std::filesystem::absolute(*spool_).lexically_normal();
        asked.spool = spool_->c_str();
        link_.emplace(DaemonLink::Private());
    }

    // Asks until the index has caught up.
    template <typename Record>
    Answer<Record> answer(auto call) {
        constexpr std::chrono::seconds patience(60);
        Progress progress;
        std::uint64_t seen = 0;
        for (auto moved_at = std::chrono::steady_clock::now();;) {
            auto record =
                link_.value().ask<Record>(call, &asked);  // NOLINT(bugprone-unchecked-optional-access)
            const hwtally_job_index_state &index = *record->index;
            if (index.unusable_records > 0 && warnings.empty()) {
                warnings.push_back(formatted(
                    "{} of the spool's files can't be read or used, so jobs may be missing{}",
                    index.unusable_records, asked.spool == nullptr ? "; the daemon's log names them" : ""));
            }
            if (!index.is_catching_up) return record;
            if (std::exchange(seen, index.progress) != index.progress)
                moved_at = std::chrono::steady_clock::now();
            if (std::chrono::steady_clock::now() > moved_at + patience)
                throw Error(Fault::unavailable, "the spool does not answer",
                            "check its file server, and try again");
            progress.show(formatted("Indexing the jobs: {} files so far", seen));
        }
    }

  private:
    std::optional<std::string> spool_, user_, account_, partition_, array_, since_, until_;
    std::optional<DaemonLink> link_;
};

// From the store alone, which works when nothing can be written.
std::vector<JobNode> latest_jobs_here(bool only_running, std::uint64_t most, bool &has_more) {
    constexpr std::uint64_t page = 1000;
    require_system_daemon();
    DaemonLink link;
    std::vector<JobNode> jobs;
    for (std::uint64_t ended = 0, before_ns = 0;;) {
        const std::uint64_t wanted = std::min(page, most + 1 - ended), ended_before = ended;
        const auto listed =
            link.ask<hwtally_jobs>(hwtally_list_jobs, flag_if(!only_running, HWTALLY_JOBS_WITH_ENDED),
                                   static_cast<std::uint32_t>(wanted), before_ns);
        for (const hwtally_job *job : items(*listed)) {
            if (std::string_view(job->state) != "running") ++ended, before_ns = job->started_unix_ns;
            if ((has_more = ended > most)) return jobs;
            jobs.push_back(job_node_of(*job));
        }
        if (ended == ended_before || 2 * (ended - ended_before) < wanted) return jobs;
    }
}

std::vector<JobNode> found_jobs(JobQuestion &question, std::uint64_t most, bool &has_more) {
    constexpr std::uint64_t page = 10'000;
    question.connect();
    std::vector<JobNode> jobs;
    for (has_more = true; has_more && jobs.size() < most;) {
        question.asked.offset = static_cast<std::uint32_t>(jobs.size());
        question.asked.limit = static_cast<std::uint32_t>(std::min(page, most - jobs.size()));
        const auto found = question.answer<hwtally_found_jobs>(hwtally_find_jobs);
        std::ranges::move(job_nodes_of(items(*found)), std::back_inserter(jobs));
        has_more = found->has_more;
    }
    return jobs;
}

// CSV has no place for them.
void write_answer(Output &output, Document document, const std::vector<std::string> &warnings,
                  const std::vector<std::string> &notes) {
    document["warnings"] = warnings;
    document["notes"] = notes;
    write_document(output, document);
    if (output.format() != Format::csv) return;
    for (const auto *texts : {&warnings, &notes}) std::ranges::for_each(*texts, print_warning);
}

std::string one_word_of(const std::string &given, const char *option, const std::vector<std::string> &words) {
    const std::string word = lowercase(trimmed(given));
    if (std::ranges::count(words, word) > 0) return word;
    throw Error(Fault::usage, formatted("{} can't be {}", option, in_quotes(given)),
                "choose among " + joined(words, ", "));
}

}  // namespace

std::optional<std::string> id_of_task(const std::string &name, const std::optional<std::string> &spool,
                                      bool all_nodes) {
    const auto parts = split(name, '_');
    if (parts.size() != 2 || !parse_unsigned(parts[0]) || !parse_unsigned(parts[1])) return std::nullopt;
    JobQuestion question;
    question.all_nodes = all_nodes;
    question.choose_array(std::string(parts[0]), spool);
    bool has_more = false;
    for (const JobNode &job : found_jobs(question, UINT32_MAX, has_more)) {
        if (job.description.array_task == parts[1]) return job.id;
    }
    return std::nullopt;
}

int list_jobs(const Arguments &arguments) {
    CommandLine line(
        "job list",
        "Lists the jobs that you may read: this node's, those that run first; or the ended ones of all "
        "nodes.",
        "  hwtally job list --running --json\n  hwtally job list --all-nodes --since 7d --sort waste");
    JobQuestion question;
    bool only_running = false, lists_tasks = false;
    std::optional<std::string> limit, sort;
    OutputOptions destination;
    line.flag("--all-nodes", question.all_nodes, "The ended jobs of all nodes, from the spool");
    line.flag("--running", only_running, "Leave the ended ones out");
    question.add_to(line);
    line.option("--sort", "KEY", sort, "start; the most waste or energy; the least cpu or memory use");
    line.flag("--tasks", lists_tasks, "With --all-nodes, a line for each task of an array");
    line.option("-n,--limit", "N", limit, "How many, or all (100)");
    destination.add_to(line);
    line.parse(arguments);
    question.all_nodes |= question.names_spool();
    refuse_if(question.all_nodes && only_running, "the spool has only jobs that have ended",
              "leave out --all-nodes or --running; Prometheus has the running jobs of all nodes");
    constexpr std::uint64_t all = 1'000'000'000;
    const std::uint64_t most = !limit                               ? 100
                               : equal_ignoring_case(*limit, "all") ? all
                                                                    : parse_count(*limit, "--limit", 1, all);
    if (sort || question.all_nodes || question.has_filter())
        sort = one_word_of(sort.value_or("start"), "--sort", {"start", "waste", "cpu", "memory", "energy"});
    question.asked.sort = sort ? sort->c_str() : nullptr;
    question.asked.flags =
        flag_if(only_running, HWTALLY_QUESTION_ONLY_RUNNING) |
        flag_if(question.all_nodes && !lists_tasks && !question.names_array(), HWTALLY_QUESTION_FOLDS_ARRAYS);

    Output output(destination, STDOUT_FILENO);
    bool has_more = false;
    const auto jobs =
        sort ? found_jobs(question, most, has_more) : latest_jobs_here(only_running, most, has_more);
    std::vector<std::string> notes;
    if (has_more)
        notes.push_back(formatted("the list ends after {}; '--limit all' has the rest", jobs.size()));
    if (sort == "energy" && !jobs.empty() && !jobs.front().tally.energy.number)
        notes.emplace_back("none of them has a figure for energy, so the latest come first");
    write_answer(output,
                 new_document("jobs", {{"all_nodes", question.all_nodes},
                                       {"sort", sort},
                                       {"more", has_more},
                                       {"jobs", jobs_document(jobs)}}),
                 question.warnings, notes);
    return 0;
}

int sum_jobs(const Arguments &arguments) {
    CommandLine line(
        "job summary",
        "Adds up the core-hours and the energy of the jobs that you may read, the most waste first.\n"
        "It takes all nodes where there is a spool, and else this one.",
        "  hwtally job summary --by account --since 30d");
    JobQuestion question;
    bool only_here = false;
    std::optional<std::string> key;
    OutputOptions destination;
    line.option("--by", "KEY", key, "user, account, partition or node (user)");
    line.flag("--all-nodes", question.all_nodes, "The ended jobs of all nodes; fail without a spool");
    line.flag("--this-node", only_here, "This node's jobs, with those that run");
    question.add_to(line);
    destination.add_to(line);
    line.parse(arguments);
    question.all_nodes |= question.names_spool();
    refuse_if(only_here && question.all_nodes, "--this-node contradicts --all-nodes and --spool",
              "leave one out");
    const std::string by =
        one_word_of(key.value_or("user"), "--by", {"user", "account", "partition", "node"});

    Output output(destination, STDOUT_FILENO);
    question.all_nodes |= !only_here && (std::getenv("HWTALLY_SPOOL") != nullptr ||
                                         !DaemonLink::has_system_daemon() || !spool_of_daemon().empty());
    question.asked.by = by.c_str();
    question.connect();
    const auto answer = question.answer<hwtally_job_sums>(hwtally_sum_jobs);
    std::vector<JobSum> sums;
    for (const hwtally_job_sum *sum : items(*answer)) {
        const auto uid = by == "user" ? parse_unsigned(sum->key) : std::nullopt;
        sums.push_back({uid ? user_name(static_cast<std::uint32_t>(*uid)) : sum->key, tally_of(*sum->tally)});
    }
    write_answer(
        output,
        new_document("job_summary",
                     {{"all_nodes", question.all_nodes}, {"by", by}, {"sums", job_sums_document(sums, by)}}),
        question.warnings, {});
    return 0;
}

}  // namespace hwtally::cli
