#include <sys/stat.h>

#include <csignal>
#include <cstdio>

#include "client/cli/commands/monitor/http_server.hpp"
#include "client/cli/commands/monitor/snapshot.hpp"
#include "client/cli/commands/monitor/token.hpp"
#include "client/cli/commands/options/amounts.hpp"
#include "client/cli/commands/options/output_options.hpp"
#include "client/cli/render/terminal/messages.hpp"
#include "common/os/files.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"

namespace hwtally::cli {
namespace {

using namespace std::chrono_literals;

struct ExportOptions {
    std::optional<std::string> format, file, every, listen, token_file, cluster, certificate, key, ended;
    bool jobs = false, no_jobs = false;
    bool withholds_jobs = false;  // though that was not asked for

    std::chrono::seconds ended_within = 5min;

    bool is_for_clustercockpit() const { return equal_ignoring_case(format.value_or(""), "clustercockpit"); }
    bool is_influx() const {
        return is_for_clustercockpit() || equal_ignoring_case(format.value_or(""), "influx");
    }
};

class Exporter {
  public:
    explicit Exporter(const ExportOptions &options) : options_(options) {}

    std::string text(bool with_jobs) {
        const Snapshot snapshot = Snapshot::take(with_jobs, options_.is_influx(), options_.ended_within);
        if (!options_.is_influx()) return prometheus_text(snapshot);
        return influx_lines(
            snapshot, std::exchange(earlier_, snapshot.load), options_.cluster,
            options_.is_for_clustercockpit() ? InfluxUnits::of_clustercockpit : InfluxUnits::tagged);
    }

