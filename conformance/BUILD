load("//tools:defs.bzl", "pollen_library", "pollen_test")

# The tests that every pairing must pass. Link it with a main and one use of
# POLLEN_CONFORMANCE_SUITE.
pollen_library(
    name = "conformance",
    testonly = True,
    srcs = [
        "blocking_jobs.cc",
        "byte_streams.cc",
        "cancellation.cc",
        "composition.cc",
        "misuse.cc",
        "scheduling.cc",
        "task_tools.cc",
        "tasks.cc",
        "tcp.cc",
        "tcp_hazards.cc",
        "timers.cc",
        "udp_and_unix.cc",
        "wait_fd.cc",
    ],
    hdrs = ["conformance.h"],
    visibility = ["//visibility:public"],
    deps = [
        ":fixture",
        ":support",
        "//:pollen",
        "//reactors:descriptor",
        "@abseil-cpp//absl/cleanup",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/time",
        "@googletest//:gtest",
    ],
    alwayslink = True,
)

# The fixture without the tests.
pollen_library(
    name = "fixture",
    testonly = True,
    srcs = ["fixture.cc"],
    hdrs = ["fixture.h"],
    visibility = ["//:__subpackages__"],
    deps = [
        "//runtime",
        "//runtime:by_name",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/time",
        "@googletest//:gtest",
    ],
)

# For tests that start other programs.
pollen_library(
    name = "programs",
    testonly = True,
    srcs = ["programs.cc"],
    hdrs = ["programs.h"],
    visibility = ["//:__subpackages__"],
    deps = [
        "@abseil-cpp//absl/strings",
        "@googletest//:gtest",
    ],
)

pollen_library(
    name = "support",
    testonly = True,
    srcs = ["support.cc"],
    hdrs = ["support.h"],
    visibility = ["//:__subpackages__"],
    deps = [
        "//:pollen",
        "//reactors:descriptor",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/time",
        "@googletest//:gtest",
    ],
)

pollen_test(
    name = "custom_executor_test",
    size = "medium",
    deps = [
        ":conformance",
        "//executors:executor",
        "//future",
        "//reactors:reactor",
        "//runtime:by_name",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/time",
    ],
)

pollen_test(
    name = "epoll_test",
    size = "medium",
    target_compatible_with = ["@platforms//os:linux"],
    deps = [":conformance"],
)

pollen_test(
    name = "io_uring_test",
    size = "medium",
    target_compatible_with = ["@platforms//os:linux"],
    deps = [
        ":conformance",
        "//:pollen",
    ],
)
