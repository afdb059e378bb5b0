load("//tools:defs.bzl", "pollen_binary", "pollen_library", "pollen_test")

pollen_library(
    name = "poll_reactor",
    srcs = ["poll_reactor.cc"],
    hdrs = ["poll_reactor.h"],
    deps = [
        "//reactors:descriptor",
        "//reactors:errno_status",
        "//reactors:poller",
        "//reactors:reactor",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/time",
    ],
)

pollen_binary(
    name = "custom_reactor",
    srcs = ["main.cc"],
    deps = [
        ":poll_reactor",
        "//:pollen",
        "//runtime:flags",
        "@abseil-cpp//absl/flags:parse",
        "@abseil-cpp//absl/status",
    ],
)

pollen_test(
    name = "poll_reactor_test",
    size = "medium",
    deps = [
        ":poll_reactor",
        "//conformance",
        "//runtime:by_name",
    ],
)
