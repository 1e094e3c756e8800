#include "client/cli/commands/mpirun/spellings.hpp"

#include <algorithm>
#include <array>
#include <span>

#include "common/error.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"

namespace hwtally::cli {
namespace {

// Launchers take their names after one dash or two.
struct Spelling {
    std::string_view names;
    std::string_view option;
    std::string_view value_prefix{};
};

constexpr std::array spellings{
    Spelling{"np n ntasks", "-n"},
    Spelling{"host hosts hostlist nodelist w", "-H"},
    Spelling{"hostfile machinefile nodefile f F", "--hostfile"},
    Spelling{"npernode ppn perhost ntasks-per-node", "-d", "N:"},
    Spelling{"npersocket ntasks-per-socket", "-d", "S:"},
    Spelling{"cpus-per-task cpus-per-rank cpus-per-proc", "-t"},
    Spelling{"x", "-e"},
};

// After one dash, some would pass for a short option of ours with its value, as -o versubscribe does.
constexpr std::string_view launchers_own =
    "allow-run-as-root cpu-set display-allocation display-map envall envnone export genvall genvnone nodes "
    "gmca iface launcher-exec mca mpi nolocal oversubscribe output-filename outfile-pattern prepend-rank "
    "rank-by report-bindings tag-output timestamp-output use-hwthread-cpus wdir";

bool is_among(std::string_view name, std::string_view names) {
    return std::ranges::count(words(names), name) > 0;
}

Error launchers_option(std::string_view option) {
    return {Fault::usage,
            formatted("{} is the launcher's option, and hwtally has none like it", in_quotes(option)),
            "place ranks with -d, -t and -C; pass any other word on with -L, as in -L --mca -L KEY -L VALUE"};
}

// Open MPI's "ppr:2:socket:PE=4" and "slot:PE=4".
Arguments of_mapping(const std::string &mapping) {
    constexpr std::array<std::pair<std::string_view, char>, 5> domains{
        {{"node", 'N'}, {"socket", 'S'}, {"package", 'S'}, {"numa", 'M'}, {"l3cache", 'C'}}};
    const std::string lower = lowercase(mapping);
    auto parts = split(lower, ':');
    Arguments own;
    if (parts.size() > 1 && parts.back().starts_with("pe=")) {
        own = {"-t", std::string(parts.back().substr(3))};
        parts.pop_back();
    }
    if (parts.size() == 1 && is_among(parts[0], "slot core")) {
        own.emplace_back("--fill");
        return own;
    }
    for (const auto &[name, kind] : domains) {
        if (parts.size() != 3 || parts[0] != "ppr" || parts[2] != name) continue;
        own.insert(own.end(), {"-d", formatted("{}:{}", kind, parts[1])});
        return own;
    }
    throw launchers_option("--map-by " + mapping);
}

class Respeller {
  public:
    Respeller(const Arguments &arguments, const CommandLine &line) : rest_(arguments), line_(line) {}

    Arguments all() {
        Arguments own;
        while (!rest_.empty() && rest_[0].size() > 1 && rest_[0][0] == '-' && rest_[0] != "--") {
            const Arguments option = next_option();
            own.insert(own.end(), option.begin(), option.end());
        }
        own.insert(own.end(), rest_.begin(), rest_.end());
        return own;
    }

  private:
    std::string take() {
        if (rest_.empty())
            throw Error(Fault::usage, typed_ + " needs a value", "see 'hwtally mpirun --help'");
        std::string word = rest_.front();
        rest_ = rest_.subspan(1);
        return word;
    }

    std::string value() {
        const std::size_t equals = typed_.find('=');
        return equals != std::string::npos ? typed_.substr(equals + 1) : take();
    }

    // MPICH's "-genv NAME VALUE".
    std::string setting() {
        const std::string name = value();
        return contains(name, "=") ? name : name + "=" + take();
    }

    Arguments next_option() {
        typed_ = take();
        const std::size_t dashes = typed_.starts_with("--") ? 2 : 1;
        const std::string name = typed_.substr(dashes, typed_.find('=') - dashes);
        for (const Spelling &spelling : spellings) {
            if (is_among(name, spelling.names))
                return {std::string(spelling.option), std::string(spelling.value_prefix) + value()};
        }
        if (name == "pernode") return {"-d", "N:1"};
        if (name == "map-by") return of_mapping(value());
        if (is_among(name, "bind-to cpu-bind")) {
            if (is_among(lowercase(value()), "core cores")) return {};
            throw Error(Fault::usage, typed_ + " is taken only with 'core', as hwtally pins by itself",
                        "place ranks with -d, -t and -C, or leave that to the launcher with --no-pin and -L");
        }
        if (name == "env" && dashes == 2) return {"-e", value()};
        if (name == "env" || name == "genv") return {"-e", setting()};
        if (name == "envlist" || name == "genvlist") {
            Arguments own;
            const std::string names = value();
            for (const auto variable : split(names, ','))
                own.insert(own.end(), {"-e", std::string(variable)});
            return own;
        }
        if (is_among(name, launchers_own)) throw launchers_option(typed_);
        if (dashes == 1 && (typed_[1] == 'N' || typed_[1] == 'c')) {
            throw Error(
                Fault::usage, typed_.substr(0, 2) + " means one thing to Open MPI and another to srun",
                "use -n for the ranks in all, -d N:RANKS for those of a host, -t for their threads, and -H");
        }
        if (line_.count_own_arguments({typed_, ""}) == 1 || rest_.empty()) return {typed_};
        return {typed_, take()};
    }

    std::span<const std::string> rest_;
    const CommandLine &line_;
    std::string typed_;  // the option that is being read
};

}  // namespace

Arguments in_own_spelling(const Arguments &arguments, const CommandLine &line) {
    return Respeller(arguments, line).all();
}

}  // namespace hwtally::cli
