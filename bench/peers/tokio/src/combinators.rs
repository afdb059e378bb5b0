//! The combinator routines of bench/pollen_routines.cc, in the same shapes.

use crate::support::{repeat, requeue, sum_of_tasks, Routine};
use futures_util::future::{join_all, ready};
use futures_util::stream::{iter, StreamExt};
use std::future::Future;
use std::hint::black_box;
use tokio::join;
use tokio::task::yield_now;

const CONCURRENCY: usize = 16;

pub fn find(name: &str, size: u64, count: u64) -> Option<Routine> {
    Some(match name {
        "join" => Box::pin(sum_of_tasks(size, move |_| joins(count))),
        "join_all" => Box::pin(repeat(count, move || join_all_of(size))),
        "stream" => Box::pin(repeat(count, move || map_and_filter(size))),
        "for_each_concurrent" => Box::pin(repeat(count, move || concurrently(size))),
        _ => return None,
    })
}

async fn joins(count: u64) -> u64 {
    let mut done = 0;
    while done < count {
        join!(biased; requeue(), requeue());
        done += 1;
    }
    done
}

async fn after(pause: impl Future, value: u64) -> u64 {
    pause.await;
    value
}

// Here `yield_now` is faster: `join_all` goes back to the executor for every two self-wakes.
async fn join_all_of(futures: u64) -> u64 {
    let values = join_all((0..futures).map(|i| after(yield_now(), i))).await;
    values.iter().sum()
}

async fn map_and_filter(items: u64) -> u64 {
    let mut sum = 0;
    iter(0..items)
        .map(|i| black_box(3 * i))
        .filter(|i| ready(i % 2 == 0))
        .for_each(|i| {
            sum += i;
            ready(())
        })
        .await;
    sum
}

async fn concurrently(items: u64) -> u64 {
    iter(0..items)
        .map(|i| after(requeue(), i))
        .buffer_unordered(CONCURRENCY)
        .fold(0, |sum, i| ready(sum + i))
        .await
}
