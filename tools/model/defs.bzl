"""The rule for tests that run under the model checker."""

load("//tools:defs.bzl", "pollen_test")

def model_test(name, deps = [], **kwargs):
    """A pollen_test that uses //tools/model."""
    pollen_test(
        name = name,
        # Saves more time than it takes.
        copts = ["-O1"],
        # Relacy switches stacks and replaces operator new.
        tags = ["noasan", "notsan"],
        deps = deps + ["//tools/model"],
        **kwargs
    )
