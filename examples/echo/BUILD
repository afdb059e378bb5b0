load("//tools:defs.bzl", "pollen_binary")

pollen_binary(
    name = "echo",
    srcs = ["echo.cc"],
    visibility = ["//bench:__pkg__"],
    deps = [
        "//:pollen",
        "//examples/common:server_main",
        "@abseil-cpp//absl/status",
    ],
)
