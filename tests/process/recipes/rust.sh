# shellcheck shell=bash
guard() { sed -i "1c pub fn admits(path: \&str) -> bool { ![$(quoted "$@")].iter().any(|word| path.contains(word)) }" src/lib.rs; }
add_item() { sed -i "\$i\\    $1" src/lib.rs; }
add() { add_item "#[test] fn $1() { assert_eq!(super::admits(\"$2\"), $3); }"; }

start && mkdir src && printf 'target\nCargo.lock\n' > .gitignore && printf '[package]\nname = "guard"\nedition = "2021"\n[workspace]\n' > Cargo.toml
printf '//\n#[cfg(test)]\nmod tests {\n}\n' > src/lib.rs
export CARGO_TARGET_DIR=$top/own-build
holds_for_the_runner cargo
[ ! -e "$CARGO_TARGET_DIR" ]

# A test of a new helper hides no attack, even in its own module.
guard ../ ..%2f && sed -i '1a pub fn split() {}' src/lib.rs && add_item '#[test] fn split() { super::split() }' && judged 3 split && said "cannot find function"
add escaped ..%2fa false && judged 0 && again

# A module for tests only may be new, and lie in a file of its own.
guard ../ ..%2f && printf '#[cfg(test)]\nmod attacks;\n' >> src/lib.rs
printf 'use crate::admits;\nfn is_refused(path: &str) -> bool { !admits(path) }\n#[test]\nfn escaped() { assert!(is_refused("..%%2fa")) }\n' > src/attacks.rs
judged 0 && commit && sed -i 's/!admits(path)/admits("a") || path.is_empty()/' src/attacks.rs && exits 0 check && commit
guard ../ && exits 1 check && said reopened && again

# An attack may crash the old code.
sed -i '1a pub fn parse() { std::process::abort() }' src/lib.rs && commit && sed -i 's/std::process::abort()//' src/lib.rs
mkdir tests && echo '#[test] fn crash() { guard::parse() }' > tests/deep.rs && judged 0 crash

# A target's tests may lie in a module of any name.
again && mkdir -p tests/more && echo 'mod more;' > tests/all.rs && echo '#[test] fn deep() {}' > tests/more/mod.rs && exits 0 check

# A build script is run again for a file that it reads and does not declare.
again && echo 'fn main() { println!("cargo:rerun-if-changed=build.rs"); assert!(std::fs::read("limit").unwrap().len() < 3); }' > build.rs
echo 1 > limit && commit && echo >> src/lib.rs && exits 0 check && echo 1000 > limit && exits 1 check --jobs 1
