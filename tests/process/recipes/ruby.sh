# shellcheck shell=bash
guard() { echo "def admits?(path); [$(quoted "$@")].none? { |word| path.include?(word) }; end" > lib/guard.rb; }
add_case() { sed -i "\$i ${form//TITLE/$1}" "$file" && sed -i "s|CONDITION|$2|" "$file"; }
add() { add_case "$1" "admits?(\"$2\") == $3"; }

# Takes the runner's name, its test file, what that starts with, and the form of one test.
ruby_project() {
  start && file=$2 form=$4 && mkdir lib "${file%/*}" && printf 'require "guard"\n%s\nend\n' "$3" > "$file"
  holds_for_the_runner "$1"
  echo 'def safe?; true; end' >> lib/guard.rb && add_case new 'safe?' && judged 3 new && again
  echo 'def parse; Process.kill(:KILL, $$); end' >> lib/guard.rb && commit && sed -i 's/Process.kill.*;/true;/' lib/guard.rb
  add_case crash parse && judged 0 crash
}
ruby_project rspec spec/guard_spec.rb 'describe "guard" do' 'it("TITLE") { expect(CONDITION).to be true }'
# An example with no description keeps its name where the code raises.
again && echo 'def size; raise "no"; end' >> lib/guard.rb && commit && sed -i 's/raise "no"/1/' lib/guard.rb
sed -i '$i it { expect(size).to be 1 }' "$file" && judged 0 size
# It is lost if another example takes the focus.
sed -i '$i it { expect(1).to be 1 }' "$file" && commit && sed -i 's/^it("plain/f&/; 1a RSpec.configure { |own| own.filter_run_when_matching :focus }' "$file" && exits 1 check && said 'not remove it: "spec/guard_spec.rb::guard > it {'
# The default task is the project's own command, with all that it depends on.
again && printf '%s\n' 'task(:lint) { abort "untidy" if File.read("lib/guard.rb").include?("TODO") }' 'require "rspec/core/rake_task"; RSpec::Core::RakeTask.new(:spec)' 'task default: :spec' > Rakefile
exits 0 check && said "own command" && commit && echo '# TODO' >> lib/guard.rb && exits 0 check && ! grep -q "own command" "$top/printed"
git checkout -q . && echo 'task spec: :lint' >> Rakefile && commit && echo '# TODO' >> lib/guard.rb && exits 1 check && said untidy
# The stock helper speaks of minitest, and the usual formatter loads StringIO.
start && touch a.rb && rspec --init > /dev/null && echo 'RSpec.describe(1) { it("is") { StringIO.new } }' > spec/a_spec.rb
exits 0 init && said 'for rspec' && said '1 passed, 0 failed'
ruby_project minitest test/guard_test.rb 'require "minitest/autorun"; class GuardTest < Minitest::Test' 'def test_TITLE; assert(CONDITION); end'
# A file that loads only beside the others shows its flaw, and stays guarded.
again && guard ../ ..%2f && echo 'class Late < GuardTest; def test_escaped; refute admits?("..%2fa"); end; end' > test/late_test.rb
judged 0 && commit && echo >> lib/guard.rb && exits 0 check && guard ../ && exits 1 check && said reopened
ruby_project test-unit test/test_guard.rb 'require "test/unit"; class GuardTest < Test::Unit::TestCase' 'def test_TITLE; assert(CONDITION); end'
commit && sed -i '$i def self.shutdown; raise "late"; end' "$file" && exits 1 check && said late

# Each version's extension is compiled.
start && mkdir -p ext/guard lib test && echo 'require "mkmf"; create_makefile("guard")' > ext/guard/extconf.rb
extension() { printf '#include <ruby.h>\nvoid Init_guard(void) { rb_define_global_const("LIMIT", INT2FIX(%s)); }\n' "$1" > ext/guard/guard.c; }
extension 9 && printf 'require "guard"; require "minitest/autorun"\ndescribe("guard") { it("plain") { assert LIMIT > 1 } }\n' > test/guard_test.rb
exits 0 init && commit && extension 2 && echo 'describe("guard") { it("escaped") { assert LIMIT < 3 } }' >> test/guard_test.rb && judged 0
