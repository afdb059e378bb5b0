# A project that depends on Pollen. .ci/consumers copies it out of the checkout and builds it.
# Here its targets are manual, and serve only tools/lint.

load("@rules_cc//cc:cc_binary.bzl", "cc_binary")
load("@rules_cc//cc:cc_library.bzl", "cc_library")

cc_binary(
    name = "by_name",
    srcs = ["by_name.cc"],
    tags = ["manual"],
    deps = [
        ":round_trip",
        "@pollen",
    ],
)

cc_binary(
    name = "by_type",
    srcs = ["by_type.cc"],
    tags = ["manual"],
    deps = [
        ":round_trip",
        "@pollen//executors:single_thread",
        "@pollen//reactors:epoll",
        "@pollen//runtime",
    ],
)

cc_binary(
    name = "no_runtime",
    srcs = ["no_runtime.cc"],
    tags = ["manual"],
    deps = [
        "@pollen//future",
        "@pollen//future:core",
    ],
)

cc_library(
    name = "round_trip",
    srcs = ["round_trip.cc"],
    hdrs = ["round_trip.h"],
    tags = ["manual"],
    deps = [
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/time",
        "@pollen//executors:tasks",
        "@pollen//future",
        "@pollen//net:socket_address",
        "@pollen//net:tcp",
        "@pollen//reactors:time",
        "@pollen//runtime",
    ],
)
