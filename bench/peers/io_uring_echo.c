// The floor for echo on io_uring: a SINGLE_ISSUER, DEFER_TASKRUN ring, direct
// descriptors, multishot recv into provided buffers, and sends from those same
// buffers, submitted once for each batch of completions.
//
// It trusts its peers: one that sends and never reads can take every buffer.

#include <errno.h>
#include <liburing.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "pollen/bench/peers/listener.h"

enum {
  kRingEntries = 4096,
  kMaxBuffers = 4096,
  // The extra cache line keeps the buffers from all starting in one cache set.
  kBufferSize = (16 << 10) + 64,
  kNone = -1,
};

enum Operation { kAccept, kRecv, kSend, kClose };

// The part of a buffer that is still to be sent.
struct Chunk {
  int begin;
  int end;
  int next;  // The connection's next chunk.
};

struct Connection {
  // A queue of chunks. Only the first is in flight, so sends cannot reorder.
  int first;
  int last;
  int next_starved;
  bool ended;  // Nothing more will be received.
};

static struct io_uring ring;
static struct io_uring_buf_ring* pool;
static _Alignas(64) char buffers[kMaxBuffers][kBufferSize];
static struct Chunk chunks[kMaxBuffers];  // By buffer.
static int buffers_in_use;
static int buffers_in_chunks;
static struct Connection* connections;  // By direct descriptor.
static int starved = kNone;  // A stack of connections that wait for a buffer.

static struct io_uring_sqe* NewSqe(void) {
  if (io_uring_sq_space_left(&ring) == 0) io_uring_submit(&ring);
  struct io_uring_sqe* sqe = io_uring_get_sqe(&ring);
  if (sqe == NULL) Die("io_uring_get_sqe", EBUSY);
  return sqe;
}

static void Tag(struct io_uring_sqe* sqe, enum Operation operation, int fd) {
  io_uring_sqe_set_data64(sqe, (uint64_t)operation << 32 | (uint32_t)fd);
}

static void Accept(int listener) {
  struct io_uring_sqe* sqe = NewSqe();
  io_uring_prep_multishot_accept_direct(sqe, listener, NULL, NULL, 0);
  Tag(sqe, kAccept, listener);
}

static void Receive(int fd) {
  struct io_uring_sqe* sqe = NewSqe();
  io_uring_prep_recv_multishot(sqe, fd, NULL, 0, 0);
  io_uring_sqe_set_flags(sqe, IOSQE_FIXED_FILE | IOSQE_BUFFER_SELECT);
  sqe->buf_group = 0;
  Tag(sqe, kRecv, fd);
}

// Sends the first chunk, or closes a connection that has nothing left to do.
static void Advance(int fd) {
  const int id = connections[fd].first;
  if (id != kNone) {
    struct io_uring_sqe* sqe = NewSqe();
    io_uring_prep_send(sqe, fd, buffers[id] + chunks[id].begin,
                       chunks[id].end - chunks[id].begin, MSG_NOSIGNAL);
    io_uring_sqe_set_flags(sqe, IOSQE_FIXED_FILE);
    Tag(sqe, kSend, fd);
  } else if (connections[fd].ended) {
    struct io_uring_sqe* sqe = NewSqe();
    io_uring_prep_close_direct(sqe, fd);
    Tag(sqe, kClose, fd);
  }
}

static void Provide(int id) {
  io_uring_buf_ring_add(pool, buffers[id], kBufferSize, id,
                        io_uring_buf_ring_mask(kMaxBuffers), 0);
  io_uring_buf_ring_advance(pool, 1);
}

static void OnAccept(int listener, const struct io_uring_cqe* cqe) {
  if (cqe->res < 0) Die("accept", -cqe->res);
  connections[cqe->res] = (struct Connection){.first = kNone};
  Receive(cqe->res);
  if (!(cqe->flags & IORING_CQE_F_MORE)) Accept(listener);
}

static void OnRecv(int fd, const struct io_uring_cqe* cqe) {
  struct Connection* connection = &connections[fd];
  if (cqe->res == -ENOBUFS) {
    // The kernel cycles through every buffer that it is given, so the pool
    // grows only on demand, and stays in cache.
    if (buffers_in_use < kMaxBuffers) Provide(buffers_in_use++);
    connection->next_starved = starved;
    starved = fd;
    return;
  }
  const bool idle = connection->first == kNone;
  if (cqe->res > 0) {
    const int id = (int)(cqe->flags >> IORING_CQE_BUFFER_SHIFT);
    chunks[id] = (struct Chunk){.end = cqe->res, .next = kNone};
    ++buffers_in_chunks;
    *(idle ? &connection->first : &chunks[connection->last].next) = id;
    connection->last = id;
    if (!(cqe->flags & IORING_CQE_F_MORE)) Receive(fd);
  } else {
    connection->ended = true;
  }
  if (idle) Advance(fd);
}

static void OnSend(int fd, const struct io_uring_cqe* cqe) {
  const int id = connections[fd].first;
  struct Chunk* chunk = &chunks[id];
  // A failed send drops its chunk; the recv reports the connection's end.
  chunk->begin = cqe->res < 0 ? chunk->end : chunk->begin + cqe->res;
  if (chunk->begin == chunk->end) {
    connections[fd].first = chunk->next;
    --buffers_in_chunks;
    Provide(id);
  }
  Advance(fd);
}

static void HandleCompletions(void) {
  unsigned head;
  unsigned count = 0;
  struct io_uring_cqe* cqe;
  io_uring_for_each_cqe(&ring, head, cqe) {
    const int fd = (int)(uint32_t)cqe->user_data;
    switch ((enum Operation)(cqe->user_data >> 32)) {
      case kAccept:
        OnAccept(fd, cqe);
        break;
      case kRecv:
        OnRecv(fd, cqe);
        break;
      case kSend:
        OnSend(fd, cqe);
        break;
      case kClose:
        break;
    }
    ++count;
  }
  io_uring_cq_advance(&ring, count);
  if (buffers_in_chunks == buffers_in_use) return;
  for (; starved != kNone; starved = connections[starved].next_starved) {
    Receive(starved);
  }
}

static void SetUp(int max_descriptors) {
  connections = calloc(max_descriptors, sizeof *connections);
  if (connections == NULL) Die("calloc", errno);
  int result = io_uring_queue_init(kRingEntries, &ring,
                                   IORING_SETUP_SINGLE_ISSUER |
                                       IORING_SETUP_DEFER_TASKRUN |
                                       IORING_SETUP_SUBMIT_ALL);
  if (result < 0) Die("io_uring_setup", -result);
  result = io_uring_register_ring_fd(&ring);
  if (result < 0) Die("io_uring_register_ring_fd", -result);
  result = io_uring_register_files_sparse(&ring, max_descriptors);
  if (result < 0) Die("io_uring_register_files_sparse", -result);
  pool = io_uring_setup_buf_ring(&ring, kMaxBuffers, 0, 0, &result);
  if (pool == NULL) Die("io_uring_setup_buf_ring", -result);
}

int main(int argc, char** argv) {
  const struct Listener listener = Listen(argc, argv);
  SetUp(listener.max_descriptors);
  Accept(listener.fd);
  Announce(&listener);
  while (true) {
    const int result = listener.spin ? io_uring_submit_and_get_events(&ring)
                                     : io_uring_submit_and_wait(&ring, 1);
    if (result < 0 && result != -EINTR && result != -EBUSY) {
      Die("io_uring_enter", -result);
    }
    HandleCompletions();
  }
}
