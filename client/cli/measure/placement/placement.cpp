#include "client/cli/measure/placement/placement.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "client/cli/measure/placement/cpus.hpp"
#include "client/cli/render/terminal/messages.hpp"
#include "client/pin/program_file.h"
#include "client/pin/start_tracer.h"
#include "client/pin/variables.h"
#include "common/os/files.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"

namespace hwtally::cli {
namespace {

std::string flags_of_threading(const std::optional<std::string> &threading) {
    if (!threading) return "";
    const std::string name = lowercase(*threading);
    if (name == "pthreads" || name == "pthread" || name == "posix") return {PIN_EVERY_THREAD};
    if (name == "openmp" || name == "omp") return {PIN_ASSUME_OPENMP};
    // Scripts written for likwid-pin name the compiler. Its runtime is recognised anyway.
    for (const char *known : {"auto", "gnu", "gcc", "intel", "intel_mpi", "llvm", "clang"}) {
        if (name == known) return "";
    }
    throw Error(Fault::usage, "-t does not know " + in_quotes(*threading),
                "use pthreads (every thread takes a slot), openmp (only the team does), or leave it out");
}

std::string pin_library() {
    std::string path = installed_path("lib/" PIN_LIBRARY);
    if (access(path.c_str(), R_OK) != 0) {
        throw Error(Fault::system, formatted("can't read {}: {}", path, errno_text(errno)),
                    "install hwtally again");
    }
    if (contains(path, ":")) {
        throw Error(Fault::unsupported, "can't preload " + in_quotes(path) + ": its path has a colon",
                    "move the installation to a path without one");
    }
    return path;
}

std::string tracer_path() {
    return installed_path("libexec/hwtally/" TRACER_NAME);
}

}  // namespace

Placement::Placement(std::vector<int> cpus, const PlacementOptions &options, const std::string &program)
    : cpus_(std::move(cpus)),
      starting_cpus_(cpus_.size()),
      takes_every_thread_(flags_of_threading(options.threading) == std::string{PIN_EVERY_THREAD}),
      skip_(options.skip.value_or("0")),
      memory_(options.memory, cpus_) {
    // The list goes into variables, each of which the kernel limits to 128 KiB.
    constexpr std::size_t most_slots = 16'384;
    if (cpus_.size() > most_slots) {
        throw Error(Fault::usage,
                    formatted("the list of CPUs to pin to has more than {} entries", most_slots),
                    "list each CPU once; further threads share them");
    }
    std::string flags = flags_of_threading(options.threading);
    const bool counts_threads = skip_.any() || takes_every_thread_;
    // With one CPU, inheritance does it all.
    const bool has_choice = distinct(cpus_).size() > 1;
    const program_file file = has_choice ? inspect_program(program.c_str(), true) : program_file{};
    if (file.runs_alone) {
        starting_cpus_ = 1;
    } else if (file.suits_tracer) {
        const bool follows_places = file.has_openmp && !counts_threads;
        const std::string warning = in_quotes(program) + " " + untraced_consequence(follows_places);
        if (options.may_trace) {
            tracing_ = {tracer_path(), file.has_openmp,
                        options.quiet ? std::nullopt : std::optional(warning)};
        } else {
            warnings_.push_back(warning);
        }
    } else if (file.obstacle != nullptr && !file.has_openmp && !file.is_go) {
        warnings_.push_back(in_quotes(program) + " " + file.obstacle + obstacle_consequence);
    } else if (file.obstacle != nullptr && counts_threads) {
        warnings_.push_back(formatted("{} {}, so -s and -t have no effect; its OpenMP team takes the slots",
                                      in_quotes(program), file.obstacle));
    }

    if (const auto warning = overlap_with_other_ranks(cpus_)) warnings_.push_back(*warning);

    // An outer `hwtally pin` has no say any more.
    const std::string outer_settings = variable(PIN_OPENMP_SETTINGS).value_or("");
    for (const auto setting : words(outer_settings)) {
        const std::string name(setting.substr(0, setting.find('=')));
        if (name + "=" + variable(name).value_or("") == setting) set(name, std::nullopt);
    }
    for (const char *name : {PIN_CPUS, PIN_SKIP, PIN_FLAGS, PIN_LEDGER, PIN_TRACER}) set(name, std::nullopt);

    const bool with_places = !counts_threads || (file.obstacle != nullptr && !file.suits_tracer);
    if (!with_places) flags.push_back(PIN_WITHOUT_PLACES);
    if (!options.may_trace) flags.push_back(PIN_NO_PTRACE);
    if (options.quiet || !has_choice) flags.push_back(PIN_QUIET);
    plan_runtimes(with_places);
    if (has_choice || options.watched) plan_preload(flags, options);
}

void Placement::plan_runtimes(bool with_places) {
    std::string settings;
    const auto choose = [&](const std::string &name, const std::optional<std::string> &value) {
        const std::string before = variable(name).value_or("");
        if (!before.empty() && before != value) {
            warnings_.push_back(formatted(
                "{}={} is overridden by the list of CPUs; unset it to avoid this warning", name, before));
        }
        set(name, value);
        if (value) settings += name + "=" + *value + " ";
    };
    // A runtime starts a thread for each CPU by itself. Programs read the variable too, as the user's wish.
    if (distinct(cpus_).size() < cpus_.size() && variable("OMP_NUM_THREADS").value_or("").empty())
        choose("OMP_NUM_THREADS", std::to_string(cpus_.size()));

    // Nested teams need room between the threads of the outer one.
    const std::string team_sizes = variable("OMP_NUM_THREADS").value_or("");
    const auto levels = split(team_sizes, ',');
    team_size_ = levels.empty() ? std::nullopt : parse_unsigned(trimmed(levels[0]));
    const bool is_nested = levels.size() > 1 && parse_unsigned(trimmed(levels[1])).value_or(1) > 1;
    std::vector<std::string> places;
    places.reserve(cpus_.size());
    for (const int cpu : cpus_) places.push_back(formatted("{{{}}}", cpu));
    choose("OMP_PLACES", with_places ? std::optional(joined(places, ",")) : std::nullopt);
    choose("OMP_PROC_BIND", !with_places ? "false" : is_nested ? "spread,close" : "close");
    // Each of these makes a runtime ignore the places, or some of them.
    for (const char *rival : {"KMP_AFFINITY", "KMP_HW_SUBSET", "GOMP_CPU_AFFINITY"})
        choose(rival, std::nullopt);
    set(PIN_OPENMP_SETTINGS, settings);
}

void Placement::plan_preload(const std::string &flags, const PlacementOptions &options) {
    std::string address = LEDGER_NO_ADDRESS;
    if (options.watched) {
        ledger_.reset(ledger_create(address.data()));
        if (!ledger_) throw Error(Fault::exhausted, "out of memory", "free some, or raise the limit on it");
        ledger_->watched = true;
    }
    set(PIN_CPUS, comma_list(cpus_));
    set(PIN_SKIP, skip_.digits());
    set(PIN_FLAGS, flags);
    set(PIN_LEDGER, address);
    set(PIN_TRACER, tracer_path());

    std::string others = variable("LD_PRELOAD").value_or("");
    std::replace(others.begin(), others.end(), ':', ' ');
    std::vector<std::string> libraries{pin_library()};
    // LD_PRELOAD is split at blanks, and LD_LIBRARY_PATH is not.
    if (contains(libraries[0], " ")) {
        const std::string folders = variable("LD_LIBRARY_PATH").value_or("");
        set("LD_LIBRARY_PATH", folders + (folders.empty() ? "" : ":") + installed_path("lib"));
        libraries[0] = PIN_LIBRARY;
    }
    for (const auto library : words(others)) {
        if (!library.ends_with(PIN_LIBRARY)) libraries.emplace_back(library);
    }
    set("LD_PRELOAD", joined(libraries, ":"));
    // AddressSanitizer refuses to start after any other library, lest that replace malloc. Ours does not.
    const std::string sanitizer = variable("ASAN_OPTIONS").value_or("");
    if (!contains(sanitizer, "verify_asan_link_order")) {
        set("ASAN_OPTIONS", "verify_asan_link_order=0" + (sanitizer.empty() ? "" : ":" + sanitizer));
    }
}

void Placement::set(const std::string &name, const std::optional<std::string> &value) {
    changes_.emplace_back(name, value);
}

std::optional<std::string> Placement::variable(const std::string &name) const {
    for (auto change = changes_.rbegin(); change != changes_.rend(); ++change) {
        if (change->first == name) return change->second;
    }
    const char *value = std::getenv(name.c_str());
    return value != nullptr ? std::optional<std::string>(value) : std::nullopt;
}

void Placement::apply() const noexcept {
    try {
        for (const auto &[name, value] : changes_) {
            if ((value ? setenv(name.c_str(), value->c_str(), 1) : unsetenv(name.c_str())) == 0) continue;
            throw Error(Fault::system, formatted("can't set {}: {}", name, errno_text(errno)),
                        "free some memory");
        }
        check(hwtally_pin_thread_to({cpus_.data(), starting_cpus_}));
        memory_.apply();
        if (tracing_ && !start_tracer(tracing_->tracer_path.c_str(), tracing_->has_openmp) &&
            tracing_->warning_if_refused) {
            print_warning(*tracing_->warning_if_refused);
        }
    } catch (const Error &error) {
        print_error(error);
        _exit(125);
    }
}

PlacementFacts Placement::facts() const {
    return {.cpus = cpus_,
            .skip_mask = skip_.text(),
            .memory_policy = memory_.name(),
            .memory_nodes = memory_.nodes(),
            .warnings = warnings_};
}

}  // namespace hwtally::cli
