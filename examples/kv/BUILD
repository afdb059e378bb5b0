load("//tools:defs.bzl", "pollen_binary", "pollen_library", "pollen_test")

exports_files(
    ["parser.cc"],
    visibility = ["//tools/fuzz:__pkg__"],
)

pollen_binary(
    name = "kv",
    srcs = ["main.cc"],
    visibility = ["//bench:__subpackages__"],
    deps = [
        ":server",
        "//examples/common:server_main",
    ],
)

pollen_library(
    name = "server",
    srcs = [
        "commands.cc",
        "pubsub.cc",
        "replies.cc",
        "server.cc",
        "store.cc",
    ],
    hdrs = [
        "commands.h",
        "pubsub.h",
        "replies.h",
        "server.h",
        "store.h",
    ],
    visibility = ["//:__subpackages__"],
    deps = [
        ":parser",
        "//:pollen",
        "//examples/common:drain",
        "@abseil-cpp//absl/container:flat_hash_map",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/time",
    ],
)

pollen_library(
    name = "parser",
    srcs = ["parser.cc"],
    hdrs = ["parser.h"],
    visibility = ["//tools/fuzz:__pkg__"],
    deps = ["@abseil-cpp//absl/strings"],
)

pollen_test(
    name = "kv_test",
    size = "medium",
    data = [":kv"],
    deps = [
        ":parser",
        "//bench:child_process",
        "//conformance:fixture",
        "//conformance:programs",
        "//conformance:support",
        "//examples/common:testing",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/time",
    ],
)
