load("//tools:defs.bzl", "pollen_library")

pollen_library(
    name = "pollen",
    hdrs = ["pollen.h"],
    visibility = ["//visibility:public"],
    deps = [
        "//executors:single_thread",
        "//executors:tasks",
        "//executors:thread_pool",
        "//executors:work_stealing",
        "//future",
        "//future:blocking_wait",
        "//future:combinators",
        "//future:core",
        "//future:from_callback",
        "//future:streams",
        "//future/sync:cancellation_token",
        "//future/sync:channels",
        "//future/sync:locks",
        "//net:byte_stream",
        "//net:socket_address",
        "//net:stream_socket",
        "//net:tcp",
        "//net:udp",
        "//net:unix",
        "//net/dns",
        "//os:pipe",
        "//os:process",
        "//os:signals",
        "//os:standard_streams",
        "//os/fs",
        "//reactors:errno_status",
        "//reactors:kqueue",
        "//reactors:time",
        "//reactors:wait_fd",
        "//runtime",
        "//runtime:auto_reactor",
        "//runtime:by_name",
    ] + select({
        "@platforms//os:linux": [
            "//reactors:epoll",
            "//reactors:io_uring",
        ],
        "//conditions:default": [],
    }),
)

exports_files(
    ["README.md"],
    visibility = ["//docs:__pkg__"],
)
