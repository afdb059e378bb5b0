// Routines for locks and signals. A contended lock is held across a yield, so
// that tasks queue for it even on one thread.

#include <cstdint>

#include "pollen/bench/pollen_routines.h"
#include "pollen/pollen.h"

namespace pollen::bench {
namespace {

constexpr int kPermits = 3;
constexpr int kWriteEvery = 8;

Async<int64_t> MutexUncontended(int64_t locks) {
  AsyncMutex mutex;
  int64_t total = 0;
  for (int64_t i = 0; i < locks; ++i) {
    const auto guard = co_await mutex.Lock();
    ++total;
  }
  co_return total;
}

// Loses counts unless the mutex excludes.
Async<int64_t> Increment(AsyncMutex* mutex, int64_t* total, int64_t locks) {
  for (int64_t i = 0; i < locks; ++i) {
    const auto guard = co_await mutex->Lock();
    const int64_t before = *total;
    co_await Yield();
    *total = before + 1;
  }
  co_return 0;
}

Async<int64_t> MutexContended(int64_t tasks, int64_t locks) {
  AsyncMutex mutex;
  int64_t total = 0;
  co_await SumOfTasks<Increment>(tasks, &mutex, &total, locks);
  co_return total;
}

Async<int64_t> RwLockUncontended(int64_t pairs) {
  AsyncRwLock lock;
  int64_t shared = 0;
  int64_t ball = 0;
  for (int64_t i = 0; i < pairs; ++i) {
    {
      const auto guard = co_await lock.Write();
      shared = ball + 1;
    }
    const auto guard = co_await lock.Read();
    ball = shared;
  }
  co_return ball;
}

// Counts the turns during which no other task wrote.
Async<int64_t> ReadAndWrite(AsyncRwLock* lock, int64_t* version, int64_t first,
                            int64_t locks) {
  int64_t undisturbed = 0;
  for (int64_t i = first; i < first + locks; ++i) {
    if (i % kWriteEvery == 0) {
      const auto guard = co_await lock->Write();
      const int64_t before = ++*version;
      co_await Yield();
      if (*version == before) ++undisturbed;
    } else {
      const auto guard = co_await lock->Read();
      const int64_t before = *version;
      co_await Yield();
      if (*version == before) ++undisturbed;
    }
  }
  co_return undisturbed;
}

Async<int64_t> RwLockContended(int64_t tasks, int64_t locks) {
  AsyncRwLock lock;
  int64_t version = 0;
  Handles handles;
  for (int64_t i = 0; i < tasks; ++i) {
    handles.push_back(Spawn(ReadAndWrite(&lock, &version, i, locks)));
  }
  co_return co_await Sum(handles);
}

Async<int64_t> SemaphoreUncontended(int64_t permits) {
  Semaphore semaphore(kPermits);
  int64_t acquired = 0;
  for (int64_t i = 0; i < permits; ++i) {
    const Semaphore::Permit permit = co_await semaphore.Acquire();
    if (permit.count() == 1) ++acquired;
  }
  co_return acquired;
}

Async<int64_t> HoldPermits(Semaphore* semaphore, int64_t permits) {
  int64_t acquired = 0;
  for (int64_t i = 0; i < permits; ++i) {
    const Semaphore::Permit permit = co_await semaphore->Acquire();
    co_await Yield();
    if (permit.count() == 1) ++acquired;
  }
  co_return acquired;
}

Async<int64_t> SemaphoreContended(int64_t tasks, int64_t permits) {
  Semaphore semaphore(kPermits);
  co_return co_await SumOfTasks<HoldPermits>(tasks, &semaphore, permits);
}

Async<int64_t> NotifyUncontended(int64_t waits) {
  Notify notify;
  int64_t woken = 0;
  for (; woken < waits; ++woken) {
    notify.NotifyOne();
    co_await notify.Wait();
  }
  co_return woken;
}

Async<int64_t> NotifyBack(Notify* ping, Notify* pong, int64_t trips) {
  int64_t woken = 0;
  for (; woken < trips; ++woken) {
    co_await ping->Wait();
    pong->NotifyOne();
  }
  co_return woken;
}

Async<int64_t> NotifyContended(int64_t trips) {
  Notify ping;
  Notify pong;
  JoinHandle<int64_t> partner = Spawn(NotifyBack(&ping, &pong, trips));
  for (int64_t i = 0; i < trips; ++i) {
    ping.NotifyOne();
    co_await pong.Wait();
  }
  co_return co_await partner;
}

Async<int64_t> RoundsLed(Barrier* barrier, int64_t rounds) {
  int64_t led = 0;
  for (int64_t i = 0; i < rounds; ++i) {
    if (co_await barrier->Wait()) ++led;
  }
  co_return led;
}

// Each round has one leader.
Async<int64_t> BarrierContended(int64_t tasks, int64_t rounds) {
  Barrier barrier(tasks);
  co_return tasks* co_await SumOfTasks<RoundsLed>(tasks, &barrier, rounds);
}

Async<int64_t> BarrierUncontended(int64_t rounds) {
  return BarrierContended(1, rounds);
}

Async<int64_t> CancellationUncontended(int64_t children) {
  const CancellationToken parent;
  int64_t cancelled = 0;
  for (; cancelled < children; ++cancelled) {
    const CancellationToken child = parent.Child();
    child.Cancel();
    co_await child.Cancelled();
  }
  co_return cancelled;
}

Async<int64_t> StepsUntilCancelled(const CancellationToken* token,
                                   int64_t steps) {
  int64_t done = 0;
  for (; done < steps; ++done) {
    const auto won = co_await Select(token->Cancelled(), Yield());
    if (won.index() == 0) break;
  }
  co_return done;
}

// As in a server: every step of every task joins and leaves one token's queue.
Async<int64_t> CancellationContended(int64_t tasks, int64_t steps) {
  const CancellationToken token;
  co_return co_await SumOfTasks<StepsUntilCancelled>(tasks, &token, steps);
}

}  // namespace

Routines SyncRoutines() {
  return {
      {"mutex_uncontended", InOneRun<MutexUncontended>},
      {"mutex_contended", MutexContended},
      {"rwlock_uncontended", InOneRun<RwLockUncontended>},
      {"rwlock_contended", RwLockContended},
      {"semaphore_uncontended", InOneRun<SemaphoreUncontended>},
      {"semaphore_contended", SemaphoreContended},
      {"notify_uncontended", InOneRun<NotifyUncontended>},
      {"notify_contended", InOneRun<NotifyContended>},
      {"barrier_uncontended", InOneRun<BarrierUncontended>},
      {"barrier_contended", BarrierContended},
      {"cancellation_uncontended", InOneRun<CancellationUncontended>},
      {"cancellation_contended", CancellationContended},
  };
}

}  // namespace pollen::bench
