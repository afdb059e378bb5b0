load("//tools:defs.bzl", "pollen_binary", "pollen_library", "pollen_test")

pollen_library(
    name = "count_tree",
    srcs = ["pipeline.cc"],
    hdrs = ["pipeline.h"],
    deps = [
        "//:pollen",
        "//future",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
    ],
)

pollen_binary(
    name = "pipeline",
    srcs = ["main.cc"],
    deps = [
        ":count_tree",
        "//runtime:flags",
        "@abseil-cpp//absl/flags:flag",
        "@abseil-cpp//absl/flags:parse",
        "@abseil-cpp//absl/flags:usage",
        "@abseil-cpp//absl/status",
    ],
)

pollen_test(
    name = "pipeline_test",
    data = [":pipeline"],
    deps = [
        ":count_tree",
        "//:pollen",
        "//bench:child_process",
        "//conformance:support",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/time",
    ],
)
