load("//tools:defs.bzl", "pollen_library", "pollen_test")

package(default_visibility = ["//visibility:public"])

# All that a hand-written future needs.
pollen_library(
    name = "core",
    hdrs = [
        "context.h",
        "future.h",
        "poll.h",
        "waker.h",
    ],
)

pollen_library(
    name = "future",
    hdrs = [
        "async.h",
        "poll_fn.h",
        "status_macros.h",
        "yield.h",
    ],
    deps = [
        ":core",
        "//future/internal:coroutine",
        "//future/internal:misuse",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
    ],
)

pollen_library(
    name = "blocking_wait",
    srcs = ["blocking_wait.cc"],
    hdrs = ["blocking_wait.h"],
    deps = [
        ":core",
        "//future/internal:block_pool",
        "//future/internal:current_scope",
        "//future/internal:misuse",
        "//future/internal:owned",
        "@abseil-cpp//absl/base:config",
        "@abseil-cpp//absl/strings",
    ],
)

pollen_library(
    name = "combinators",
    hdrs = [
        "any_future.h",
        "first_ok.h",
        "join.h",
        "join_all.h",
        "joined.h",
        "select.h",
    ],
    deps = [
        ":core",
        ":future",
        "//future/internal:block_pool",
        "//future/internal:branches",
        "//future/internal:dangling",
        "//future/internal:fallible",
        "//future/internal:handler",
        "//future/internal:inline",
        "//future/internal:misuse",
        "//future/internal:owned",
        "//future/internal:value",
        "@abseil-cpp//absl/cleanup",
        "@abseil-cpp//absl/status",
    ],
)

pollen_library(
    name = "from_callback",
    hdrs = ["from_callback.h"],
    deps = [
        ":core",
        "//future/internal:block_pool",
        "//future/internal:fallible",
        "//future/internal:misuse",
        "//future/internal:value",
        "//future/sync:channels",
        "@abseil-cpp//absl/status",
    ],
)

pollen_library(
    name = "streams",
    hdrs = [
        "for_each.h",
        "generator.h",
        "stream.h",
        "stream_adaptors.h",
    ],
    deps = [
        ":core",
        ":future",
        "//future/internal:branches",
        "//future/internal:coroutine",
        "//future/internal:dangling",
        "//future/internal:handler",
        "//future/internal:misuse",
        "@abseil-cpp//absl/cleanup",
        "@abseil-cpp//absl/status",
    ],
)

pollen_library(
    name = "wake_list",
    srcs = ["wake_list.cc"],
    hdrs = ["wake_list.h"],
    deps = [
        ":core",
        "//future/internal:block_pool",
    ],
)

pollen_test(
    name = "async_test",
    deps = [
        ":core",
        ":future",
        "//future/internal:by_hand",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
    ],
)

pollen_test(
    name = "combinators_test",
    deps = [
        ":blocking_wait",
        ":combinators",
        ":from_callback",
        ":future",
        "//future/internal:by_hand",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
    ],
)

pollen_test(
    name = "streams_test",
    deps = [
        ":combinators",
        ":future",
        ":streams",
        "//future/internal:by_hand",
        "//future/sync:channels",
        "@abseil-cpp//absl/status",
    ],
)
