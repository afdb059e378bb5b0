# shellcheck shell=bash
# Stand-ins for build rules and platforms. Sourced by standins.sh.
: "${out:?}"

# Bazel's own @bazel_tools asks for these, but a C++ build loads nothing from them.
for name in apple_support buildozer rules_license rules_proto rules_python zlib; do
  module "$name"
done

# Bazel registers Java toolchains in every build: through an extension with
# Bzlmod, and through the other files here with WORKSPACE.
module rules_java
package java
package toolchains
echo 'toolchains = module_extension(implementation = lambda ctx: None)' >java/extensions.bzl
printf 'def %s():\n    pass\n' rules_java_dependencies rules_java_toolchains >java/repositories.bzl
printf 'def local_java_repository(**kwargs):\n    pass\n' >toolchains/local_java_repository.bzl
echo 'JDK_BUILD_TEMPLATE = ""' >toolchains/jdk_build_file.bzl
echo "common --override_repository=rules_java_builtin=$out/rules_java" >>"$out/bazelrc"

# constraints SETTING VALUE...: writes the package of one constraint setting.
constraints() {
  local setting="$1" value
  package "$setting"
  echo "constraint_setting(name = \"$setting\")" >>"$setting/BUILD"
  for value in "${@:2}"; do
    echo "constraint_value(name = \"$value\", constraint_setting = \":$setting\")"
  done >>"$setting/BUILD"
}

module platforms
cat >>BUILD <<'END'
constraint_setting(name = "incompatible_setting")
constraint_value(name = "incompatible", constraint_setting = ":incompatible_setting")
END
constraints os linux osx freebsd openbsd netbsd windows android ios watchos tvos visionos
echo 'alias(name = "macos", actual = ":osx")' >>os/BUILD
constraints cpu x86_64 x86_32 aarch64 armv7 arm ppc s390x riscv64
echo 'alias(name = "arm64", actual = ":aarch64")' >>cpu/BUILD
package host
host='["@platforms//os:linux", "@platforms//cpu:x86_64"]'
echo "HOST_CONSTRAINTS = $host" >host/constraints.bzl
echo "platform(name = \"host\", constraint_values = $host)" >>host/BUILD

# Bazel 7 has the C++ rules built in, so rules_cc only forwards to them.
module rules_cc
package cc
for rule in cc_binary cc_library cc_test cc_toolchain cc_toolchain_suite; do
  printf 'def %s(**kwargs):\n    native.%s(**kwargs)\n' "$rule" "$rule" |
    tee "cc/$rule.bzl" >>cc/defs.bzl
done
cat >cc/action_names.bzl <<'END'
CPP_COMPILE_ACTION_NAME = "c++-compile"
END
cat >cc/find_cc_toolchain.bzl <<'END'
load("@bazel_tools//tools/cpp:toolchain_utils.bzl", "find_cpp_toolchain", "use_cpp_toolchain")
find_cc_toolchain = find_cpp_toolchain
use_cc_toolchain = use_cpp_toolchain
END
package cc/common
# A file cannot export a built-in under its own name without a second file.
printf '%s\n' 'common = cc_common' 'info = CcInfo' >cc/common/builtins.bzl
printf '%s\n' 'load(":builtins.bzl", "common")' 'cc_common = common' >cc/common/cc_common.bzl
printf '%s\n' 'load(":builtins.bzl", "info")' 'CcInfo = info' >cc/common/cc_info.bzl
package cc/compiler
for compiler in clang gcc; do
  cat >>cc/compiler/BUILD <<END
config_setting(
    name = "$compiler",
    flag_values = {"@bazel_tools//tools/cpp:compiler": "$compiler"},
)
END
done
