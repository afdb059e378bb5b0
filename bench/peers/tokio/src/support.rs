//! What the routines share.

use std::future::{poll_fn, Future};
use std::pin::Pin;
use std::task::Poll;
use tokio::spawn;

pub type Routine = Pin<Box<dyn Future<Output = u64> + Send>>;

pub async fn repeat<F: Future<Output = u64>>(count: u64, make: impl Fn() -> F) -> u64 {
    let mut sum = 0;
    for _ in 0..count {
        sum += make().await;
    }
    sum
}

/// `make` is given each task's index.
pub async fn sum_of_tasks<F>(tasks: u64, make: impl FnMut(u64) -> F) -> u64
where
    F: Future<Output = u64> + Send + 'static,
{
    let handles: Vec<_> = (0..tasks).map(make).map(spawn).collect();
    let mut sum = 0;
    for handle in handles {
        sum += handle.await.unwrap();
    }
    sum
}

/// Yields by waking itself. `yield_now` also waits for a poll of the I/O driver, which is a system
/// call for every yield when few tasks can run.
pub fn requeue() -> impl Future<Output = ()> {
    let mut yielded = false;
    poll_fn(move |cx| {
        if std::mem::replace(&mut yielded, true) {
            return Poll::Ready(());
        }
        cx.waker().wake_by_ref();
        Poll::Pending
    })
}
