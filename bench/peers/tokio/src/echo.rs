//! An echo server with a task for each connection.
//!
//! A worker's connections share one buffer, which stays in cache and costs an idle connection
//! nothing. That is what `ReadChunk` gives Pollen's server.

use std::cell::RefCell;
use std::future::poll_fn;
use std::io::{ErrorKind, Result};
use std::pin::Pin;
use std::task::{ready, Context, Poll};
use tokio::io::{AsyncRead, AsyncWriteExt, ReadBuf};
use tokio::net::{TcpListener, TcpStream};

thread_local! {
    static BUFFER: RefCell<Vec<u8>> = RefCell::new(vec![0; 64 << 10]);
}

/// Echoes until the stream ends (`None`) or a write is short (the bytes not sent).
fn poll_echo(
    peer: &mut TcpStream,
    cx: &mut Context,
    buffer: &mut [u8],
) -> Poll<Result<Option<Vec<u8>>>> {
    loop {
        // Unlike `try_read`, `poll_read` takes a short read as proof that the socket is drained.
        let mut read = ReadBuf::new(buffer);
        ready!(Pin::new(&mut *peer).poll_read(cx, &mut read))?;
        let bytes = read.filled();
        if bytes.is_empty() {
            return Poll::Ready(Ok(None));
        }
        let sent = match peer.try_write(bytes) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => 0,
            result => result?,
        };
        if sent < bytes.len() {
            return Poll::Ready(Ok(Some(bytes[sent..].to_vec())));
        }
    }
}

async fn echo(mut peer: TcpStream) -> Result<()> {
    peer.set_nodelay(true)?;
    while let Some(unsent) =
        poll_fn(|cx| BUFFER.with_borrow_mut(|buffer| poll_echo(&mut peer, cx, buffer))).await?
    {
        peer.write_all(&unsent).await?;
    }
    Ok(())
}

pub async fn serve(port: u16) -> Result<()> {
    let listener = TcpListener::bind(("127.0.0.1", port)).await?;
    println!("listening on {}", listener.local_addr()?);
    loop {
        tokio::spawn(echo(listener.accept().await?.0));
    }
}
