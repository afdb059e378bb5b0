#include <cstddef>
#include <cstdlib>
#include <deque>
#include <optional>
#include <thread>
#include <utility>
#include <vector>

#include "absl/base/config.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "gtest/gtest.h"
#include "pollen/future/blocking_wait.h"
#include "pollen/future/internal/block_pool.h"
#include "pollen/future/internal/by_hand.h"
#include "pollen/future/sync/barrier.h"
#include "pollen/future/sync/cancellation_token.h"
#include "pollen/future/sync/channel.h"
#include "pollen/future/sync/mutex.h"
#include "pollen/future/sync/notify.h"
#include "pollen/future/sync/once_cell.h"
#include "pollen/future/sync/rw_lock.h"
#include "pollen/future/sync/semaphore.h"

// The sanitizers have their own.
#if !defined(ABSL_HAVE_ADDRESS_SANITIZER) && \
    !defined(ABSL_HAVE_THREAD_SANITIZER)
#define POLLEN_COUNTS_ALLOCATIONS
static thread_local int allocations = 0;

[[gnu::noinline]] void* operator new(size_t size) {
  ++allocations;
  return std::malloc(size);
}
[[gnu::noinline]] void operator delete(void* block) noexcept {
  std::free(block);
}
void operator delete(void* block, size_t /*size*/) noexcept {
  operator delete(block);
}
#endif

