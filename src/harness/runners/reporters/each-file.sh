# shellcheck shell=sh
# Runs a command on each test file in turn, and reports what it prints, as each_file.rs reads it.
command=$1
shift
exec > "$IMMUNE_REPORT" 2>&1
for file; do
  printf '\nimmune-harness: file %s\n' "$file"
  sh -c "$command \"\$0\"" "./$file"
  printf '\nimmune-harness: exit %s\n' $?
  # ava reports an expected failure as a pass, so only the source shows which tests are such.
  grep -A1 '\.failing[.(]' "./$file"
done
printf '\nimmune-harness: end\n'
