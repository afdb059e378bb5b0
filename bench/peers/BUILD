load("//tools:defs.bzl", "pollen_binary", "pollen_library")

package(default_visibility = ["//bench:__pkg__"])

pollen_library(
    name = "listener",
    srcs = ["listener.c"],
    hdrs = ["listener.h"],
    target_compatible_with = ["@platforms//os:linux"],
    visibility = ["//visibility:private"],
)

pollen_binary(
    name = "epoll_echo",
    srcs = ["epoll_echo.c"],
    local_defines = ["_GNU_SOURCE"],
    deps = [":listener"],
)

pollen_binary(
    name = "io_uring_echo",
    srcs = ["io_uring_echo.c"],
    local_defines = ["_GNU_SOURCE"],
    deps = [
        ":listener",
        "@liburing//:uring",
    ],
)

# Only sources: the script builds them when `--peers` asks for Tokio.
filegroup(
    name = "tokio",
    srcs = ["provision_tokio.sh"] + glob(["tokio/**"]),
)
