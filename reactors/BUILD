load("//tools:defs.bzl", "pollen_library", "pollen_test")

package(default_visibility = ["//visibility:public"])

# The interface that reactors implement and executors drive.
pollen_library(
    name = "reactor",
    srcs = [
        "driver.cc",
        "internal/timer_queue.cc",
        "reactor.cc",
        "source.cc",
    ],
    hdrs = [
        "chunk.h",
        "driver.h",
        "internal/park_state.h",
        "internal/timer_queue.h",
        "reactor.h",
        "source.h",
    ],
    deps = [
        ":bind_options",
        ":descriptor",
        ":instant",
        ":socket_calls",
        ":timer_wheel",
        "//future",
        "//future:core",
        "//future:wake_list",
        "//future/internal:list",
        "//future/internal:misuse",
        "//future/internal:mutex",
        "@abseil-cpp//absl/base:core_headers",
        "@abseil-cpp//absl/functional:function_ref",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/time",
    ],
)

pollen_library(
    name = "bind_options",
    hdrs = ["bind_options.h"],
)

pollen_library(
    name = "descriptor",
    hdrs = ["descriptor.h"],
)

pollen_library(
    name = "file_call",
    hdrs = ["file_call.h"],
    deps = [
        ":reactor",
        "//future:core",
    ],
)

pollen_library(
    name = "instant",
    hdrs = ["instant.h"],
    deps = ["@abseil-cpp//absl/time"],
)

pollen_library(
    name = "errno_status",
    srcs = ["errno_status.cc"],
    hdrs = ["errno_status.h"],
    deps = [
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/strings:cord",
    ],
)

# Sleep, Timeout and Interval.
pollen_library(
    name = "time",
    srcs = [
        "interval.cc",
        "timeout.cc",
    ],
    hdrs = [
        "interval.h",
        "sleep.h",
        "timeout.h",
    ],
    deps = [
        ":instant",
        ":reactor",
        "//future",
        "//future:core",
        "//future:streams",
        "//future/internal:dangling",
        "//future/internal:fallible",
        "//future/internal:misuse",
        "//future/internal:owned",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/strings:cord",
        "@abseil-cpp//absl/time",
    ],
)

pollen_library(
    name = "wait_fd",
    srcs = ["wait_fd.cc"],
    hdrs = ["wait_fd.h"],
    deps = [
        ":descriptor",
        ":errno_status",
        ":reactor",
        ":time",
        "//future:core",
        "//future/internal:misuse",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/time",
    ],
)

# The driver that readiness APIs share.
pollen_library(
    name = "poller",
    srcs = ["poller.cc"],
    hdrs = ["poller.h"],
    deps = [
        ":kernel_source",
        ":reactor",
        "//future/internal:mutex",
        "@abseil-cpp//absl/base:core_headers",
        "@abseil-cpp//absl/time",
    ],
)

pollen_library(
    name = "epoll",
    srcs = ["epoll.cc"],
    hdrs = ["epoll.h"],
    target_compatible_with = ["@platforms//os:linux"],
    deps = [
        ":descriptor",
        ":errno_status",
        ":poller",
        ":reactor",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/time",
    ],
)

pollen_library(
    name = "io_uring",
    srcs = ["io_uring.cc"],
    hdrs = ["io_uring.h"],
    target_compatible_with = ["@platforms//os:linux"],
    deps = [
        ":descriptor",
        ":errno_status",
        ":reactor",
        "//future",
        "//reactors/uring",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
    ],
)

pollen_library(
    name = "kqueue",
    srcs = ["kqueue.cc"],
    hdrs = ["kqueue.h"],
    deps = [
        ":errno_status",
        ":poller",
        ":reactor",
        "//future",
        "//reactors/kqueue:event_queue",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/time",
    ],
)

pollen_library(
    name = "kernel_source",
    srcs = ["internal/kernel_source.cc"],
    hdrs = ["internal/kernel_source.h"],
    visibility = [":__subpackages__"],
    deps = [
        ":descriptor",
        ":reactor",
        ":socket_calls",
        "//future/internal:block_pool",
    ],
)

pollen_library(
    name = "socket_calls",
    srcs = ["internal/socket_calls.cc"],
    hdrs = ["internal/socket_calls.h"],
    visibility = ["//net:__pkg__"],
    deps = [
        ":bind_options",
        ":descriptor",
    ],
)

pollen_library(
    name = "timer_wheel",
    srcs = ["internal/timer_wheel.cc"],
    hdrs = ["internal/timer_wheel.h"],
    visibility = ["//visibility:private"],
    deps = [
        ":instant",
        "//future/internal:list",
    ],
)

pollen_test(
    name = "time_test",
    srcs = [
        "instant_test.cc",
        "internal/timer_wheel_test.cc",
    ],
    deps = [
        ":instant",
        ":timer_wheel",
        "@abseil-cpp//absl/time",
    ],
)

pollen_test(
    name = "kqueue_test",
    size = "medium",
    deps = ["//conformance"],
)
