"""The C++ rules as every package of Pollen uses them."""

load("@rules_cc//cc:cc_binary.bzl", "cc_binary")
load("@rules_cc//cc:cc_library.bzl", "cc_library")
load("@rules_cc//cc:cc_test.bzl", "cc_test")

def _include(label):
    return ["-include", "$(execpath {})".format(label)]

def _with_prelude(rule, srcs = [], deps = [], copts = [], **kwargs):
    """Declares a target that uses a precompiled header, if that is enabled."""
    if type(srcs) != "list" or not any([src.endswith(".c") for src in srcs]):
        is_test = rule == cc_test or kwargs.get("testonly")
        gcc = "//tools/prelude:test" if is_test else "//tools/prelude:library"
        clang = "//tools/prelude:umbrella" if type(deps) == "list" and "//:pollen" in deps else gcc
        deps = deps + select({
            "//tools/prelude:clang": [clang],
            "//tools/prelude:gcc": [gcc],
            "//conditions:default": [],
        })
        copts = copts + select({
            # Clang would refuse it for a target with its own module map or -O.
            "//tools/prelude:clang": _include(clang) + ["-Xclang", "-fno-validate-pch"],
            "//tools/prelude:gcc": _include(gcc),
            "//conditions:default": [],
        })
    rule(srcs = srcs, deps = deps, copts = copts, **kwargs)

def pollen_library(name, deps = [], **kwargs):
    """A library whose headers are included as "pollen/<package>/<file>.h"."""
    _with_prelude(
        cc_library,
        name = name,
        include_prefix = "pollen",
        strip_include_prefix = "/",
        deps = deps + ["//tools:require_cxx20"],
        **kwargs
    )

def pollen_binary(name, **kwargs):
    """A program."""
    _with_prelude(cc_binary, name = name, **kwargs)

def pollen_test(name, deps = [], size = "small", **kwargs):
    """A GoogleTest program, built from `<name>.cc` unless `srcs` is given."""
    _with_prelude(
        cc_test,
        name = name,
        size = size,
        srcs = kwargs.pop("srcs", [name + ".cc"]),
        deps = deps + [
            "@googletest//:gtest",
            "@googletest//:gtest_main",
        ],
        **kwargs
    )