  private:
    const ExportOptions &options_;
    std::optional<NodeLoad> earlier_;
};

sigset_t block_stop_signals() {
    sigset_t stopping;
    sigemptyset(&stopping);
    for (const int number : {SIGINT, SIGTERM}) sigaddset(&stopping, number);
    sigprocmask(SIG_BLOCK, &stopping, nullptr);
    return stopping;
}

void write_export(const OutputOptions &destination, const std::string &text) {
    Output output(destination, STDOUT_FILENO);
    output.write(text);
    output.flush();
}

// A collector must never see half of a file. What it replaces keeps its group and mode.
void replace_file(const std::string &path, const std::string &text, mode_t mode) {
    struct stat earlier {};
    const bool exists = lstat(path.c_str(), &earlier) == 0;
    std::string draft = path + ".XXXXXX";
    const Descriptor file(mkostemp(draft.data(), O_CLOEXEC));
    if (file && exists && fchown(file.get(), -1, earlier.st_gid) == 0) mode = earlier.st_mode & 0666;
    errno = file ? ENOSPC : errno;  // for a short write
    if (file && fchmod(file.get(), mode) == 0 &&
        std::cmp_equal(write(file.get(), text.data(), text.size()), text.size()) &&
        rename(draft.c_str(), path.c_str()) == 0)
        return;
    const int cause = errno;
    if (file) unlink(draft.c_str());
    throw Error(Fault::system, formatted("can't replace {}: {}", in_quotes(path), errno_text(cause)),
                "give -o a file in a folder that you may write to, and that has room");
}

// None if the export goes to a stream.
std::optional<std::string> textfile_of(const ExportOptions &options) {
    struct stat file {};
    std::string path = expand_file_name(options.file.value_or("-"));
    if (path == "-" || (lstat(path.c_str(), &file) == 0 && !S_ISREG(file.st_mode))) return std::nullopt;
    return path;
}

// node_exporter hands a textfile to all who can scrape it, whatever the file's mode.
bool may_be_a_textfile(const ExportOptions &options) {
    struct stat output {};
    if (options.is_influx() || options.listen) return false;
    return options.file.value_or("-") != "-" ||
           (fstat(STDOUT_FILENO, &output) == 0 && S_ISREG(output.st_mode));
}

void publish(const ExportOptions &options, const std::string &text) {
    const auto path = textfile_of(options);
    if (!path) return write_export({.file = options.file}, text);
    replace_file(*path, text, options.no_jobs ? 0644 : 0640);
}

void export_once(const ExportOptions &options, Exporter &exporter) {
    std::string text;
    try {
        text = exporter.text(!options.no_jobs);
        if (options.withholds_jobs)
            text += "# Jobs are left out; --jobs gives them to all who can scrape this file.\n";
    } catch (const Error &) {
        if (options.file) publish(options, options.is_influx() ? "" : prometheus_text_of_failure());
        throw;
    }
    publish(options, text);
}

void export_regularly(const ExportOptions &options, std::chrono::nanoseconds period) {
    using Clock = std::chrono::steady_clock;
    refuse_if(period < 100ms, "--every is under 100 ms", "give a period like 30s");
    const sigset_t stopping = block_stop_signals();
    Exporter exporter(options);
    std::string last_failure;
    for (auto due = Clock::now();;) {
        try {
            export_once(options, exporter);
            last_failure.clear();
        } catch (const Error &error) {
            if (error.fault() != Fault::unavailable) throw;
            if (std::exchange(last_failure, error.what()) != error.what()) print_error(error);
        }
        const auto now = Clock::now();
        due = std::max(due + period, now);
        const timespec rest{(due - now) / 1s, ((due - now) % 1s).count()};
        if (sigtimedwait(&stopping, nullptr, &rest) > 0) break;
    }
    // Prometheus's lines bear no time, so a collector would go on giving the last rates as current.
    if (!options.is_influx() && textfile_of(options)) publish(options, prometheus_text_of_failure());
}

std::string read_pem(const std::string &path) {
    if (auto text = read_file(path, 1 << 20)) return std::move(*text);
    throw Error(Fault::invalid, formatted("can't read {}: {}", in_quotes(path), errno_text(errno)),
                "the service reads it as a member of hwtally-monitor");
}

void serve_http(const ExportOptions &options, const std::string &address) {
    const std::string token = options.token_file ? read_token(*options.token_file) : "";
    Exporter exporter(options);
    try {
        exporter.text(!token.empty());
    } catch (const Error &error) {
        if (error.fault() != Fault::unavailable) throw;
        print_error(error);
    }
    const sigset_t stopping = block_stop_signals();
    std::optional<TlsIdentity> tls;
    if (options.certificate && options.key) tls = {read_pem(*options.certificate), read_pem(*options.key)};
    const HttpServer server(address, tls, !token.empty(), [&](const HttpRequest &request) -> HttpAnswer {
        if (request.path != "/metrics") return {404, "the metrics are at /metrics\n"};
        if (request.authorization && (token.empty() || !bears_token(*request.authorization, token)))
            return {401, "that is not the token of hwtally export's --token-file\n"};
        return {200, exporter.text(request.authorization.has_value())};
    });
    std::fputs(formatted("hwtally: serving {}://{}/metrics{}\n", tls ? "https" : "http", server.address(),
                         token.empty() ? ", without jobs, which need --token-file" : "")
                   .c_str(),
               stderr);
    int received = 0;
    sigwait(&stopping, &received);
}

}  // namespace

int run_export(const Arguments &arguments) {
    CommandLine line("export", "Gives the node's and its jobs' metrics to Prometheus or ClusterCockpit.",
                     "  hwtally export -o /var/lib/prometheus/node-exporter/hwtally.prom --every 30s\n"
                     "  hwtally export --listen 9870 --token-file /etc/hwtally/export.token\n"
                     "  hwtally export --format clustercockpit");
    ExportOptions options;
    line.option("--format", "FORMAT", options.format,
                "prometheus, influx, or clustercockpit: Influx lines in its units");
    line.option("-o,--output", "FILE", options.file, "Replace FILE in one step; %h host");
    line.option("--every", "PERIOD", options.every, "Do it again and again, until SIGTERM");
    line.option("--listen", "[HOST:]PORT", options.listen,
                "Serve /metrics by HTTP; on loopback without HOST");
    line.option("--token-file", "FILE", options.token_file,
                "Give jobs to HTTP requests that bear this token");
    line.option("--tls-cert", "FILE", options.certificate,
                "Serve by HTTPS, as jobs must be off loopback; PEM");
    line.option("--tls-key", "FILE", options.key, "Its private key");
    line.option("--ended", "TIME", options.ended,
                "For how long an ended job is still given (5 minutes, or two periods)");
    line.option("--cluster", "NAME", options.cluster, "A tag for the Influx lines");
    line.flag("--jobs", options.jobs, "Put all users' jobs into the file, for all who can scrape it");
    line.flag("--no-jobs", options.no_jobs, "Only what every user may know of the node");
    line.parse(arguments);
    refuse_if(
        !options.is_influx() && !equal_ignoring_case(options.format.value_or("prometheus"), "prometheus"),
        "--format is unknown", "give prometheus, influx or clustercockpit");
    refuse_if(OutputOptions{.file = options.file}.format() != Format::text,
              "export writes only its own formats", "name a .prom file, or use 'hwtally top --json'");
    refuse_if(options.listen && (options.file || options.every),
              "--listen answers each request, and writes no file", "leave out -o and --every");
    refuse_if(options.token_file && (!options.listen || options.no_jobs),
              "the token guards the jobs under --listen",
              "add --listen and leave out --no-jobs, or leave out --token-file");
    refuse_if(options.cluster && (!options.is_influx() || options.cluster->empty()),
              "--cluster names a tag of the Influx lines", "give a name, with --format influx");
    refuse_if(options.jobs && options.no_jobs, "--jobs contradicts --no-jobs", "leave one out");
    refuse_if(options.jobs && options.listen, "under --listen only a token gives the jobs",
              "leave out --jobs, and give --token-file");
    refuse_if(options.certificate.has_value() != options.key.has_value() || (options.key && !options.listen),
              "TLS needs --tls-cert, --tls-key and --listen", "give all three");
    const auto in_seconds = [](std::chrono::nanoseconds time) {
        return std::min<std::chrono::seconds>(std::chrono::ceil<std::chrono::seconds>(time), 24h);
    };
    if (options.every)
        options.ended_within =
            std::max(options.ended_within, 2 * in_seconds(parse_duration(*options.every, "--every")));
    if (options.ended) options.ended_within = in_seconds(parse_duration(*options.ended, "--ended"));
    options.withholds_jobs = !options.jobs && !options.no_jobs && may_be_a_textfile(options);
    options.no_jobs |= options.withholds_jobs;

    // A private daemon has no jobs, so none is started.
    setenv("HWTALLY_SOCKET", std::string(hwtally_default_socket()).c_str(), 1);
    if (options.listen) {
        serve_http(options, *options.listen);
    } else if (options.every) {
        export_regularly(options, parse_duration(*options.every, "--every"));
    } else {
        Exporter exporter(options);
        export_once(options, exporter);
    }
    return 0;
}

}  // namespace hwtally::cli
