#include "kernels/calibration/shared_messages.hpp"

#include <cstring>
#include <deque>

#include "kernels/buffer.hpp"
#include "kernels/calibration/statistics.hpp"
#include "kernels/team.hpp"

namespace hwtally::calibration {
namespace {

// What one thread sends from. Two slots take turns, so that a message may be sent while the last is being
// read. A slot starts with its message's number, so a short message moves as one cache line.
class Outbox {
  public:
    explicit Outbox(std::uint64_t bytes)
        : bytes_(bytes),
          slot_bytes_(kernels::round_up(bytes + sizeof(std::uint64_t), 4096)),
          memory_(3 * slot_bytes_, kernels::Pages::usual) {}

    void touch() { std::memset(memory_.data(), 0, memory_.size()); }

    void send(std::uint64_t number) {
        std::memcpy(slot(number) + sizeof number, own_buffer(), bytes_);
        __atomic_store_n(reinterpret_cast<std::uint64_t *>(slot(number)), number, __ATOMIC_RELEASE);
    }

    void receive(const Outbox &sender, std::uint64_t number) {
        const std::byte *from = sender.slot(number);
        while (__atomic_load_n(reinterpret_cast<const std::uint64_t *>(from), __ATOMIC_ACQUIRE) != number)
            kernels::relax();
        std::memcpy(own_buffer(), from + sizeof number, bytes_);
    }

  private:
    std::byte *slot(std::uint64_t number) const { return memory_.data() + number % 2 * slot_bytes_; }
    std::byte *own_buffer() const { return memory_.data() + 2 * slot_bytes_; }

    std::uint64_t bytes_, slot_bytes_;
    kernels::Buffer memory_;
};

}  // namespace

double SharedMessages::round_ns(const std::vector<Pair> &pairs, std::uint64_t bytes, bool at_once) {
    constexpr std::size_t fewest_batches = 5;
    constexpr double patience_seconds = 0.5;
    const std::uint64_t rounds = std::clamp<std::uint64_t>((256 << 10) / bytes, 1, 64);
    Cpus cpus;
    std::deque<Outbox> boxes;
    for (const auto &[first, second] : pairs) cpus.insert(cpus.end(), {first, second});
    while (boxes.size() < cpus.size()) boxes.emplace_back(bytes);

    kernels::SpinBarrier barrier(cpus.size());
    std::vector<double> batches;
    bool goes_on = true;
    std::vector<double> lost_shares(cpus.size());
    const Stopwatch whole;
    kernels::Team(cpus).run([&](std::size_t thread) {
        Outbox &own = boxes[thread];
        own.touch();
        barrier.wait();
        const Stopwatch watch;
        std::uint64_t number = 0;
        for (barrier.wait(); goes_on; barrier.wait()) {
            const double start = kernels::monotonic_seconds();
            for (const std::uint64_t last = number + rounds; number < last;) {
                const bool sends_first = at_once || thread % 2 == 0;
                if (++number; sends_first) own.send(number);
                own.receive(boxes[thread ^ 1], number);
                if (!sends_first) own.send(number);
            }
            double end = kernels::monotonic_seconds();
            barrier.wait();
            if (thread != 0) continue;
            if (at_once) end = kernels::monotonic_seconds();
            batches.push_back((end - start) * 1e9 / static_cast<double>(rounds));
            goes_on =
                watch.seconds() < (batches.size() < fewest_batches ? patience_seconds : sampling_seconds);
        }
        lost_shares[thread] = watch.lost_share();
    });
    conditions_.add_messages(whole.seconds(), std::ranges::max(lost_shares));
    return lower_median(batches);
}

}  // namespace hwtally::calibration