namespace pollen {
namespace {

using internal::Gate;

class Locks : public ::testing::Test, protected internal::Hand {
 protected:
  Hand other_;
};

TEST_F(Locks, AMutexGoesToItsWaitersInOrderAndIsNeverStolen) {
  AsyncMutex mutex;
  AsyncMutex::Guard guard = mutex.TryLock().value();
  auto first = mutex.Lock();
  auto second = mutex.Lock();
  EXPECT_TRUE(IsPending(first));
  EXPECT_TRUE(other_.IsPending(second));
  guard.Unlock();
  EXPECT_FALSE(guard.owns_lock());
  EXPECT_EQ(wakes(), 1);
  EXPECT_FALSE(mutex.TryLock().has_value());
  EXPECT_TRUE(other_.IsPending(second));
  guard = Finish(first);
  EXPECT_EQ(other_.wakes(), 0);
  guard = {};
  EXPECT_EQ(other_.wakes(), 1);
  EXPECT_TRUE(Finish(second).owns_lock());
}

TEST_F(Locks, AMutexExcludesPlainThreads) {
  AsyncMutex mutex;
  int count = 0;
  const auto work = [&] {
    for (int i = 0; i < 2000; ++i) {
      const AsyncMutex::Guard guard = mutex.BlockingLock();
      const int seen = count;
      if (i % 100 == 0) std::this_thread::yield();
      count = seen + 1;
    }
  };
  std::thread thread(work);
  work();
  thread.join();
  EXPECT_EQ(count, 4000);
}

TEST_F(Locks, ALargeRequestHoldsBackSmallOnesUntilItIsDropped) {
  Semaphore semaphore(2);
  std::optional large = semaphore.Acquire(3);
  auto small = semaphore.Acquire();
  EXPECT_TRUE(IsPending(*large));
  EXPECT_TRUE(other_.IsPending(small));
  EXPECT_FALSE(semaphore.TryAcquire().has_value());
  EXPECT_EQ(Finish(semaphore.Acquire(0)).count(), 0);
  large.reset();
  EXPECT_EQ(other_.wakes(), 1);
  EXPECT_EQ(Finish(small).count(), 1);
}

TEST_F(Locks, PermitsCanBeReturnedInPartForgottenAndAdded) {
  Semaphore semaphore(5);
  {
    Semaphore::Permit permit = semaphore.TryAcquire(4).value();
    EXPECT_EQ(permit.Split(1).count(), 1);
    EXPECT_EQ(semaphore.available(), 2);
    permit.Forget();
  }
  semaphore.AddPermits(10);
  EXPECT_EQ(semaphore.available(), 12);
  EXPECT_DEATH(semaphore.AddPermits(-1), "negative count");
  EXPECT_DEATH((void)semaphore.Acquire(-1), "negative count");
  EXPECT_DEATH(const auto guard = AsyncMutex().TryLock(), "while it was held");
}

TEST_F(Locks, ClosingASemaphoreEndsEveryWaitWithAFalsePermit) {
  Semaphore semaphore(1);
  const Semaphore::Permit held = semaphore.BlockingAcquire();
  auto waiting = semaphore.Acquire();
  EXPECT_TRUE(held && IsPending(waiting));
  semaphore.Close();
  EXPECT_EQ(wakes(), 1);
  EXPECT_FALSE(Finish(waiting));
  semaphore.AddPermits(1);
  EXPECT_FALSE(semaphore.TryAcquire().has_value());
}

TEST_F(Locks, ReadersShareButWaitBehindAWriter) {
  AsyncRwLock lock;
  AsyncRwLock::ReadGuard first = lock.BlockingRead();
  EXPECT_TRUE(lock.TryRead().has_value());
  EXPECT_FALSE(lock.TryWrite().has_value());
  auto write = lock.Write();
  auto read = lock.Read();
  EXPECT_TRUE(IsPending(write));
  EXPECT_TRUE(other_.IsPending(read));
  first.Unlock();
  AsyncRwLock::WriteGuard writer = Finish(write);
  EXPECT_EQ(other_.wakes(), 0);
  const AsyncRwLock::ReadGuard reader = std::move(writer).Downgrade();
  EXPECT_TRUE(Finish(read).owns_lock());
  EXPECT_FALSE(lock.TryWrite().has_value());
}

TEST_F(Locks, NotifyOneIsKeptOnceForALaterWait) {
  Notify notify;
  notify.NotifyOne();
  notify.NotifyOne();
  Finish(notify.Wait());
  auto second = notify.Wait();
  EXPECT_TRUE(IsPending(second));
}

TEST_F(Locks, NotifyAllEndsEveryWaitThatExistsAndNoLaterOne) {
  Notify notify;
  std::deque<decltype(notify.Wait())> waits;
  for (int i = 0; i < 200; ++i) {
    ASSERT_TRUE(IsPending(waits.emplace_back(notify.Wait())));
  }
  waits.emplace_back(notify.Wait());  // Not yet polled.
  notify.NotifyOne();
  notify.NotifyAll();
  EXPECT_EQ(wakes(), 200);
  for (auto& wait : waits) ASSERT_FALSE(IsPending(wait));
  auto later = notify.Wait();
  EXPECT_TRUE(IsPending(later));
}

TEST_F(Locks, ABarrierHasOneLeaderARoundAndForgetsADroppedWait) {
  Barrier barrier(2);
  {
    auto dropped = barrier.Wait();
    EXPECT_TRUE(IsPending(dropped));
  }
  auto first = barrier.Wait();
  EXPECT_TRUE(IsPending(first));
  EXPECT_TRUE(IsPending(first));
  EXPECT_TRUE(Finish(barrier.Wait()));
  EXPECT_EQ(wakes(), 1);
  auto next_round = barrier.Wait();
  EXPECT_TRUE(IsPending(next_round));
  EXPECT_FALSE(Finish(first));
  EXPECT_DEATH(Barrier(0), "for no tasks");
}

TEST_F(Locks, AOnceCellRunsOneFunctionAtATimeUntilOneSucceeds) {
  OnceCell<int> cell;
  Gate<absl::StatusOr<int>> fails;
  Gate<int> works;
  auto first = cell.GetOrTryInit([&] { return fails.Wait(); });
  auto second = cell.GetOrInit([&] { return works.Wait(); });
  auto third = cell.GetOrInit([&] { return works.Wait(); });
  works.Open(5);
  EXPECT_TRUE(IsPending(first) && IsPending(second) && IsPending(third));
  fails.Open(absl::NotFoundError("x"));
  EXPECT_TRUE(absl::IsNotFound(Finish(first).status()));
  EXPECT_EQ(cell.Get(), nullptr);
  EXPECT_EQ(*Finish(second), 5);
  EXPECT_EQ(Finish(third), cell.Get());
  EXPECT_EQ(works.polls(), 1);
  EXPECT_FALSE(cell.TrySet(6));
  EXPECT_TRUE(OnceCell<int>().TrySet(6));
}

TEST_F(Locks, CancellationGoesDownTheTreeAndNeverUp) {
  const CancellationToken root;
  const CancellationToken child = root.Child();
  const CancellationToken sibling = root.Child();
  auto grandchild = child.Child().Child().Cancelled();  // Its parent is gone.
  sibling.Cancel();
  EXPECT_TRUE(IsPending(grandchild));
  EXPECT_FALSE(root.is_cancelled() || child.is_cancelled());
  root.Cancel();
  EXPECT_EQ(wakes(), 1);
  EXPECT_FALSE(IsPending(grandchild));
  EXPECT_TRUE(child.is_cancelled() && root.Child().is_cancelled());
}

TEST_F(Locks, AChildTokenOutlivesItsRoot) {
  const CancellationToken child = CancellationToken().Child();
  const CancellationToken grandchild = child.Child();
  EXPECT_FALSE(child.is_cancelled());
  std::thread thread([child] { child.Cancel(); });
  BlockingWait(grandchild.Cancelled());
  thread.join();
}

TEST_F(Locks, ADeepTreeOfTokensUsesConstantStack) {
  std::vector<CancellationToken> chain(1);
  for (int i = 0; i < 200'000; ++i) chain.push_back(chain.back().Child());
  chain.front().Cancel();
  EXPECT_TRUE(chain.back().is_cancelled());
}

#ifdef POLLEN_COUNTS_ALLOCATIONS
TEST_F(Locks, WaitingAllocatesNothing) {
  const auto expect_free = [&](auto wait, auto release) {
    const int before = allocations;
    const ptrdiff_t pooled = internal::PooledBytes();
    EXPECT_TRUE(IsPending(wait));
    EXPECT_EQ(internal::PooledBytes(), pooled);
    release();
    EXPECT_FALSE(IsPending(wait));
    EXPECT_EQ(allocations, before);
  };
  AsyncMutex mutex;
  expect_free(mutex.Lock(),
              [held = mutex.TryLock()]() mutable { held.reset(); });
  AsyncRwLock lock;
  expect_free(lock.Write(),
              [held = lock.TryRead()]() mutable { held.reset(); });
  Semaphore semaphore(0);
  expect_free(semaphore.Acquire(), [&] { semaphore.AddPermits(1); });
  Notify notify;
  expect_free(notify.Wait(), [&] { notify.NotifyAll(); });
  Barrier barrier(2);
  expect_free(barrier.Wait(), [&] { Finish(barrier.Wait()); });
  const CancellationToken token;
  expect_free(token.Cancelled(), [&] { token.Cancel(); });
  const Channel<int> ends = MakeChannel<int>(1);
  ASSERT_TRUE(ends.sender.TrySend(1).ok());
  expect_free(ends.sender.Send(2), [&] { ends.receiver.TryRecv(); });
}
#endif

TEST_F(Locks, AWakerMayUseTheLockThatCallsIt) {
  Semaphore semaphore(0);
  size_t seen = 0;
  const Waker waker = MakeWaker([&] { seen = semaphore.available(); });
  Context cx(waker);
  auto acquire = semaphore.Acquire();
  EXPECT_TRUE(acquire.poll(cx).is_pending());
  semaphore.AddPermits(3);
  EXPECT_EQ(seen, 2);
}

}  // namespace
}  // namespace pollen
