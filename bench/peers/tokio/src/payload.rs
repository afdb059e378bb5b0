//! bench/payload.h, in Rust.

pub const RECEIVE_BUFFER: usize = 256 << 10;
pub const LINE_BLOCK: u64 = 64 << 10;
pub const BURST: u64 = 32;

fn payload_byte(offset: u64) -> u8 {
    (offset % 251) as u8
}

pub fn payload(size: u64) -> Vec<u8> {
    (0..size).map(payload_byte).collect()
}

pub fn is_intact(piece: &[u8], offset: u64, size: u64) -> bool {
    piece.first() == Some(&payload_byte(offset % size))
        && piece.last() == Some(&payload_byte((offset + piece.len() as u64 - 1) % size))
}
