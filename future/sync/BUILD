load("//tools:defs.bzl", "pollen_library", "pollen_test")

package(default_visibility = ["//visibility:public"])

pollen_library(
    name = "channels",
    hdrs = [
        "broadcast.h",
        "channel.h",
        "oneshot.h",
        "watch.h",
    ],
    deps = [
        "//future",
        "//future:blocking_wait",
        "//future:core",
        "//future/internal:block_pool",
        "//future/internal:inline",
        "//future/internal:misuse",
        "//future/sync/internal:channel_states",
        "//future/sync/internal:wait_queue",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
    ],
)

pollen_library(
    name = "locks",
    hdrs = [
        "barrier.h",
        "mutex.h",
        "notify.h",
        "once_cell.h",
        "rw_lock.h",
        "semaphore.h",
    ],
    deps = [
        "//future",
        "//future:blocking_wait",
        "//future:core",
        "//future/internal:misuse",
        "//future/sync/internal:wait_queue",
        "@abseil-cpp//absl/status:statusor",
    ],
)

pollen_library(
    name = "cancellation_token",
    srcs = ["cancellation_token.cc"],
    hdrs = ["cancellation_token.h"],
    deps = [
        "//future:core",
        "//future:wake_list",
        "//future/internal:block_pool",
        "//future/internal:list",
        "//future/internal:mutex",
        "//future/sync/internal:wait_queue",
    ],
)

pollen_test(
    name = "cancellation_test",
    deps = [
        ":cancellation_token",
        ":channels",
        ":locks",
        "//future",
        "//future:combinators",
        "//future:streams",
        "//future/sync/internal:scenario",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
    ],
)

pollen_test(
    name = "channels_test",
    deps = [
        ":channels",
        "//future:streams",
        "//future/internal:by_hand",
        "@abseil-cpp//absl/status",
    ],
)

pollen_test(
    name = "locks_test",
    deps = [
        ":cancellation_token",
        ":channels",
        ":locks",
        "//future:blocking_wait",
        "//future/internal:block_pool",
        "//future/internal:by_hand",
        "@abseil-cpp//absl/base:config",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
    ],
)
