#pragma once

#include "daemon/events/processor.hpp"

namespace hwtally::daemon {

// The whole id, with or without its stepping, as in the map files of Intel and of Linux. place is for the
// error.
bool cpu_id_matches(const std::string &cpu_id, const std::string &match, const std::string &place);

// The shipped descriptions of CPUs, and the site's. Thread-safe.
class CpuLibrary {
  public:
    // Throws for a file with a fault.
    CpuLibrary(const Node &node, std::string site_folder, bool reads_all = false);

    const Processor &here() const { return *here_; }
    // As it would be on a machine with that CPU. Throws if there is no such type.
    const Processor &hypothetical(const std::string &arch) const;

  private:
    void read_files(const std::string &folder, const std::vector<std::string> &files);
    const CpuLibrary &whole() const;
    void inherit(const std::string &name, CpuType &type, int depth) const;
    CpuType type_named(const std::string &name) const;
    CpuType identify(const Pmu *core) const;
    std::unique_ptr<Processor> new_processor(Pmus pmus, bool is_hypothetical) const;
    std::set<std::string> borrowed_events(const CpuType &type) const;
    void add_kind(Processor &processor, CpuType type, const Pmu *core) const;

    const Node &node_;
    std::string site_folder_;
    std::vector<CpuDescription> descriptions_;  // a later one goes before an earlier one
    std::size_t shipped_ = 0;                   // how many of them, before the site's
    bool lacks_other_vendors_ = false;
    Lazy<std::unique_ptr<CpuLibrary>> whole_;
    std::unique_ptr<Processor> here_;
    Cache<std::string, std::unique_ptr<Processor>> hypothetical_;
};

}  // namespace hwtally::daemon
