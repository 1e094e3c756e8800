// The reports of likwid-perfctr: what it tells without counting, its tables at the end, or a timeline as it
// goes.
#pragma once

#include "client/cli/commands/likwid/count_tables.hpp"
#include "client/cli/commands/likwid/group_lookup.hpp"
#include "client/cli/commands/likwid/layout.hpp"
#include "client/cli/render/output/output.hpp"
#include "client/cli/result/result_writer.hpp"

namespace hwtally::cli::likwid {

std::string cpu_details(const CpuFacts &cpu);
std::string group_listing(const GroupLookup &lookup);
std::string group_description(DaemonLink &link, const GroupChoice &choice);
// Of the events whose names hold the pattern, in any case.
std::string event_listing(DaemonLink &link, const std::string &pattern);

class PerfctrWriter final : public ResultWriter {
  public:
    struct Layout {
        Format format;
        CountStyle style;
        CpuFacts cpu;
        std::vector<int> cpus;
        bool is_timeline = false;
        std::string timeline_prefix;
    };

    PerfctrWriter(Output &output, Layout layout) : output_(output), layout_(std::move(layout)) {}

    // Before the program's output.
    void begin();
    void note(const std::string &text);

    void warn(const std::string &warning) override;
    void add_sample(const std::vector<CountedGroup> &groups, const Reading &sample) override;
    void flush() override;
    void finish(Result result) override;

  private:
    // Without a file, a timeline has standard error to itself.
    bool rows_go_to_standard_error() const { return layout_.is_timeline && !output_.is_file(); }
    void print_once(const std::string &kind, const std::string &text);
    void write_timeline_heading(const std::vector<ResultGroup> &groups);
    void write_tables(const std::vector<CountBlock> &blocks);

    Output &output_;
    const Layout layout_;
    std::vector<std::string> printed_;
    std::string pending_rows_;
    std::vector<ResultGroup> sampled_;  // each with its latest sample
    bool has_heading_ = false;
    std::optional<Error> failure_;
};

}  // namespace hwtally::cli::likwid
