# shellcheck shell=bash
export PATH=$tools/go/bin:$PATH GOCACHE=$tools/go-build GOFLAGS='' GOTOOLCHAIN=local CGO_ENABLED=0
guard() {
  printf 'package guard\n\nimport "strings"\n\nfunc Admits(path string) bool {\n\tfor _, word := range []string{%s} {\n\t\tif strings.Contains(path, word) {\n\t\t\treturn false\n\t\t}\n\t}\n\treturn true\n}\n' "$(quoted "$@")" > guard.go
}
add_body() { printf '\nfunc Test_%s(t *testing.T) {\n\t%s\n}\n' "$1" "$2" >> guard_test.go; }
add() { add_body "$1" "if Admits(\"$2\") != $3 { t.Fatal(\"wrong\") }"; }

start && printf 'module example.invalid/guard\n\ngo 1.22\n' > go.mod && printf 'package guard\n\nimport (\n\t"testing"\n)\n' > guard_test.go
holds_for_the_runner go

# A test of a new helper hides no attack, even in its own file.
guard ../ ..%2f && echo 'func split() int { return 1 }' >> guard.go && sed -i 's/^\t"testing"/\t"fmt"\n&/' guard_test.go
add_body split 'fmt.Println(split())' && judged 3 split && said "undefined: split"
add escaped ..%2fa false && judged 0 && again

# An attack may overflow the old code's stack.
echo 'func depth(n int) int { return depth(n+1) + 1 }' >> guard.go && commit
sed -i 's/depth(n+1) + 1/n/' guard.go && add_body deep 't.Run("a b", func(*testing.T) { depth(0) })' && judged 0 deep/a_b

# It is found among many new tests that it keeps from running.
for number in $(seq 40); do add_body "later$number" ''; done && exits 0 judge -m holds

# An old test of a helper that the fix changes needs a waiver, and the others of its package do not.
again && echo 'func size() int { return 1 }' >> guard.go && add_body size 'size()' && commit
guard ../ ..%2f && echo 'func size(int) int { return 1 }' >> guard.go && sed -i 's/\tsize()/\tsize(1)/' guard_test.go
add escaped ..%2fa false && judged 1 && said "not enough arguments" && [ "$(grep -c -- --waive "$top/printed")" = 1 ]

# Of a package, only the attack's file runs again.
again && printf 'package guard\n\nimport "testing"\n\nfunc TestOther(t *testing.T) {}\n' > other_test.go && commit
guard ../ ..%2f && add escaped ..%2fa false && judged 0 && said "only guard_test.go, again: 3 passed"
