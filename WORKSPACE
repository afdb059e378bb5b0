workspace(name = "pollen")

load("//:deps.bzl", "pollen_deps", "pollen_dev_deps")

pollen_deps()

pollen_dev_deps()
