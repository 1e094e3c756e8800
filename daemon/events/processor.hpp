// What gives names their meaning: the PMUs and the kinds of core of this node, or of a CPU that was asked
// about.
#pragma once

#include <functional>
#include <memory>
#include <set>

#include "daemon/events/cpu_type.hpp"
#include "daemon/events/node.hpp"
#include "daemon/threads/cache.hpp"

namespace hwtally::daemon {

// Thread-safe.
class CoreKind {
  public:
    // pmu is null where the cores have none. borrowed has the keys of the events whose codes were written for
    // another CPU.
    CoreKind(CpuType type, std::set<std::string> borrowed, const Pmu *pmu, std::string site_folder)
        : type_(std::move(type)),
          borrowed_(std::move(borrowed)),
          pmu_(pmu),
          site_folder_(std::move(site_folder)) {}

    const CpuType &type() const { return type_; }
    const Pmu *pmu() const { return pmu_; }
    // With the site's groups and event lists for this type.
    const std::string &site_folder() const { return site_folder_; }
    // The type's own, over those of the site's lists, over the borrowed ones. The lists are read at the first
    // call that succeeds.
    const EventTable &events() const;

  private:
    EventTable read_events() const;

    CpuType type_;
    std::set<std::string> borrowed_;
    const Pmu *pmu_;
    std::string site_folder_;
    Lazy<EventTable> events_;
};

struct Processor {
    const Node &node;
    Pmus pmus;
    bool is_hypothetical = false;  // then nothing can be counted, and the node says nothing about it
    std::vector<std::unique_ptr<CoreKind>> kinds;           // at least one
    std::function<std::set<std::string>()> quantity_names;  // of all types

    bool is_hybrid() const { return kinds.size() > 1; }

    // The names of its types.
    std::string arch() const;
};

}  // namespace hwtally::daemon
