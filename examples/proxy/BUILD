load("//tools:defs.bzl", "pollen_binary", "pollen_test")

pollen_binary(
    name = "proxy",
    srcs = ["proxy.cc"],
    deps = [
        "//:pollen",
        "//examples/common:drain",
        "//examples/common:server_main",
        "//net/tls",
        "@abseil-cpp//absl/cleanup",
        "@abseil-cpp//absl/flags:flag",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/time",
    ],
)

pollen_test(
    name = "proxy_test",
    size = "medium",
    data = [":proxy"],
    deps = [
        "//bench:child_process",
        "//conformance:fixture",
        "//conformance:programs",
        "//conformance:support",
        "//examples/common:testing",
        "//net/tls:test_certificates",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/time",
    ],
)
