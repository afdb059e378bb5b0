//! The routines of bench/pollen_sync.cc, in the same shapes.

use crate::support::{requeue, sum_of_tasks, Routine};
use std::sync::Arc;
use tokio::sync::{Barrier, Mutex, Notify, RwLock, Semaphore};
use tokio::{select, spawn};
use tokio_util::sync::CancellationToken;

const PERMITS: usize = 3;
const WRITE_EVERY: u64 = 8;

pub fn find(name: &str, size: u64, count: u64) -> Option<Routine> {
    Some(match name {
        "mutex_uncontended" => Box::pin(mutex_uncontended(size * count)),
        "mutex_contended" => Box::pin(mutex_contended(size, count)),
        "rwlock_uncontended" => Box::pin(rwlock_uncontended(size * count)),
        "rwlock_contended" => Box::pin(rwlock_contended(size, count)),
        "semaphore_uncontended" => Box::pin(semaphore_uncontended(size * count)),
        "semaphore_contended" => Box::pin(semaphore_contended(size, count)),
        "notify_uncontended" => Box::pin(notify_uncontended(size * count)),
        "notify_contended" => Box::pin(notify_contended(size * count)),
        "barrier_uncontended" => Box::pin(barrier(1, size * count)),
        "barrier_contended" => Box::pin(async move { size * barrier(size, count).await }),
        "cancellation_uncontended" => Box::pin(cancellation_uncontended(size * count)),
        "cancellation_contended" => Box::pin(cancellation_contended(size, count)),
        _ => return None,
    })
}

async fn mutex_uncontended(locks: u64) -> u64 {
    let mutex = Mutex::new(0);
    for _ in 0..locks {
        *mutex.lock().await += 1;
    }
    mutex.into_inner()
}

async fn mutex_contended(tasks: u64, locks: u64) -> u64 {
    let mutex = Arc::new(Mutex::new(0));
    sum_of_tasks(tasks, |_| {
        let mutex = mutex.clone();
        async move {
            for _ in 0..locks {
                let mut total = mutex.lock().await;
                let before = *total;
                requeue().await;
                *total = before + 1;
            }
            0
        }
    })
    .await;
    let total = *mutex.lock().await;
    total
}

async fn rwlock_uncontended(pairs: u64) -> u64 {
    let lock = RwLock::new(0);
    let mut ball = 0;
    for _ in 0..pairs {
        *lock.write().await = ball + 1;
        ball = *lock.read().await;
    }
    ball
}

async fn rwlock_contended(tasks: u64, locks: u64) -> u64 {
    let lock = Arc::new(RwLock::new(0u64));
    sum_of_tasks(tasks, |task| {
        let lock = lock.clone();
        async move {
            let mut undisturbed = 0;
            for i in task..task + locks {
                if i % WRITE_EVERY == 0 {
                    let mut version = lock.write().await;
                    *version += 1;
                    let before = *version;
                    requeue().await;
                    undisturbed += u64::from(*version == before);
                } else {
                    let version = lock.read().await;
                    let before = *version;
                    requeue().await;
                    undisturbed += u64::from(*version == before);
                }
            }
            undisturbed
        }
    })
    .await
}

async fn semaphore_uncontended(permits: u64) -> u64 {
    let semaphore = Semaphore::new(PERMITS);
    let mut acquired = 0;
    for _ in 0..permits {
        acquired += u64::from(semaphore.acquire().await.is_ok());
    }
    acquired
}

async fn semaphore_contended(tasks: u64, permits: u64) -> u64 {
    let semaphore = Arc::new(Semaphore::new(PERMITS));
    sum_of_tasks(tasks, |_| {
        let semaphore = semaphore.clone();
        async move {
            let mut acquired = 0;
            for _ in 0..permits {
                let permit = semaphore.acquire().await;
                requeue().await;
                acquired += u64::from(permit.is_ok());
            }
            acquired
        }
    })
    .await
}

async fn notify_uncontended(waits: u64) -> u64 {
    let notify = Notify::new();
    let mut woken = 0;
    while woken < waits {
        notify.notify_one();
        notify.notified().await;
        woken += 1;
    }
    woken
}

async fn notify_contended(trips: u64) -> u64 {
    let ours = Arc::new((Notify::new(), Notify::new()));
    let theirs = ours.clone();
    let partner = spawn(async move {
        let (ping, pong) = &*theirs;
        let mut woken = 0;
        while woken < trips {
            ping.notified().await;
            woken += 1;
            pong.notify_one();
        }
        woken
    });
    let (ping, pong) = &*ours;
    for _ in 0..trips {
        ping.notify_one();
        pong.notified().await;
    }
    partner.await.unwrap()
}

/// Gives the number of leaders, which is one for each round.
async fn barrier(tasks: u64, rounds: u64) -> u64 {
    let barrier = Arc::new(Barrier::new(tasks as usize));
    sum_of_tasks(tasks, |_| {
        let barrier = barrier.clone();
        async move {
            let mut led = 0;
            for _ in 0..rounds {
                led += u64::from(barrier.wait().await.is_leader());
            }
            led
        }
    })
    .await
}

async fn cancellation_uncontended(children: u64) -> u64 {
    let parent = CancellationToken::new();
    let mut cancelled = 0;
    while cancelled < children {
        let child = parent.child_token();
        child.cancel();
        child.cancelled().await;
        cancelled += 1;
    }
    cancelled
}

async fn cancellation_contended(tasks: u64, steps: u64) -> u64 {
    let token = CancellationToken::new();
    sum_of_tasks(tasks, |_| {
        let token = token.clone();
        async move {
            let mut done = 0;
            for _ in 0..steps {
                select! {
                    biased;
                    _ = token.cancelled() => break,
                    _ = requeue() => done += 1,
                }
            }
            done
        }
    })
    .await
}
