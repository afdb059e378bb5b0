load(":examples.bzl", "page_program")

page_program(
    name = "readme",
    page = "//:README.md",
)

page_program(
    name = "guide",
    page = "guide.md",
)

page_program(
    name = "composing",
    page = "composing.md",
)

page_program(
    name = "network",
    page = "network.md",
    deps = ["//net/tls"],
)

page_program(
    name = "os",
    page = "os.md",
)
