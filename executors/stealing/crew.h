// What the workers of one executor share, and how they agree on who may sleep.
//
// Spawning or waking a task never wakes another worker. Instead, whenever some
// worker is busy and some is idle, an idle one keeps watch: it sleeps with a
// short timeout, steals old backlogs, and stands in for a worker that is stuck.
//
// Two steps keep that so. A worker that turns busy publishes it, then drafts a
// sleeper if nobody is watching. A worker that goes to sleep publishes it, then
// keeps watch instead if one is busy and nobody is watching. Modes are seq_cst,
// so at least one of any two sees the other. Inject and StepBack pair a mode
// with the inbox's size likewise.

#ifndef POLLEN_EXECUTORS_STEALING_CREW_H_
#define POLLEN_EXECUTORS_STEALING_CREW_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

namespace pollen::internal {

// A `Member` has `Seat& seat()`, and `Notify()`, which ends its current or next
// park. The parameters are for the model checker.
template <typename Member, typename Inbox, template <typename> class Atomic>
class BasicCrew {
  enum class Mode : uint8_t { kBusy, kWatching, kAsleep };

 public:
  enum class AfterStepBack : uint8_t { kSleep, kWatch, kTakeFromInbox };

  // One worker's mode. Any thread may read it.
  class Seat {
   public:
    bool is_idle() const { return mode() != Mode::kBusy; }
    bool is_watching() const { return mode() == Mode::kWatching; }

   private:
    friend BasicCrew;

    Mode mode() const { return mode_.load(); }

    // If this fails, the worker is busy or watchful already.
    bool TryDraft() {
      Mode asleep = Mode::kAsleep;
      return mode() == asleep &&
             mode_.compare_exchange_strong(asleep, Mode::kWatching);
    }

    Atomic<Mode> mode_ = Mode::kAsleep;
  };

  // Before any worker starts. A worker's index is its place in this order.
  void Add(std::unique_ptr<Member> worker) {
    workers_.push_back(std::move(worker));
  }

  const std::vector<std::unique_ptr<Member>>& workers() const {
    return workers_;
  }
  Inbox& inbox() { return inbox_; }

  // The first other worker, going round from `index`, that `accept` takes.
  template <typename Predicate>
  Member* FindOther(size_t index, Predicate accept) const {
    const size_t count = workers_.size();
    for (size_t next = index + 1; next < index + count; ++next) {
      Member& other = *workers_[next < count ? next : next - count];
      if (accept(other)) return &other;
    }
    return nullptr;
  }

  // Any thread. If all are busy, the first to pause takes it.
  template <typename Item>
  void Inject(Item& task) {
    inbox_.Push(task);
    for (const auto& worker : workers_) {
      if (worker->seat().is_idle()) return worker->Notify();
    }
  }

  // Publishes that a worker is idle. One that is `on_duty` keeps watch even if
  // nobody needs it to.
  [[nodiscard]] AfterStepBack StepBack(size_t index, Seat& seat, bool on_duty) {
    const bool watch = on_duty || !TrySleep(index, seat);
    if (watch && !seat.is_watching()) seat.mode_.store(Mode::kWatching);
    if (!inbox_.empty()) return AfterStepBack::kTakeFromInbox;
    return watch ? AfterStepBack::kWatch : AfterStepBack::kSleep;
  }

  // Publishes that a worker is busy, and sees that another keeps watch.
  void TurnBusy(size_t index, Seat& seat) {
    if (!seat.is_idle()) return;
    seat.mode_.store(Mode::kBusy);
    if (IsAnyOther(index, Mode::kWatching)) return;
    Member* const drafted =
        FindOther(index, [](Member& other) { return other.seat().TryDraft(); });
    if (drafted != nullptr) drafted->Notify();
  }

  // Relaxed: the Notify that follows the store orders it for a sleeping worker.
  bool is_stopping() const { return stopping_.load(std::memory_order_relaxed); }
  void Stop() {
    stopping_.store(true, std::memory_order_relaxed);
    for (const auto& worker : workers_) worker->Notify();
  }

 private:
  bool IsAnyOther(size_t index, Mode mode) const {
    return FindOther(index, [mode](Member& other) {
             return other.seat().mode() == mode;
           }) != nullptr;
  }

  // Fails if this worker is needed to keep watch.
  bool TrySleep(size_t index, Seat& seat) {
    seat.mode_.store(Mode::kAsleep);
    return IsAnyOther(index, Mode::kWatching) ||
           !IsAnyOther(index, Mode::kBusy);
  }

  std::vector<std::unique_ptr<Member>> workers_;
  Atomic<bool> stopping_ = false;
  alignas(64) Inbox inbox_;
};

}  // namespace pollen::internal

#endif  // POLLEN_EXECUTORS_STEALING_CREW_H_
