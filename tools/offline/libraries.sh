# shellcheck shell=bash
# Stand-ins for C and C++ libraries. Sourced by standins.sh.
: "${env:?}" "${offline:?}" "${out:?}"

# headers NAME...: links these entries of the environment's include directory
# into the module. They are found through -isystem, so they raise no warnings.
headers() {
  mkdir include
  ln -s "${@/#/$env/include/}" include
}

# linkopts NAME...: prints a list that links those of the libraries that are used.
linkopts() {
  printf '["-Wl,--push-state,--as-needed'
  printf ',-l%s' "$@"
  printf ',--pop-state"]'
}

module abseil-cpp
headers absl
cp "$offline/abseil_shim.cc" shim.cc
mapfile -t abseil_libraries < <(basename -s .so "$env"/lib/libabsl_*.so)
cat >>BUILD <<END
exports_files(glob(["include/**"]))
cc_library(
    name = "_all",
    srcs = ["shim.cc"],
    hdrs = glob(["include/**/*.h"]),
    # Under ASan, keeps the layout of hash tables that of the prebuilt library.
    defines = ["NDEBUG_SANITIZER"],
    includes = ["include"],
    linkopts = $(linkopts "${abseil_libraries[@]#lib}"),
    textual_hdrs = glob(["include/**/*.inc"]),
    alwayslink = True,
)
END
grep '^[a-z]' "$offline/abseil_labels.txt" | while read -ra row; do
  directory="absl/${row[0]%:*}"
  target="${row[0]#*:}"
  stems=("${row[@]:1}")
  [[ -d "$directory" ]] || package "$directory"
  cat >>"$directory/BUILD" <<END
cc_library(
    name = "$target",
    hdrs = [$(printf "'//:include/$directory/%s.h', " "${stems[@]:-$target}")],
    deps = ["//:_all"],
)
END
done

module googletest
headers gmock gtest
cat >>BUILD <<END
cc_library(
    name = "gtest",
    hdrs = glob(["include/**"]),
    includes = ["include"],
    linkopts = $(linkopts gmock gtest),
)
cc_library(
    name = "gtest_main",
    linkopts = ["-lgmock_main"],
    deps = [":gtest"],
)
END

module google_benchmark
headers benchmark
cat >>BUILD <<END
cc_library(
    name = "benchmark",
    hdrs = glob(["include/**"]),
    includes = ["include"],
    linkopts = $(linkopts benchmark),
)
cc_library(
    name = "benchmark_main",
    hdrs = glob(["include/**"]),
    linkopts = ["-lbenchmark_main"],
    deps = [":benchmark"],
)
END

module liburing
headers liburing liburing.h
cat >>BUILD <<END
cc_library(
    name = "uring",
    hdrs = glob(["include/**"]),
    includes = ["include"],
    linkopts = $(linkopts uring),
)
alias(name = "liburing", actual = ":uring")
END

module c-ares
headers ares.h ares_build.h ares_dns.h ares_dns_record.h ares_nameser.h ares_version.h
cat >>BUILD <<END
cc_library(
    name = "ares",
    hdrs = glob(["include/**"]),
    includes = ["include"],
    linkopts = $(linkopts cares),
)
END

module openssl
headers openssl
cat >>BUILD <<END
cc_library(
    name = "ssl",
    hdrs = glob(["include/**"]),
    includes = ["include"],
    linkopts = $(linkopts ssl crypto),
)
END

module protobuf abseil-cpp
headers google utf8_range.h utf8_validity.h
ln -s "$env/bin/protoc" .
cat >>BUILD <<END
exports_files(["protoc"])
cc_library(
    name = "protobuf",
    hdrs = glob(["include/**/*.h"]),
    defines = ["PROTOBUF_USE_DLLS"],
    includes = ["include"],
    linkopts = $(linkopts protobuf utf8_validity),
    textual_hdrs = glob(["include/**/*.inc"]),
    deps = ["@abseil-cpp//:_all"],
)
END

module grpc protobuf
headers grpc grpcpp
package src/compiler
ln -s "$env/bin/grpc_cpp_plugin" src/compiler
echo 'exports_files(["grpc_cpp_plugin"])' >>src/compiler/BUILD
cat >>BUILD <<END
cc_library(
    name = "grpc++",
    hdrs = glob(["include/**"]),
    includes = ["include"],
    linkopts = $(linkopts grpc++ grpc gpr),
    deps = ["@protobuf"],
)
END

# Bazel rejects the override of a module that is outside the graph, so one that
# is in every graph depends on the optional ones.
printf 'bazel_dep(name = "%s")\n' c-ares google_benchmark googletest grpc liburing openssl \
  >>"$out/rules_license/MODULE.bazel"
