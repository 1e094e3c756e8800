// Where a program's CPU time went: by function, by call, and by the kind of code.
#pragma once

#include <array>

#include "client/cli/result/rows.hpp"

namespace hwtally::cli {

enum class Category { program, mpi, openmp, blas, kernel, unsampled };

inline constexpr std::array all_categories{Category::program, Category::mpi,    Category::openmp,
                                           Category::blas,    Category::kernel, Category::unsampled};
// As in JSON.
const char *name_of(Category category);

// CPU seconds.
struct TimeSplit {
    std::array<double, all_categories.size()> seconds{};

    double &operator[](Category category) { return seconds.at(static_cast<std::size_t>(category)); }
    double operator[](Category category) const { return seconds.at(static_cast<std::size_t>(category)); }
    double total() const;
    // Without waiting, and without the kernel, where waiting threads yield.
    double work() const { return (*this)[Category::program] + (*this)[Category::blas]; }
    TimeSplit &operator+=(const TimeSplit &other);
    bool operator==(const TimeSplit &) const = default;
};

// A thread, or a rank. A thread without a tid stands for all that are too short to be listed.
struct TimedPart {
    RowId id;
    TimeSplit split;

    bool operator==(const TimedPart &) const = default;
};

struct Function {
    static constexpr const char *no_symbol = "(no symbol)";

    std::string name;
    std::string symbol;        // tells apart functions of one name; empty if there is none
    std::string object, path;  // the file's name, and its whole path
    std::string file;          // of its busiest source line, if that is known
    int line = 0;
    Category category = Category::program;
    std::uint64_t samples = 0;
    double share = 0;  // of the CPU time
    double time_error_s = 0;
    // How many threads were inside at once while it had the socket to itself; 0 without shared counts.
    double threads = 0;
    ResultRow total;  // with the figures of the result's group; its time is CPU time

    double time_s() const { return total.time_s.value_or(0); }
    bool operator==(const Function &) const = default;
};

struct Frame {
    static constexpr const char *unknown_callers = "(callers unknown)";
    static constexpr const char *kernel = "(in the kernel)";
    static constexpr const char *unsampled = "(not sampled)";

    std::string name;
    Category category = Category::program;

    auto operator<=>(const Frame &) const = default;
};

struct Call {
    int caller = -1;  // an earlier one in the list; -1 for none
    std::size_t frame = 0;
    double own_s = 0;  // without the calls that it made

    bool operator==(const Call &) const = default;
};

struct Profile {
    double period_s = 0;
    std::uint64_t lost_records = 0, throttles = 0;
    TimeSplit split;                  // of all the CPU time
    std::vector<TimedPart> threads;   // the busiest first, rank by rank
    std::vector<Function> functions;  // the longest first
    std::vector<Frame> frames;
    std::vector<Call> calls;

    // The share of the CPU time that it accounts for.
    double coverage() const { return split.total() > 0 ? 1 - split[Category::unsampled] / split.total() : 0; }
    // It is no random part: a short thread always loses its end. So the shares are then only lower bounds.
    bool has_large_hole() const { return coverage() < 0.95 && split[Category::unsampled] > 0.02; }
    std::uint64_t samples() const;
    // Empty unless its threads have ranks.
    std::vector<TimedPart> ranks() const;
    // Sets the functions' shares, and sorts them.
    void rank_functions();
    bool operator==(const Profile &) const = default;
};

// Adds to a profile's calls, so that each path of frames is there once.
class CallAdder {
  public:
    explicit CallAdder(Profile &profile) : profile_(profile) {}

    // Gives the call's place.
    int add(int caller, const Frame &frame, double own_s);

  private:
    Profile &profile_;
    std::map<Frame, std::size_t> frames_;
    std::map<std::pair<int, std::size_t>, int> calls_;
};

// Counts that are estimated from samples, with their standard errors.
struct SampledRow {
    Row row;
    double time_error_s = 0;
    std::vector<double> errors;  // for each event, in counts

    // Merges the same function on another rank.
    void add(const SampledRow &other);
};

// Each figure with its error; or with no number, if the error is too large a part of it.
ResultRow evaluate_samples(const CountedGroup &counted, const SampledRow &sampled);

}  // namespace hwtally::cli
