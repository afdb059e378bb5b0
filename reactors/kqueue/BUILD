load("//tools:defs.bzl", "pollen_library")

# The system's side of //reactors:kqueue.
pollen_library(
    name = "event_queue",
    srcs = ["native_queue.cc"] + select({
        "@platforms//os:linux": ["libkqueue.cc"],
        "//conditions:default": [],
    }),
    hdrs = [
        "event_queue.h",
        "libkqueue_abi.h",
    ],
    target_compatible_with = select({
        "@platforms//os:freebsd": [],
        "@platforms//os:linux": [],
        "@platforms//os:macos": [],
        "//conditions:default": ["@platforms//:incompatible"],
    }),
    visibility = ["//reactors:__pkg__"],
    deps = [
        "//future",
        "//reactors:descriptor",
        "//reactors:errno_status",
        "@abseil-cpp//absl/base:config",
        "@abseil-cpp//absl/base:no_destructor",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
    ],
)
