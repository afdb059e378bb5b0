load("//tools:defs.bzl", "pollen_library", "pollen_test")

# For BoringSSL: --@pollen//net/tls:library=@boringssl//:ssl
label_flag(
    name = "library",
    build_setting_default = "@openssl//:ssl",
    visibility = ["//visibility:public"],
)

pollen_library(
    name = "tls",
    srcs = [
        "internal/connection.cc",
        "internal/engine.cc",
        "internal/names.cc",
        "internal/shared_job.cc",
        "tls.cc",
    ],
    hdrs = [
        "identity.h",
        "internal/buffers.h",
        "internal/connection.h",
        "internal/context.h",
        "internal/engine.h",
        "internal/names.h",
        "internal/shared_job.h",
        "options.h",
        "tls.h",
        "tls_stream.h",
    ],
    visibility = ["//visibility:public"],
    deps = [
        ":library",
        ":openssl",
        "//future",
        "//future:combinators",
        "//future:core",
        "//future/internal:block_pool",
        "//future/internal:misuse",
        "//future/internal:mutex",
        "//net:byte_stream",
        "//net:socket",
        "//net:stream_socket",
        "//reactors:descriptor",
        "//reactors:errno_status",
        "//reactors:reactor",
        "//reactors:time",
        "@abseil-cpp//absl/functional:function_ref",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/time",
    ],
)

pollen_library(
    name = "openssl",
    hdrs = ["internal/openssl.h"],
    deps = [":library"],
)

pollen_library(
    name = "test_certificates",
    srcs = ["test_certificates.cc"],
    hdrs = ["test_certificates.h"],
    visibility = ["//:__subpackages__"],
    deps = [
        ":library",
        ":openssl",
        ":tls",
        "//future",
        "//reactors:descriptor",
        "//reactors:errno_status",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/strings",
    ],
)

pollen_library(
    name = "test_support",
    testonly = True,
    hdrs = ["internal/test_support.h"],
    deps = [
        ":test_certificates",
        ":tls",
        "//:pollen",
        "//conformance:fixture",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@googletest//:gtest",
    ],
)

pollen_test(
    name = "tls_test",
    srcs = [
        "tls_stream_test.cc",
        "tls_test.cc",
    ],
    deps = [
        ":library",
        ":openssl",
        ":test_certificates",
        ":test_support",
        ":tls",
        "//:pollen",
        "//bench:child_process",
        "//conformance:fixture",
        "//conformance:programs",
        "//conformance:support",
        "//net:byte_stream",
        "//reactors:descriptor",
        "//reactors:errno_status",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
    ],
)
