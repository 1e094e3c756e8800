// For commands that keep the CPUs busy for a while.
#pragma once

#include <atomic>
#include <functional>
#include <string>

namespace hwtally::cli {

// One line on standard error, if that is a terminal and the work has taken more than a moment.
class Progress {
  public:
    explicit Progress(double quiet_seconds = 1.5);
    Progress(const Progress &) = delete;
    ~Progress() { clear(); }

    bool is_visible() const { return on_terminal_; }
    // A negative share means that it is not known.
    void show(const std::string &activity, double share_done = -1);
    // Shows the activity when called; empty if there is no terminal, so that nobody need wake for it.
    std::function<void()> ticker(const std::string &activity);
    void clear();

  private:
    bool on_terminal_;
    bool is_shown_ = false;
    double started_;
    double quiet_seconds_;
};

// While it exists, Ctrl-C and SIGTERM ask the work to stop, so that there can be a partial report. If it has
// not stopped after three seconds, the process ends.
class Interruption {
  public:
    Interruption();
    Interruption(const Interruption &) = delete;
    ~Interruption();

    static const std::atomic<bool> &flag();
    // 128+N after signal N, else 0.
    static int exit_status();
};

}  // namespace hwtally::cli
