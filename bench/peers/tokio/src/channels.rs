//! The routines of bench/pollen_channels.cc, in the same shapes.

use crate::support::{repeat, Routine};
use std::thread;
use tokio::sync::{broadcast, mpsc, oneshot, watch};
use tokio::task::spawn_blocking;
use tokio::{select, spawn};

const CAPACITY: usize = 1024;
const BURST: u64 = 10_000;
const LISTENERS: u64 = 4;

pub fn find(name: &str, size: u64, count: u64) -> Option<Routine> {
    Some(match name {
        "channel_uncontended" => Box::pin(channel_uncontended(size * count)),
        "ping_pong" => Box::pin(ping_pong(size * count)),
        "fan_in" => Box::pin(fan_in(size, count)),
        "fan_in_unbounded" => Box::pin(fan_in_unbounded(size, count)),
        "select" => Box::pin(select_of_two(size * count)),
        "oneshot_uncontended" => Box::pin(oneshot_uncontended(size * count)),
        "oneshot_contended" => Box::pin(repeat(count, move || oneshot_contended(size))),
        "broadcast_uncontended" => Box::pin(broadcast_uncontended(size * count)),
        "broadcast_contended" => Box::pin(broadcast_contended(size, count)),
        "watch_uncontended" => Box::pin(watch_uncontended(size * count)),
        "watch_contended" => Box::pin(watch_contended(size, count)),
        "foreign_wake" => Box::pin(foreign_wake(size * count)),
        "spawn_blocking" => Box::pin(blocking_calls(size * count)),
        _ => return None,
    })
}

async fn channel_uncontended(messages: u64) -> u64 {
    let (tx, mut rx) = mpsc::channel(CAPACITY);
    let mut ball = 0;
    for _ in 0..messages {
        tx.send(ball + 1).await.unwrap();
        ball = rx.recv().await.unwrap();
    }
    ball
}

async fn serve(tx: mpsc::Sender<u64>, mut rx: mpsc::Receiver<u64>, trips: u64) -> u64 {
    let mut ball = 0;
    for _ in 0..trips {
        tx.send(ball).await.unwrap();
        ball = rx.recv().await.unwrap();
    }
    ball
}

async fn ping_pong(trips: u64) -> u64 {
    let (ping_tx, mut ping_rx) = mpsc::channel(1);
    let (pong_tx, pong_rx) = mpsc::channel(1);
    let partner = spawn(async move {
        while let Some(ball) = ping_rx.recv().await {
            pong_tx.send(ball + 1).await.unwrap();
        }
    });
    let ball = serve(ping_tx, pong_rx, trips).await;
    partner.await.unwrap();
    ball
}

async fn foreign_wake(trips: u64) -> u64 {
    let (ping_tx, mut ping_rx) = mpsc::channel(1);
    let (pong_tx, pong_rx) = mpsc::channel(1);
    let partner = thread::spawn(move || {
        while let Some(ball) = ping_rx.blocking_recv() {
            pong_tx.blocking_send(ball + 1).unwrap();
        }
    });
    let ball = serve(ping_tx, pong_rx, trips).await;
    partner.join().unwrap();
    ball
}

async fn blocking_calls(calls: u64) -> u64 {
    let mut ball = 0;
    for _ in 0..calls {
        ball = spawn_blocking(move || ball + 1).await.unwrap();
    }
    ball
}

async fn produce(tx: mpsc::Sender<u64>, value: u64, messages: u64) {
    for _ in 0..messages {
        tx.send(value).await.unwrap();
    }
}

async fn fan_in(producers: u64, messages: u64) -> u64 {
    let (tx, mut rx) = mpsc::channel(CAPACITY);
    for i in 0..producers {
        spawn(produce(tx.clone(), i + 1, messages));
    }
    drop(tx);
    let mut sum = 0;
    while let Some(value) = rx.recv().await {
        sum += value;
    }
    sum
}

