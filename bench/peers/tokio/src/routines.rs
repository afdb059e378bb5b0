//! The scheduling routines of bench/pollen_routines.cc, in the same shapes.

use crate::support::{repeat, sum_of_tasks, Routine};
use std::future::{pending, Future};
use std::hint::black_box;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;
use tokio::spawn;
use tokio::task::yield_now;
use tokio::time::timeout;

pub fn find(name: &str, size: u64, count: u64) -> Option<Routine> {
    Some(match name {
        "spawn" => Box::pin(spawn_and_join(size, count)),
        "yield" => Box::pin(sum_of_tasks(size, move |_| yields(count))),
        "yield_at_depth" => Box::pin(sum_of_tasks(100, move |_| yields_at_depth(size, count))),
        "timeouts" => Box::pin(sum_of_tasks(size, move |_| timeouts(count))),
        "fib" => Box::pin(repeat(count, move || fib(size))),
        "skynet" => Box::pin(repeat(count, move || skynet(0, size))),
        "nested_await" => Box::pin(nested_await(size * count)),
        "park" => Box::pin(park(size * count)),
        _ => return None,
    })
}

async fn spawn_and_join(batch: u64, count: u64) -> u64 {
    let mut handles = Vec::with_capacity(batch as usize);
    let mut sum = 0;
    for _ in 0..count {
        handles.extend((0..batch).map(|i| spawn(async move { i })));
        for handle in handles.drain(..) {
            sum += handle.await.unwrap();
        }
    }
    sum
}

async fn yields(count: u64) -> u64 {
    let mut done = 0;
    while done < count {
        yield_now().await;
        done += 1;
    }
    done
}

async fn yields_at_depth(depth: u64, count: u64) -> u64 {
    if depth <= 1 {
        return yields(count).await;
    }
    Box::pin(yields_at_depth(depth - 1, count)).await
}

async fn timeouts(count: u64) -> u64 {
    let mut in_time = 0;
    for _ in 0..count {
        in_time += u64::from(timeout(Duration::from_secs(10), yield_now()).await.is_ok());
    }
    in_time
}

// A recursive `async fn` cannot be proved `Send`; spelling the type out saves boxing the task.
fn fib(n: u64) -> impl Future<Output = u64> + Send {
    async move {
        if n < 2 {
            return n;
        }
        let spawned = spawn(fib(n - 1));
        let inline = Box::pin(fib(n - 2)).await;
        inline + spawned.await.unwrap()
    }
}

fn skynet(first: u64, leaves: u64) -> impl Future<Output = u64> + Send {
    async move {
        if leaves <= 1 {
            return first;
        }
        let share = leaves / 10;
        // On the heap, so that the leaves, nine tasks in ten, stay small.
        let children: Vec<_> = (0..10)
            .map(|i| spawn(skynet(first + i * share, share)))
            .collect();
        let mut sum = 0;
        for child in children {
            sum += child.await.unwrap();
        }
        sum
    }
}

// Neither boxed nor kept out of line: Rust needs neither for a nested await.
async fn identity(value: u64) -> u64 {
    black_box(value)
}

async fn nested_await(calls: u64) -> u64 {
    let mut sum = 0;
    for _ in 0..calls {
        sum += identity(1).await;
    }
    sum
}

async fn park(tasks: u64) -> u64 {
    static PARKED: AtomicU64 = AtomicU64::new(0);
    // Relaxed throughout: the counter publishes nothing else.
    PARKED.store(0, Ordering::Relaxed);
    for _ in 0..tasks {
        spawn(async {
            PARKED.fetch_add(1, Ordering::Relaxed);
            pending::<()>().await;
        });
    }
    while PARKED.load(Ordering::Relaxed) < tasks {
        yield_now().await;
    }
    PARKED.load(Ordering::Relaxed)
}
