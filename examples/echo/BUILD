load("//tools:defs.bzl", "pollen_binary", "pollen_test")

pollen_binary(
    name = "echo",
    srcs = ["echo.cc"],
    visibility = ["//bench:__pkg__"],
    deps = [
        "//:pollen",
        "//examples/common:drain",
        "//examples/common:server_main",
        "@abseil-cpp//absl/status",
    ],
)

pollen_test(
    name = "echo_test",
    size = "medium",
    data = [":echo"],
    target_compatible_with = ["@platforms//os:linux"],
    deps = [
        "//:pollen",
        "//bench:child_process",
        "//bench:echo_server",
        "//bench:resources",
        "//conformance:fixture",
        "//conformance:support",
        "//examples/common:testing",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/time",
    ],
)
