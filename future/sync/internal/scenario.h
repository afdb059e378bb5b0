// Scenario: runs coroutines against each other by hand, in a seeded order, and
// cancels their operations. For property tests.
//
// It polls an actor only when that has been woken, apart from a spurious poll
// now and then, so a lost wake ends the run with the actor unfinished.

#ifndef POLLEN_FUTURE_SYNC_INTERNAL_SCENARIO_H_
#define POLLEN_FUTURE_SYNC_INTERNAL_SCENARIO_H_

#include <algorithm>
#include <cstddef>
#include <deque>
#include <memory>
#include <optional>
#include <random>
#include <utility>

#include "pollen/future/any_future.h"
#include "pollen/future/async.h"
#include "pollen/future/future.h"
#include "pollen/future/internal/value.h"
#include "pollen/future/poll_fn.h"

namespace pollen::internal {

class Scenario {
 public:
  static constexpr int kNever = -1;
  static constexpr int kOften = -2;

  // It cancels an operation instead of making poll number `cancel_at`.
  Scenario(unsigned seed, int cancel_at)
      : random_(seed), cancel_at_(cancel_at) {}

  int Pick(size_t below) { return static_cast<int>(random_() % below); }
  int polls() const { return polls_; }

  // A future of what `operation` gives, or of nullopt if it was cancelled.
  template <Future F>
  AnyFuture<std::optional<ValueOf<F>>> Try(F operation) {
    using Result = std::optional<ValueOf<F>>;
    return PollFn([this, operation = std::move(operation)](
                      Context& cx) mutable -> Poll<Result> {
      if (polls_++ == cancel_at_ || (cancel_at_ == kOften && Pick(5) == 0)) {
        return Ready(Result());
      }
      auto value = PollValue(operation, cx);
      if (value.is_pending()) return Pending();
      return Poll<Result>(std::in_place, std::in_place, *std::move(value));
    });
  }

  void Add(Async<void> actor) { actors_.push_back({std::move(actor), {}}); }

  // Returns how many actors are stuck, and destroys them.
  int Run() {
    for (Actor& actor : actors_) Rearm(actor, /*woken=*/true);
    while (std::ranges::any_of(actors_, &Actor::is_due)) {
      Actor& actor = actors_[Pick(actors_.size())];
      if (!actor.future.has_value() || (!actor.is_due() && Pick(16) > 0)) {
        continue;
      }
      const Waker waker = Rearm(actor, /*woken=*/false);
      Context cx(waker);
      if (actor.future->poll(cx).is_ready()) actor.future.reset();
    }
    const auto stuck = std::ranges::count_if(
        actors_, [](const Actor& actor) { return actor.future.has_value(); });
    actors_.clear();
    return static_cast<int>(stuck);
  }

 private:
  struct Actor {
    bool is_due() const { return future.has_value() && *woken; }

    std::optional<Async<void>> future;
    std::shared_ptr<bool> woken;
  };

  // A new waker for each poll, so that calling an older one does not count.
  static Waker Rearm(Actor& actor, bool woken) {
    actor.woken = std::make_shared<bool>(woken);
    return MakeWaker([flag = actor.woken] { *flag = true; });
  }

  std::mt19937 random_;
  const int cancel_at_;
  int polls_ = 0;
  std::deque<Actor> actors_;
};

}  // namespace pollen::internal

#endif  // POLLEN_FUTURE_SYNC_INTERNAL_SCENARIO_H_
