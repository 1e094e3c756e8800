#include <pwd.h>

#include <algorithm>

#include "client/cli/commands/validate/validator.hpp"
#include "client/cli/measure/daemon/records.hpp"
#include "client/cli/measure/process/interruption.hpp"
#include "client/cli/measure/process/launch.hpp"
#include "common/os/files.hpp"
#include "common/os/fingerprint.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"

namespace hwtally::cli {
namespace {

// The report is made of chosen facts. Only messages and the kernel's release are free text, and may repeat a
// name or a path.
class Redactor {
  public:
    Redactor(DaemonLink &link, const hwtally_node &node) {
        const Launch launch = current_launch();
        const passwd *user = getpwuid(getuid());
        for (const std::string &name : {launch.host, std::string(node.host), launch.job.value_or(""),
                                        link.current_job().value_or("")}) {
            add(name);
            add(name.substr(0, name.find('.')));
        }
        if (getuid() == 0) return;  // who is nobody in particular, and a word in many remedies
        add(std::to_string(getuid()));
        if (user != nullptr) add(user->pw_name);
    }

    std::string operator()(std::string text) const {
        // A path may have blanks, so it takes all up to the end of its clause with it.
        for (std::size_t at = 0; (at = text.find('/', at)) != std::string::npos; ++at) {
            const std::string_view rest = std::string_view(text).substr(at);
            const std::size_t start = text.find_last_of(" '\"(", at) + 1;
            const bool is_path =
                text.find_first_not_of(".~", start) == at && rest.size() > 1 && rest[1] != ' ';
            if (!is_path || rest.starts_with("/sys/") || rest.starts_with("/proc/sys/") ||
                rest.starts_with("/etc/hwtally/"))
                continue;
            text.replace(start, text.find_first_of("'\":;", at) - start, "<path>");
            at = start;
        }
        for (const std::string &name : names_) {
            const auto is_inside_word = [&](std::size_t at) {
                return at < text.size() && std::isalnum(static_cast<unsigned char>(text[at])) != 0;
            };
            for (std::size_t at = 0; (at = text.find(name, at)) != std::string::npos; ++at) {
                if (!is_inside_word(at - 1) && !is_inside_word(at + name.size()))
                    text.replace(at, name.size(), "<>");
            }
        }
        return text;
    }

  private:
    void add(const std::string &name) {
        if (!name.empty()) names_.push_back(name);
    }

    std::vector<std::string> names_;
};

Document files_document(const std::string &folder) {
    Document files = Document::object();
    for (const std::string &name : list_folder(folder).value_or(std::vector<std::string>()))
        files[name] = read_setting(formatted("{}/{}", folder, name));
    return files;
}

Document pmus_document() {
    const std::string devices = FileRoots().sys + "/bus/event_source/devices/";
    Document pmus = Document::object();
    for (const std::string &name : list_folder(devices).value_or(std::vector<std::string>())) {
        Document &pmu = pmus[name] = Document::object();
        for (const char *file : {"type", "cpus", "cpumask", "rdpmc"}) {
            if (const std::string text = read_setting(formatted("{}{}/{}", devices, name, file));
                !text.empty())
                pmu[file] = text;
        }
        for (const char *folder : {"format", "events", "caps"}) {
            if (Document files = files_document(formatted("{}{}/{}", devices, name, folder)); !files.empty())
                pmu[folder] = std::move(files);
        }
    }
    return pmus;
}

Document cpu_document(const hwtally_node &node, const Topology &topology) {
    const hwtally_machine &machine = topology.machine();
    Document domains = Document::array();
    for (const hwtally_numa_node *domain : topology.numa_nodes()) {
        domains.push_back({{"number", domain->number},
                           {"cpus", range_list(numbers(domain->cpus))},
                           {"memory_type", or_null(domain->memory_type)}});
    }
    return {{"name", node.cpu_name},      {"id", node.cpu_id},
            {"arch", node.arch},          {"microcode", or_null(node_fingerprint().microcode)},
            {"sockets", machine.sockets}, {"cores", machine.cores},
            {"threads", machine.threads}, {"numa_nodes", domains}};
}

Document definition_document(const hwtally_group &group, const Redactor &redacted) {
    Document events = Document::array(), metrics = Document::object(), notes = Document::array();
    for (const hwtally_event *event : items(group.events)) {
        events.push_back(
            {{"name", event->name},
             {"pmu", event->pmu},
             {"config", formatted("{:#x}", event->config)},
             {"config1", formatted("{:#x}", event->config1)},
             {"scale", event->scale},
             {"source", event->source},
             {"obstacle",
              event->obstacle == nullptr ? Document() : Document(redacted(event->obstacle->cause))}});
    }
    for (const hwtally_metric *metric : std::span(group.metrics, group.metric_count))
        metrics[metric->name] = metric->formula;
    for (const char *note : items(group.notes)) notes.push_back(redacted(note));
    return {{"events", events}, {"metrics", metrics}, {"notes", notes}};
}

}  // namespace

Document bug_report(DaemonLink &link, const Topology &topology, const Validation &validation) {
    const auto node = link.ask<hwtally_node>(hwtally_get_node);
    const Redactor redacted(link, *node);
    Document report = new_document("bug_report", {{"version", HWTALLY_VERSION},
                                                  {"daemon",
                                                   {{"version", node->daemon_version},
                                                    {"kind", link.is_private() ? "private" : "system"},
                                                    {"rights", strings(node->caller_rights)},
                                                    {"pmus", strings(node->pmus)}}},
                                                  {"kernel", redacted(node->kernel)},
                                                  {"partial", Interruption::flag().load()},
                                                  {"cpu", cpu_document(*node, topology)}});
    for (const char *setting : {"perf_event_paranoid", "nmi_watchdog", "numa_balancing"})
        report["settings"][setting] = read_setting(formatted("{}/sys/kernel/{}", FileRoots().proc, setting));

    // Of the user's own groups, neither the names nor the texts are told.
    Document checks = Document::array(), groups = Document::object();
    std::map<std::string, std::size_t> own_groups;
    for (Check check : validation.checks) {
        if (check.is_own_group) {
            check.group = formatted("own group {}",
                                    own_groups.try_emplace(check.group, own_groups.size() + 1).first->second);
        } else if (!check.figure.empty() && !groups.contains(check.group)) {
            groups[check.group] = definition_document(*GroupChoice{check.group}.resolve(link), redacted);
        }
        check.measured.reason = redacted(check.measured.reason);
        Document &record = checks.emplace_back(check.record());
        if (check.is_wrong() && !check.is_own_group) record["figures"] = check.known.figures;
    }
    report.update({{"checks", checks}, {"groups", groups}, {"pmus", pmus_document()}});
    return report;
}

}  // namespace hwtally::cli
