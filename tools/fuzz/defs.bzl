"""Declares a fuzzer that is also a test."""

load("@rules_cc//cc:cc_test.bzl", "cc_test")

def fuzz_test(name, subject, runs, deps):
    """A fuzzer built from `<name>.cc`, with the tokens in `<name>.dict`.

    Args:
      name: of the target.
      subject: the source file under test. It is compiled again here, to give
        coverage feedback, and the linker takes this copy over the library's.
      runs: how many inputs the test tries.
      deps: of both files.
    """
    cc_test(
        name = name,
        size = "small",
        srcs = [name + ".cc", subject],
        args = [
            "-seed=1",
            "-runs=%d" % runs,
            "-max_len=300",
            "-len_control=0",
            "-dict=$(rootpath %s.dict)" % name,
        ],
        copts = ["-fsanitize=fuzzer"],
        data = [name + ".dict"],
        linkopts = ["-fsanitize=fuzzer"],
        linkstatic = True,
        tags = ["notsan"],
        target_compatible_with = select({
            "//tools/fuzz:clang": [],
            "//conditions:default": ["@platforms//:incompatible"],
        }),
        deps = deps,
    )
