load("//tools:defs.bzl", "pollen_binary")

pollen_binary(
    name = "poll_by_hand",
    srcs = ["poll_by_hand.cc"],
    deps = [
        "//executors:single_thread",
        "//future",
        "//future:core",
        "//reactors:epoll",
        "//runtime",
        "@abseil-cpp//absl/status:statusor",
    ],
)
