//! Tokio's side of the matrix.
//!
//!     tokio-peer [--threads=N]            a worker, as bench/contender.h defines it
//!     tokio-peer [--threads=N] --port=N   an echo server on 127.0.0.1
//!
//! `--threads` selects `multi_thread` with N workers; without it the runtime is `current_thread`.

mod channels;
mod combinators;
mod echo;
mod io;
mod payload;
mod routines;
mod support;
mod sync;

use std::error::Error;
use std::future::Future;
use std::time::Instant;
use support::Routine;
use tokio::runtime::{Builder, Runtime, RuntimeFlavor};

/// Runs `root` where it is fastest. On `multi_thread` that is in a task: the future given to
/// `block_on` spawns through the shared queue, and each of its wakes crosses threads.
fn run<T: Send + 'static>(runtime: &Runtime, root: impl Future<Output = T> + Send + 'static) -> T {
    match runtime.handle().runtime_flavor() {
        RuntimeFlavor::CurrentThread => runtime.block_on(root),
        _ => runtime.block_on(runtime.spawn(root)).unwrap(),
    }
}

fn find(name: &str, size: u64, count: u64) -> Option<Routine> {
    routines::find(name, size, count).or_else(|| {
        let routine = channels::find(name, size, count)
            .or_else(|| sync::find(name, size, count))
            .or_else(|| combinators::find(name, size, count))
            .or_else(|| io::find(name, size, count))?;
        // These wake their root all the time. That is cheap for a task, but costs the future given
        // to `block_on` a trip through the I/O driver.
        Some(Box::pin(async { tokio::spawn(routine).await.unwrap() }))
    })
}

fn answer_requests(runtime: &Runtime) -> Result<(), Box<dyn Error>> {
    for line in std::io::stdin().lines() {
        let line = line?;
        let [name, size, count] = line.split_whitespace().collect::<Vec<_>>()[..] else {
            return Err(format!("expected ROUTINE SIZE COUNT, got '{line}'").into());
        };
        let Some(routine) = find(name, size.parse()?, count.parse()?) else {
            println!("unknown");
            continue;
        };
        let (checksum, elapsed) = run(runtime, async {
            let start = Instant::now();
            (routine.await, start.elapsed())
        });
        println!("{checksum} {}", elapsed.as_nanos());
    }
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut builder = Builder::new_current_thread();
    let mut port = None;
    for argument in std::env::args().skip(1) {
        match argument.split_once('=') {
            Some(("--port", value)) => port = Some(value.parse()?),
            Some(("--threads", value)) => {
                builder = Builder::new_multi_thread();
                builder.worker_threads(value.parse()?);
            }
            _ => return Err("usage: tokio-peer [--threads=N] [--port=N]".into()),
        }
    }
    let runtime = builder.enable_all().build()?;
    match port {
        Some(port) => Ok(run(&runtime, echo::serve(port))?),
        None => answer_requests(&runtime),
    }
}
