//! The routines of bench/pollen_io.cc, in the same shapes, except for TLS.

use crate::payload::{is_intact, payload, BURST, LINE_BLOCK, RECEIVE_BUFFER};
use crate::support::{sum_of_tasks, Routine};
use std::fs::File;
use std::future::Future;
use std::io::Result;
use std::net::SocketAddr;
use std::os::unix::fs::FileExt;
use std::sync::Arc;
use tokio::io::{
    copy_bidirectional_with_sizes, AsyncBufReadExt, AsyncReadExt, AsyncWrite, AsyncWriteExt,
    BufReader, BufWriter,
};
use tokio::net::{TcpListener, TcpStream, UdpSocket};
use tokio::runtime::{Handle, RuntimeFlavor};
use tokio::spawn;
use tokio::task::{block_in_place, spawn_blocking};

// Pollen's sizes. Tokio's defaults are 8 KiB, which would cost it more system calls.
const STREAM_BUFFER: usize = 16 << 10;
const COPY_BUFFER: usize = 64 << 10;

const ANY_PORT: &str = "127.0.0.1:0";

pub fn find(name: &str, size: u64, count: u64) -> Option<Routine> {
    fn routine(job: impl Future<Output = Result<u64>> + Send + 'static) -> Routine {
        Box::pin(async { job.await.unwrap() })
    }
    Some(match name {
        "connect" => routine(connects(size, count)),
        "tcp_bulk" => routine(bulk(size, count)),
        "buffered_writes" => routine(buffered_writes(size, count)),
        "proxy" => routine(proxy(size, count)),
        "lines" => routine(lines(size, count)),
        "udp" => routine(udp(size, count)),
        "file_random" => routine(file_reads(size, count, 7919)),
        "file_sequential" => routine(file_reads(size, count, 1)),
        _ => return None,
    })
}

async fn connect(address: SocketAddr) -> Result<TcpStream> {
    let stream = TcpStream::connect(address).await?;
    stream.set_nodelay(true)?;
    Ok(stream)
}

async fn connected_pair() -> Result<(TcpStream, TcpStream)> {
    let listener = TcpListener::bind(ANY_PORT).await?;
    let client = connect(listener.local_addr()?).await?;
    let (server, _) = listener.accept().await?;
    server.set_nodelay(true)?;
    Ok((client, server))
}

async fn call(address: SocketAddr, count: u64) -> Result<u64> {
    let mut ended = 0;
    for _ in 0..count {
        let mut stream = connect(address).await?;
        ended += u64::from(stream.read(&mut [0]).await? == 0);
        stream.set_zero_linger()?;
    }
    Ok(ended)
}

async fn connects(clients: u64, count: u64) -> Result<u64> {
    let listener = TcpListener::bind(ANY_PORT).await?;
    let address = listener.local_addr()?;
    let server = spawn(async move {
        for _ in 0..clients * count {
            listener.accept().await.unwrap();
        }
    });
    let client = |_| async move { call(address, count).await.unwrap() };
    let ended = sum_of_tasks(clients, client).await;
    server.await?;
    Ok(ended)
}

async fn send(mut out: impl AsyncWrite + Unpin, bytes: Vec<u8>, count: u64) -> Result<()> {
    for _ in 0..count {
        out.write_all(&bytes).await?;
    }
    out.shutdown().await
}

async fn transfer(
    out: impl AsyncWrite + Unpin + Send + 'static,
    mut input: TcpStream,
    size: u64,
    count: u64,
) -> Result<u64> {
    let sender = spawn(send(out, payload(size), count));
    let mut buffer = vec![0; RECEIVE_BUFFER];
    let mut received = 0;
    loop {
        let read = input.read(&mut buffer).await?;
        if read == 0 {
            break;
        }
        assert!(is_intact(&buffer[..read], received, size));
        received += read as u64;
    }
    sender.await??;
    Ok(received)
}

async fn bulk(size: u64, count: u64) -> Result<u64> {
    let (out, input) = connected_pair().await?;
    transfer(out, input, size, count).await
}

async fn buffered_writes(size: u64, count: u64) -> Result<u64> {
    let (out, input) = connected_pair().await?;
    let out = BufWriter::with_capacity(STREAM_BUFFER, out);
    transfer(out, input, size, count).await
}

async fn proxy(size: u64, count: u64) -> Result<u64> {
    let (out, mut front) = connected_pair().await?;
    let (mut back, input) = connected_pair().await?;
    let hop = spawn(async move {
        copy_bidirectional_with_sizes(&mut front, &mut back, COPY_BUFFER, COPY_BUFFER).await
    });
    let received = transfer(out, input, size, count).await?;
    assert_eq!(hop.await??, (received, 0));
    Ok(received)
}

async fn lines(size: u64, count: u64) -> Result<u64> {
    let (out, input) = connected_pair().await?;
    let mut line = vec![b'x'; size as usize - 1];
    line.push(b'\n');
    let sender = spawn(send(out, line.repeat((LINE_BLOCK / size) as usize), count));
    let mut input = BufReader::with_capacity(STREAM_BUFFER, input);
    let mut whole = 0;
    loop {
        line.clear();
        // Unlike `read_line`, this does not check for UTF-8.
        if input.read_until(b'\n', &mut line).await? == 0 {
            break;
        }
        whole += u64::from(line.len() as u64 == size);
    }
    sender.await??;
    Ok(whole)
}

async fn reflect(socket: UdpSocket, size: u64, datagrams: u64) -> Result<()> {
    let mut buffer = vec![0; size as usize];
    for _ in 0..datagrams {
        let (read, sender) = socket.recv_from(&mut buffer).await?;
        socket.send_to(&buffer[..read], sender).await?;
    }
    Ok(())
}

async fn udp(size: u64, count: u64) -> Result<u64> {
    let server = UdpSocket::bind(ANY_PORT).await?;
    let client = UdpSocket::bind(ANY_PORT).await?;
    client.connect(server.local_addr()?).await?;
    let reflector = spawn(reflect(server, size, BURST * count));
    let bytes = payload(size);
    let mut buffer = vec![0; size as usize];
    let mut received = 0;
    for _ in 0..count {
        for _ in 0..BURST {
            client.send(&bytes).await?;
        }
        for _ in 0..BURST {
            let read = client.recv(&mut buffer).await?;
            assert!(is_intact(&buffer[..read], 0, size));
            received += read as u64;
        }
    }
    reflector.await??;
    Ok(received)
}

/// `tokio::fs::File` is slower than either way here: it copies through a buffer of its own, and a
/// seek is a second trip to the blocking pool.
async fn file_reads(size: u64, count: u64, stride: u64) -> Result<u64> {
    let path = std::env::var("POLLEN_BENCH_DATA").expect("a path in POLLEN_BENCH_DATA");
    let file = Arc::new(File::open(path)?);
    let length = file.metadata()?.len();
    let blocks = length / size;
    let in_place = Handle::current().runtime_flavor() == RuntimeFlavor::MultiThread;
    let mut buffer = vec![0; size as usize];
    let mut total = 0;
    for i in 0..count {
        let offset = i * stride % blocks * size;
        let read;
        if in_place {
            read = block_in_place(|| file.read_at(&mut buffer, offset))?;
        } else {
            let file = file.clone();
            let job = move || file.read_at(&mut buffer, offset).map(|read| (read, buffer));
            (read, buffer) = spawn_blocking(job).await??;
        }
        assert!(is_intact(&buffer[..read], offset, length));
        total += read as u64;
    }
    Ok(total)
}
