# Fuzzers on libFuzzer. As tests they make a short run from a fixed seed. To run
# one for ten minutes from a random seed, and keep what it learns:
#
#   mkdir -p /tmp/corpus
#   tools/bazel run --config=asan //tools/fuzz:kv_parser -- \
#     -seed=0 -runs=-1 -max_total_time=600 -artifact_prefix=/tmp/ /tmp/corpus
#
# To repeat a failure, pass the file that it wrote instead.

load(":defs.bzl", "fuzz_test")

config_setting(
    name = "clang",
    define_values = {"pollen_compiler": "clang"},
)

fuzz_test(
    name = "kv_parser",
    runs = 10000,
    subject = "//examples/kv:parser.cc",
    deps = [
        "//examples/kv:parser",
        "@abseil-cpp//absl/log:absl_check",
        "@abseil-cpp//absl/strings",
    ],
)

fuzz_test(
    name = "socket_address",
    runs = 30000,
    subject = "//net:socket_address.cc",
    deps = [
        "//net:socket_address",
        "//reactors:reactor",
        "@abseil-cpp//absl/log:absl_check",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
    ],
)
