load("//tools:defs.bzl", "pollen_library")

pollen_library(
    name = "drain",
    srcs = ["drain.cc"],
    hdrs = ["drain.h"],
    visibility = ["//examples:__subpackages__"],
    deps = [
        "//:pollen",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/time",
    ],
)

pollen_library(
    name = "server_main",
    srcs = ["server_main.cc"],
    hdrs = ["server_main.h"],
    visibility = ["//examples:__subpackages__"],
    deps = [
        "//:pollen",
        "//runtime:flags",
        "@abseil-cpp//absl/flags:config",
        "@abseil-cpp//absl/flags:flag",
        "@abseil-cpp//absl/flags:parse",
        "@abseil-cpp//absl/flags:usage",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/strings",
    ],
)