async fn fan_in_unbounded(producers: u64, messages: u64) -> u64 {
    let mut sum = 0;
    for sent in (0..messages).step_by(BURST as usize) {
        let (tx, mut rx) = mpsc::unbounded_channel();
        for i in 0..producers {
            let tx = tx.clone();
            spawn(async move {
                for _ in 0..BURST.min(messages - sent) {
                    tx.send(i + 1).unwrap();
                }
            });
        }
        drop(tx);
        while let Some(value) = rx.recv().await {
            sum += value;
        }
    }
    sum
}

async fn select_of_two(messages: u64) -> u64 {
    let (first_tx, mut first) = mpsc::channel(CAPACITY);
    let (second_tx, mut second) = mpsc::channel(CAPACITY);
    // The senders here keep both channels open.
    spawn(produce(first_tx.clone(), 1, messages));
    spawn(produce(second_tx.clone(), 2, messages));
    let mut sum = 0;
    for _ in 0..2 * messages {
        sum += select! {
            biased;
            value = first.recv() => value.unwrap(),
            value = second.recv() => value.unwrap(),
        };
    }
    sum
}

async fn oneshot_uncontended(messages: u64) -> u64 {
    let mut ball = 0;
    for _ in 0..messages {
        let (tx, rx) = oneshot::channel();
        tx.send(ball + 1).unwrap();
        ball = rx.await.unwrap();
    }
    ball
}

async fn oneshot_contended(trips: u64) -> u64 {
    let (ours, theirs): (Vec<_>, Vec<_>) = (0..trips)
        .map(|_| {
            let (ping_tx, ping_rx) = oneshot::channel::<u64>();
            let (pong_tx, pong_rx) = oneshot::channel();
            ((ping_tx, pong_rx), (pong_tx, ping_rx))
        })
        .unzip();
    let partner = spawn(async move {
        for (tx, rx) in theirs {
            tx.send(rx.await.unwrap() + 1).unwrap();
        }
    });
    let mut ball = 0;
    for (tx, rx) in ours {
        tx.send(ball).unwrap();
        ball = rx.await.unwrap();
    }
    partner.await.unwrap();
    ball
}

async fn broadcast_uncontended(messages: u64) -> u64 {
    let (tx, mut rx) = broadcast::channel(CAPACITY);
    let mut ball = 0;
    for _ in 0..messages {
        tx.send(ball + 1).unwrap();
        ball = rx.recv().await.unwrap();
    }
    ball
}

async fn broadcast_contended(burst: u64, bursts: u64) -> u64 {
    let tx = broadcast::Sender::new(CAPACITY.max(burst as usize));
    let (sums_tx, mut sums) = mpsc::channel(LISTENERS as usize);
    for _ in 0..LISTENERS {
        let (mut rx, sums_tx) = (tx.subscribe(), sums_tx.clone());
        spawn(async move {
            for _ in 0..bursts {
                let mut sum = 0;
                for _ in 0..burst {
                    sum += rx.recv().await.unwrap();
                }
                sums_tx.send(sum).await.unwrap();
            }
        });
    }
    let mut sum = 0;
    for _ in 0..bursts {
        for i in 0..burst {
            tx.send(i).unwrap();
        }
        for _ in 0..LISTENERS {
            sum += sums.recv().await.unwrap();
        }
    }
    sum
}

async fn watch_uncontended(changes: u64) -> u64 {
    let (tx, mut rx) = watch::channel(0);
    let mut ball = 0;
    for _ in 0..changes {
        tx.send_replace(ball + 1);
        rx.changed().await.unwrap();
        ball = *rx.borrow();
    }
    ball
}

async fn watch_contended(watchers: u64, changes: u64) -> u64 {
    let tx = watch::Sender::new(0);
    let mut replies = Vec::new();
    for _ in 0..watchers {
        let mut rx = tx.subscribe();
        let (reply_tx, reply_rx) = watch::channel(0);
        replies.push(reply_rx);
        spawn(async move {
            while rx.changed().await.is_ok() {
                let value = *rx.borrow();
                reply_tx.send_replace(value);
            }
        });
    }
    let mut seen = 0;
    for value in 1..=changes {
        tx.send_replace(value);
        for reply in &mut replies {
            reply.changed().await.unwrap();
            seen += u64::from(*reply.borrow() == value);
        }
    }
    seen
}
