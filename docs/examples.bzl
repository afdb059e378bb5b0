"""Compiles the C++ in a Markdown page."""

load("//tools:defs.bzl", "pollen_binary")

def page_program(name, page, deps = []):
    """Joins the page's `cpp` blocks, in order, into one program."""
    native.genrule(
        name = name + "_source",
        srcs = [page],
        outs = [name + ".cc"],
        cmd = "sed -n '/^```cpp$$/,/^```$$/{/^```/!p;}' $< >$@",
    )
    pollen_binary(
        name = name,
        srcs = [name + ".cc"],
        deps = deps + [
            "//:pollen",
            "@abseil-cpp//absl/status",
            "@abseil-cpp//absl/status:statusor",
            "@abseil-cpp//absl/time",
        ],
    )
