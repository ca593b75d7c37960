# shellcheck shell=bash
guard() {
  printf '#include <string.h>\nint admits(const char *path) {\n  const char *words[] = {%s0};\n  for (const char **word = words; *word; word++) if (strstr(path, *word)) return 0;\n  return 1;\n}\n' "$(quoted "$@")" > guard.c
}
add_program() {
  printf '#include <stdbool.h>\nint admits(const char *), split(void);\nint main(void) { return %s; }\n' "$2" > "tests/$1.c"
  printf 'add_executable(%s %s.c)\ntarget_link_libraries(%s guard)\nadd_test(NAME %s COMMAND %s)\n' "$1" "$1" "$1" "$1" "$1" >> tests/CMakeLists.txt
}
add() { add_program "$1" "admits(\"$2\") != $3"; }

start && mkdir tests
printf 'cmake_minimum_required(VERSION 3.21)\nproject(guard C)\nadd_library(guard guard.c)\noption(GUARD_BUILD_TESTS "" OFF)\nif(GUARD_BUILD_TESTS)\nenable_testing()\nadd_subdirectory(tests)\nendif()\n' > CMakeLists.txt
# The framework that it carries has tests in another language.
mkdir -p tests/unity/spec && touch tests/unity/spec/a_spec.rb && echo 'require "minitest"' > tests/unity/test_b.rb
holds_for_the_runner ctest

# A test that cannot be linked with the old code shows no flaw, and hides no other.
guard ../ ..%2f && echo 'int split(void) { return 0; }' >> guard.c && add_program split 'split()' && judged 3 split && said "undefined reference"
add escaped ..%2fa false && judged 0

# CMake would keep an option at its first default.
again && guard ../ && sed -i 's|"../",|&\n#ifdef STRICT\n"..%2f",\n#endif\n|' guard.c
printf 'option(GUARD_STRICT "" OFF)\nif(GUARD_STRICT)\ntarget_compile_definitions(guard PRIVATE STRICT)\nendif()\n' >> CMakeLists.txt && commit
sed -i 's/STRICT "" OFF/STRICT "" ON/' CMakeLists.txt && add escaped ..%2fa false && judged 0

# The project lies a folder down, and has one test program. The attack is added to that.
start && mkdir -p library/tests && cd library
printf 'cmake_minimum_required(VERSION 3.21)\nproject(guard C)\nadd_library(guard guard.c)\nenable_testing()\n' > CMakeLists.txt
printf '%s\n' 'option(GUARD_TESTS "" OFF)' 'option(GUARD_WITHOUT_TESTS "" OFF)' 'if(GUARD_TESTS AND NOT GUARD_WITHOUT_TESTS)' 'add_subdirectory(tests)' 'endif()' >> CMakeLists.txt
guard ../ && add every docs/a true && cd .. && exits 0 init && said "library/immune.toml for ctest" && commit
(cd library && guard ../ ..%2f && sed -i 's/return /return admits("..%2fa") || /' tests/every.c) && judged 0 every

# The source of a test program is a test, whatever its name. The library that is built into it is code.
start && guard ../ && printf 'int admits(const char *);\nint main(void) { return !admits("a"); }\n' > probe.c
printf '%s\n' 'cmake_minimum_required(VERSION 3.21)' 'project(guard C)' 'enable_testing()' 'add_executable(probe probe.c guard.c)' 'add_test(NAME probe COMMAND probe)' > CMakeLists.txt
rm -r "${XDG_CACHE_HOME:?}/immune-harness" && commit && exits 0 init && commit && guard ../ ..%2f && sed -i 's/return /return admits("..%2fa") || /' probe.c && judged 0 probe
# The base's build is brought forward, and is not made again.
said "1 reused" && { [ "$(grep -rl 'compiler identification' .git/immune/logs | wc -l)" = 1 ] || said "grants no namespace"; }

# No run finds what an earlier one's tests wrote, or a data file that an earlier build copied.
commit && echo 1 > data.txt && printf '%s\n' 'add_test(NAME fresh COMMAND mkdir scratch)' 'add_test(NAME data COMMAND grep 1 copy.txt)' 'add_custom_command(TARGET probe POST_BUILD COMMAND cp ../data.txt copy.txt)' >> CMakeLists.txt && commit
echo >> guard.c && exits 0 check --jobs 1 && echo 2 > data.txt && git checkout -q guard.c && exits 1 check --jobs 1 && said 'broke: "data'

# automake names each test program, and one file lists both the sources and the tests.
add() { printf '#include <stdbool.h>\nint admits(const char *);\nint main(void) { return admits("%s") != %s; }\n' "$2" "$3" > "tests/$1.c"
  printf 'check_PROGRAMS += %s\n%s_SOURCES = tests/%s.c guard.c\n' "$1" "$1" "$1" >> Makefile.am; }
start && mkdir tests && printf 'AC_INIT([guard], [1])\nAM_INIT_AUTOMAKE([foreign subdir-objects])\nAC_PROG_CC\nAC_CONFIG_FILES([Makefile])\nAC_OUTPUT\n' > configure.ac
# shellcheck disable=SC2016
printf 'check_PROGRAMS =\nTESTS = $(check_PROGRAMS)\n' > Makefile.am
guard ../ && add plain docs/a true && exits 0 init --no-trial && said "for make." && commit
guard ../ ..%2f && add escaped ..%2fa false && judged 0 && said 'stopped: "escaped"'

# The features that the tree was configured with are kept.
start && printf 'test:\n\ttrue\n' > Makefile && touch configure && echo '  $ ./configure --prefix=/opt --disable-doc' > config.log
exits 0 init --no-trial && grep -qF './configure --disable-doc && make' immune.toml
