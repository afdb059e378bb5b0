load("//tools:defs.bzl", "pollen_library")

package(default_visibility = ["//:__subpackages__"])

pollen_library(
    name = "wait_queue",
    srcs = [
        "brief_mutex.cc",
        "wait_queue.cc",
    ],
    hdrs = [
        "brief_mutex.h",
        "wait_future.h",
        "wait_queue.h",
    ],
    deps = [
        "//future:core",
        "//future:wake_list",
        "//future/internal:dangling",
        "//future/internal:inline",
        "//future/internal:list",
        "//future/internal:misuse",
        "@abseil-cpp//absl/base:core_headers",
    ],
)

pollen_library(
    name = "channel_states",
    srcs = ["ends.cc"],
    hdrs = [
        "audience.h",
        "broadcast_state.h",
        "channel_state.h",
        "ends.h",
        "oneshot_state.h",
        "ring.h",
        "subscription.h",
        "watch_state.h",
    ],
    deps = [
        ":wait_queue",
        "//future:core",
        "//future/internal:block_pool",
        "//future/internal:inline",
        "//future/internal:misuse",
        "@abseil-cpp//absl/base:no_destructor",
        "@abseil-cpp//absl/cleanup",
        "@abseil-cpp//absl/status",
    ],
)

pollen_library(
    name = "scenario",
    testonly = True,
    hdrs = ["scenario.h"],
    deps = [
        "//future",
        "//future:combinators",
        "//future:core",
        "//future/internal:value",
    ],
)
