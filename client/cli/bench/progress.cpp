#include "client/cli/bench/progress.hpp"

#include <signal.h>
#include <unistd.h>

#include <array>
#include <cstdio>

#include "common/format.hpp"
#include "common/text.hpp"
#include "kernels/cpu.hpp"

namespace hwtally::cli {
namespace {

constexpr std::array caught_signals{SIGINT, SIGTERM, SIGALRM};
std::array<struct sigaction, caught_signals.size()> earlier_actions;
std::atomic<bool> is_interrupted = false;
std::atomic<int> first_signal = 0;

void on_signal(int number) {
    if (!is_interrupted.exchange(true)) {
        first_signal = number;
        alarm(3);
    } else if (number == SIGALRM) {
        constexpr std::string_view message =
            "hwtally: interrupted in the middle of a step, so there is no result\n";
        [[maybe_unused]] const auto written = write(STDERR_FILENO, message.data(), message.size());
        _exit(128 + first_signal);
    }
}

}  // namespace

Progress::Progress(double quiet_seconds)
    : on_terminal_(isatty(STDERR_FILENO) != 0),
      started_(kernels::monotonic_seconds()),
      quiet_seconds_(quiet_seconds) {}

void Progress::show(const std::string &activity, double share_done) {
    const double seconds = kernels::monotonic_seconds() - started_;
    if (!on_terminal_ || seconds < quiet_seconds_) return;
    const std::string share = share_done < 0 ? "" : formatted("{:3.0f}% ", 100 * std::min(share_done, 1.0));
    std::fputs(formatted("\r{}{:.60} ({:.0f} s)\x1b[K", share, printable(activity), seconds).c_str(), stderr);
    is_shown_ = true;
}

std::function<void()> Progress::ticker(const std::string &activity) {
    if (!on_terminal_) return {};
    return [this, activity] { show(activity); };
}

void Progress::clear() {
    if (is_shown_) std::fputs("\r\x1b[K", stderr);
    is_shown_ = false;
}

Interruption::Interruption() {
    struct sigaction action {};
    action.sa_handler = on_signal;
    action.sa_flags = SA_RESTART;
    for (std::size_t i = 0; i < caught_signals.size(); ++i) {
        sigaction(caught_signals[i], nullptr, &earlier_actions[i]);
        if (earlier_actions[i].sa_handler != SIG_IGN) sigaction(caught_signals[i], &action, nullptr);
    }
}

Interruption::~Interruption() {
    alarm(0);
    for (std::size_t i = 0; i < caught_signals.size(); ++i)
        sigaction(caught_signals[i], &earlier_actions[i], nullptr);
}

const std::atomic<bool> &Interruption::flag() {
    return is_interrupted;
}

int Interruption::exit_status() {
    return is_interrupted ? 128 + first_signal : 0;
}

}  // namespace hwtally::cli
