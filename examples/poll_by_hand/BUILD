load("//tools:defs.bzl", "pollen_binary", "pollen_test")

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

pollen_test(
    name = "poll_by_hand_test",
    data = [":poll_by_hand"],
    deps = ["//bench:child_process"],
)
