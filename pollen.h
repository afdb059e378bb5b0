// All of Pollen but its command-line flags. Each header below states its own
// contract; a program that wants to link less includes them one by one.

#ifndef POLLEN_POLLEN_H_
#define POLLEN_POLLEN_H_

// IWYU pragma: begin_exports
#include "pollen/executors/join_handle.h"
#include "pollen/executors/on_cancel.h"
#include "pollen/executors/runtime_handle.h"
#include "pollen/executors/single_thread.h"
#include "pollen/executors/spawn.h"
#include "pollen/executors/spawn_blocking.h"
#include "pollen/executors/task_error.h"
#include "pollen/executors/task_group.h"
#include "pollen/executors/task_local.h"
#include "pollen/executors/thread_pool.h"
#include "pollen/executors/work_stealing.h"
#include "pollen/future/any_future.h"
#include "pollen/future/async.h"
#include "pollen/future/blocking_wait.h"
#include "pollen/future/first_ok.h"
#include "pollen/future/for_each.h"
#include "pollen/future/from_callback.h"
#include "pollen/future/future.h"
#include "pollen/future/generator.h"
#include "pollen/future/join.h"
#include "pollen/future/join_all.h"
#include "pollen/future/poll_fn.h"
#include "pollen/future/select.h"
#include "pollen/future/status_macros.h"
#include "pollen/future/stream.h"
#include "pollen/future/stream_adaptors.h"
#include "pollen/future/sync/barrier.h"
#include "pollen/future/sync/broadcast.h"
#include "pollen/future/sync/cancellation_token.h"
#include "pollen/future/sync/channel.h"
#include "pollen/future/sync/mutex.h"
#include "pollen/future/sync/notify.h"
#include "pollen/future/sync/once_cell.h"
#include "pollen/future/sync/oneshot.h"
#include "pollen/future/sync/rw_lock.h"
#include "pollen/future/sync/semaphore.h"
#include "pollen/future/sync/watch.h"
#include "pollen/future/yield.h"
#include "pollen/net/socket_address.h"
#include "pollen/net/tcp_listener.h"
#include "pollen/net/tcp_stream.h"
#include "pollen/reactors/errno_status.h"
#include "pollen/reactors/interval.h"
#include "pollen/reactors/kqueue.h"
#include "pollen/reactors/sleep.h"
#include "pollen/reactors/timeout.h"
#include "pollen/reactors/wait_fd.h"
#include "pollen/runtime/auto_reactor.h"
#include "pollen/runtime/by_name.h"
#include "pollen/runtime/runtime.h"

#ifdef __linux__
#include "pollen/reactors/epoll.h"
#include "pollen/reactors/io_uring.h"
#endif
// IWYU pragma: end_exports

#endif  // POLLEN_POLLEN_H_
