"""Pollen's dependencies, for projects that use WORKSPACE. Bzlmod reads MODULE.bazel instead."""

load("@bazel_tools//tools/build_defs/repo:http.bzl", "http_archive")
load("@bazel_tools//tools/build_defs/repo:utils.bzl", "maybe")
load("//tools/model:relacy.bzl", "relacy_repository")

_REGISTRY = "https://raw.githubusercontent.com/bazelbuild/bazel-central-registry/51181a817c98350d5c94d35b4c874ebe8f5e9c6a/modules"

def _overlay(module, files):
    """The attributes that add the registry's `files`, a dict of hashes, to an archive."""
    return {
        "remote_file_integrity": files,
        "remote_file_urls": {
            file: ["{}/{}/overlay/{}".format(_REGISTRY, module, file)]
            for file in files
        },
    }

def pollen_deps():
    """Declares the repositories that the library needs, except those already declared.

    OpenSSL is not among them: to use //net/tls, set //net/tls:library to your own.
    """
    maybe(
        http_archive,
        name = "abseil-cpp",
        integrity = "sha256-QxTip8usicrCWi8jIocPND2BV5dWzv9/QxgDwskJAZU=",
        strip_prefix = "abseil-cpp-20260107.1",
        url = "https://github.com/abseil/abseil-cpp/releases/download/20260107.1/abseil-cpp-20260107.1.tar.gz",
    )

    # Abseil, c-ares and rules_cc load this.
    maybe(
        http_archive,
        name = "bazel_skylib",
        integrity = "sha256-UbUQWnYLNTdz+QTSu8XmZNCYf7ryImUWTeZdQ+kQ2Kw=",
        url = "https://github.com/bazelbuild/bazel-skylib/releases/download/1.8.1/bazel-skylib-1.8.1.tar.gz",
    )

    # c-ares and liburing have no BUILD files, so these take what Bzlmod users get.
    # The registry's c-ares 1.34.6 is built from this release.
    maybe(
        http_archive,
        name = "c-ares",
        integrity = "sha256-fZNXkOmvCBwlxJX9E8LPzaR5KYNBjpY1jvbnMg7gY0Y=",
        strip_prefix = "c-ares-1.34.5",
        url = "https://github.com/c-ares/c-ares/releases/download/v1.34.5/c-ares-1.34.5.tar.gz",
        **_overlay("c-ares/1.34.6", {
            "BUILD.bazel": "sha256-B3R0pKWqNuz3zDDKibS9wltmw+9I/OU9BPWIkzcXMWk=",
            "include/ares_build.h": "sha256-P4N/yKYYgfpqTsK+UPR1zYM/YPvSf1Joim9zNmnM2o4=",
            "include/config_darwin/ares_config.h": "sha256-9uKPfRa8jxEdbKMSm7ABJ9NXqPXIv8c9p0YlMoQVtcY=",
            "include/config_freebsd/ares_config.h": "sha256-8R8Z4GcRbjssa4BdutiaRcNZnxNYkB3uphxqRAXMjkY=",
            "include/config_linux/ares_config.h": "sha256-jTDrf69PC4GRU8R28BZppydUVI4SFlnHOSg3jRLTfqI=",
        })
    )
    maybe(
        http_archive,
        name = "liburing",
        integrity = "sha256-X4CWQQiYHGrZecc18LSHfV9JkUwqBi+OiCgvJr9h3gw=",
        strip_prefix = "liburing-liburing-2.14",
        url = "https://github.com/axboe/liburing/archive/refs/tags/liburing-2.14.tar.gz",
        **_overlay("liburing/2.14", {
            "BUILD.bazel": "sha256-kGSANWQ6XWFmBYDIe8xKPvnn4NplBczFVSDJDUgd/jM=",
        })
    )

    # Older than in MODULE.bazel: from 0.2.0, rules_cc needs further calls in
    # the user's WORKSPACE. Bazel itself declares @platforms.
    maybe(
        http_archive,
        name = "rules_cc",
        integrity = "sha256-uLkYqF+RRMAfbP4PReTyg4x0E5Yaj/I7wMbN+LsHo7Y=",
        strip_prefix = "rules_cc-0.1.5",
        url = "https://github.com/bazelbuild/rules_cc/releases/download/0.1.5/rules_cc-0.1.5.tar.gz",
    )

def pollen_dev_deps():
    """Declares what Pollen's tests, conformance suite and benchmarks need as well."""
    maybe(
        http_archive,
        name = "google_benchmark",
        integrity = "sha256-ljE0HIK6xKKIvvlR+LJrQfaQIXlBhOzpafhHOXfqo0A=",
        strip_prefix = "benchmark-1.9.5",
        url = "https://github.com/google/benchmark/archive/refs/tags/v1.9.5.tar.gz",
    )
    maybe(
        http_archive,
        name = "googletest",
        integrity = "sha256-Zfq3AdmCnTjLd8FKzcQx0hCL/b+JeeQOuK5Wft8Qsnw=",
        strip_prefix = "googletest-1.17.0",
        url = "https://github.com/google/googletest/releases/download/v1.17.0/googletest-1.17.0.tar.gz",
    )
    maybe(relacy_repository, name = "relacy")
