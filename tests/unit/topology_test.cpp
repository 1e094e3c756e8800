#include "client/cli/measure/topology/topology.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <thread>

#include "client/cli/measure/placement/cpus.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"

namespace hwtally::cli {
namespace {

// Random machines, cpusets and expressions; a seed always gives the same ones.
class Dice {
  public:
    explicit Dice(unsigned seed) : engine_(seed) {}

    int below(std::size_t end) { return static_cast<int>(engine_() % end); }

    TopologyOptions machine() {
        std::string description;
        int count = 1;
        for (const char *level : {"pack", "die", "numa", "l3", "core", "pu"}) {
            if (level[0] != 'p' && below(4) == 0) continue;
            const int arity = 1 + below(level[0] == 'c' ? 4 : 2);
            description += formatted(" {}:{}", level, arity);
            count *= arity;
        }
        std::vector<int> cpus, allowed;
        for (int i = 0, step = below(2) == 0 ? 1 : 37; i < count; ++i)
            cpus.insert(cpus.begin() + below(i + 1), i * step);
        const int share = 1 + below(4);
        for (const int cpu : cpus) {
            if (allowed.empty() || below(share) == 0) allowed.push_back(cpu);
        }
        return {description + "(indexes=" + comma_list(cpus) + ")", comma_list(allowed)};
    }

    std::string expression() {
        std::string text = term();
        while (below(4) == 0) text += "@" + term();
        if (below(5) == 0) text[below(text.size())] = one_of({":", "@", "-", ",", "E", " ", "9", "\xff"})[0];
        return text;
    }

  private:
    std::string one_of(const std::vector<std::string> &choices) { return choices[below(choices.size())]; }
    std::string number() {
        return below(30) == 0 ? one_of({"2147483647", "99999999999", "65535"}) : std::to_string(below(5));
    }

    // D stands for a domain, F for a family of them, P for a policy and # for a number.
    std::string term() {
        std::string text;
        for (const char part : one_of({"#", "#-#,#", "D", "D:#-#", "L:D:#,#", "E:D", "E:D:#", "E:D:#:#:#",
                                       "E:D:#:#:#:#", "F:P", "F:P:#", "D:P:#"})) {
            text += part == '#'   ? number()
                    : part == 'D' ? one_of({"N", "N", "S0", "S1", "D1", "C0", "M0", "M2", "K0", "G0"})
                    : part == 'F' ? one_of({"N", "S", "D", "C", "M", "K"})
                    : part == 'P' ? one_of({"scatter", "balanced", "cbalanced"})
                                  : std::string(1, part);
        }
        return text;
    }

    std::mt19937 engine_;
};

std::optional<std::vector<int>> evaluate(const Topology &topology, const std::string &expression) {
    hwtally_cpu_list list{};
    if (hwtally_cpu_list_parse(topology.get(), expression.c_str(), &list) < 0) return std::nullopt;
    std::vector<int> cpus = numbers(list);
    hwtally_cpu_list_free(&list);
    return cpus;
}

TEST(CpuExpressions, YieldAllowedCpusOrAnError) {
    int answers = 0, refusals = 0;
    for (unsigned seed = 0; seed < 200; ++seed) {
        Dice dice(seed);
        const TopologyOptions machine = dice.machine();
        const Topology topology(machine);
        const auto allowed =
            distinct(parse_range_list(machine.allowed.value_or("")).value_or(std::vector<int>()));
        for (int round = 0; round < 200; ++round) {
            const std::string expression = dice.expression();
            SCOPED_TRACE(formatted("seed {}: {}", seed, expression));
            const auto cpus = evaluate(topology, expression);
            ++(cpus ? answers : refusals);
            if (!cpus) {
                ASSERT_TRUE(contains(hwtally_last_error()->cause, expression));
                ASSERT_STRNE(hwtally_last_error()->remedy, "");
                continue;
            }
            const auto used = distinct(*cpus);
            ASSERT_FALSE(used.empty());
            ASSERT_TRUE(std::includes(allowed.begin(), allowed.end(), used.begin(), used.end()));
        }
    }
    EXPECT_GT(answers, 8000);
    EXPECT_GT(refusals, 8000);
}

TEST(CpuExpressions, DistributeEachCpuOnceAndEvenly) {
    for (unsigned seed = 0; seed < 200; ++seed) {
        Dice dice(seed);
        const Topology topology(dice.machine());
        const std::size_t count = 1 + dice.below(topology.machine().allowed.count);
        for (const char *policy : {"scatter", "balanced", "cbalanced"}) {
            SCOPED_TRACE(formatted("seed {}: {}", seed, policy));
            const auto cpus =
                evaluate(topology, formatted("S:{}:{}", policy, count)).value_or(std::vector<int>());
            ASSERT_EQ(cpus.size(), count);
            ASSERT_EQ(distinct(cpus).size(), count);
            std::vector<int> taken(topology.machine().sockets), offered(taken.size());
            for (const int cpu : cpus) ++taken[topology.cpu(cpu).socket];
            for (const auto *cpu : topology.cpus()) offered[cpu->socket] += cpu->allowed ? 1 : 0;
            const int most = *std::max_element(taken.begin(), taken.end());
            for (std::size_t socket = 0; socket < taken.size(); ++socket) {
                ASSERT_GE(taken[socket], std::min(most - 1, offered[socket]));
            }
        }
    }
}

TEST(TopologyApi, PinsAThreadAndTellsWhereItRuns) {
    const std::vector<int> before = affinity_of(0);
    std::thread([&] {
        for (const int cpu : before) {
            ASSERT_EQ(hwtally_pin_thread(cpu), 0);
            EXPECT_EQ(hwtally_current_cpu(), cpu);
            EXPECT_EQ(affinity_of(0), std::vector{cpu});
        }
        const std::vector partly_absent{before.front(), 60000};
        EXPECT_EQ(hwtally_pin_thread_to({partly_absent.data(), 2}), -EINVAL);
        EXPECT_EQ(hwtally_pin_thread(-1), -EINVAL);
        EXPECT_EQ(affinity_of(0), std::vector{before.back()});
        // What is allowed follows the process, not the pinned thread, and loading restores the affinity.
        EXPECT_EQ(numbers(Topology({}, HWTALLY_TOPOLOGY_VISIT_CPUS).machine().allowed), before);
        EXPECT_EQ(affinity_of(0), std::vector{before.back()});
    }).join();
    EXPECT_EQ(affinity_of(0), before);
}

TEST(TopologyApi, RefusesWhatItDoesNotUnderstand) {
    hwtally_topology *topology = nullptr;
    struct {
        hwtally_topology_options known{sizeof(hwtally_topology_options) + sizeof(std::uint64_t), "pu:2"};
        std::uint64_t of_a_later_release = 1;
    } options;
    EXPECT_EQ(hwtally_topology_load(&options.known, &topology), -EINVAL);
    options.of_a_later_release = 0;
    ASSERT_EQ(hwtally_topology_load(&options.known, &topology), 0);
    EXPECT_EQ(hwtally_topology_cpu(topology, 1)->number, 1);
    EXPECT_EQ(hwtally_topology_cpu(topology, 2), nullptr);
    EXPECT_EQ(hwtally_topology_find_cpu(topology, -1), nullptr);
    EXPECT_EQ(hwtally_cpu_list_parse(topology, nullptr, nullptr), -EINVAL);
    hwtally_topology_free(topology);
}

}  // namespace
}  // namespace hwtally::cli
