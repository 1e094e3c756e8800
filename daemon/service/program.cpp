#include "daemon/service/program.hpp"

#include <getopt.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <csignal>
#include <cstdio>
#include <filesystem>

#include "common/os/input_file.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"
#include "daemon/service/system_service.hpp"
#include "daemon/systemd/journal.hpp"
#include "daemon/systemd/libsystemd.hpp"
#include "proto/side_socket.h"
#include "proto/sockets.h"

namespace hwtally::daemon {
namespace {

constexpr const char *default_configuration = "/etc/hwtally/accessd.toml";
constexpr const char *default_state = "/var/lib/hwtally";

constexpr const char *help =
    R"(Serves hardware counters to hwtally's clients. Runs in the foreground until SIGTERM.
SIGHUP reloads the rights and quotas.

Usage: hwtally-accessd [--socket PATH] [--state DIR] [--config FILE] [--bus] [--check]

  --socket PATH  where to listen (/run/hwtally/accessd.sock); clients find it by HWTALLY_SOCKET
  --state DIR    where to keep what is stored (/var/lib/hwtally)
  --config FILE  rights and quotas (/etc/hwtally/accessd.toml, if it exists)
  --bus          follow systemd's units, and offer the status on the system bus (jobs.units implies it)
  --check        only read the configuration, and fail if it is faulty
  --version
)";

struct Options {
    std::string socket = HWTALLY_DEFAULT_SOCKET;
    std::optional<std::string> state;
    std::optional<std::string> configuration;
    bool only_checks = false;
    bool joins_bus = false;
    const char *answer = nullptr;  // to --help or --version
};

Options parse_options(int argc, char **argv) {
    const option known[] = {
        {"socket", required_argument, nullptr, 's'}, {"state", required_argument, nullptr, 'd'},
        {"config", required_argument, nullptr, 'c'}, {"check", no_argument, nullptr, 'k'},
        {"bus", no_argument, nullptr, 'b'},          {"version", no_argument, nullptr, 'v'},
        {"help", no_argument, nullptr, 'h'},         {}};
    const auto wrong = [&](const std::string &what, int index) {
        return Error(Fault::usage, what + in_quotes(argv[index]), "see 'hwtally-accessd --help'");
    };
    Options options;
    opterr = 0;
    for (int letter = 0; (letter = getopt_long(argc, argv, ":h", known, nullptr)) != -1;) {
        if (letter == 's') options.socket = optarg;
        if (letter == 'd') options.state = optarg;
        if (letter == 'c') options.configuration = optarg;
        if (letter == 'b') options.joins_bus = true;
        if (letter == 'k') options.only_checks = true;
        if (letter == 'v') options.answer = "hwtally-accessd " HWTALLY_VERSION "\n";
        if (letter == 'h') options.answer = help;
        if (letter == ':') throw wrong("a value is missing after ", optind - 1);
        if (letter == '?') throw wrong("unknown option ", optind - 1);
    }
    if (optind < argc) throw wrong("unexpected argument ", optind);
    return options;
}

Configuration load_configuration(const Options &options, const Node &node) {
    const std::size_t cpus = node.online_cpus().size();
    Configuration configuration{Policy::of_system(), QuotaLimits::defaults(cpus), false};
    configuration.jobs.descriptors = std::max<std::uint64_t>(configuration.jobs.descriptors, 128 * cpus);
    const std::string path = options.configuration.value_or(default_configuration);
    constexpr std::size_t largest_configuration = 1 << 20;
    if (const auto text =
            read_input_file(path, largest_configuration, "a configuration", find_toml_comment)) {
        configuration.apply(path, *text);
    } else if (options.configuration || errno != ENOENT) {
        throw Error(Fault::invalid, formatted("can't read {}: {}", in_quotes(path), errno_text(errno)),
                    "check its path and permissions, or leave --config out for the defaults");
    }
    return configuration;
}

void prepare_state_folder(const std::string &path) {
    std::error_code failure;
    if (std::filesystem::create_directories(path, failure)) chmod(path.c_str(), 0700);
    if (!failure && access(path.c_str(), W_OK) != 0) failure.assign(errno, std::generic_category());
    if (failure) {
        throw Error(Fault::invalid,
                    formatted("can't keep state in {}: {}", in_quotes(path), failure.message()),
                    "give --state a folder that the daemon may write to");
    }
}

// Those that the service manager has passed, if any.
Listeners system_listeners(const std::string &path) {
    const int count = std::getenv("LISTEN_FDS") == nullptr ? 0 : SD(listen_fds)(0);
    if (count == 0) return {{path, SOCK_STREAM}, {path + SIDE_SOCKET_SUFFIX, SOCK_SEQPACKET}};
    Descriptor api, side;
    for (int socket = first_passed_socket; socket < first_passed_socket + count; ++socket) {
        const auto is_of_type = [&](int type) { return SD(is_socket)(socket, AF_UNIX, type, 1) > 0; };
        if (is_of_type(SOCK_STREAM)) api.reset(socket);
        if (is_of_type(SOCK_SEQPACKET)) side.reset(socket);
    }
    if (count != 2 || !api || !side) {
        throw Error(Fault::invalid, "the service manager has not passed the daemon's two UNIX sockets",
                    "give the socket unit one ListenStream=PATH and one ListenSequentialPacket=PATH.side");
    }
    return {Listener(std::move(api)), Listener(std::move(side))};
}

void run(const Options &options, PerfEvent &perf, DeviceFiles &devices, const FileRoots &roots) {
    const Node node(roots);
    Configuration configuration = load_configuration(options, node);
    if (options.only_checks) return;
    configuration.joins_bus = options.joins_bus || !configuration.jobs.units.empty();
    const Descriptor signals = prepare_process({SIGTERM, SIGINT, SIGHUP});
    open_journal();
    take_over_library_log();
    if (options.state) prepare_state_folder(*options.state);
    Listeners listeners = system_listeners(options.socket);
    Store store = Store::in_folder(options.state.value_or(default_state));
    Backend backend{perf, devices, node, store, std::move(configuration)};
    serve_system(listeners, signals, backend, [&] { return load_configuration(options, node); });
}

}  // namespace

int run_daemon(int argc, char **argv, PerfEvent &perf, DeviceFiles &devices, const FileRoots &roots) {
    try {
        const Options options = parse_options(argc, argv);
        if (options.answer != nullptr) return std::fputs(options.answer, stdout) < 0;
        run(options, perf, devices, roots);
        return 0;
    } catch (const Error &error) {
        return exit_status_after(error);
    }
}

}  // namespace hwtally::daemon
