# Runs minitest's test files. Its own report names only the tests that fail.
require "minitest"

only, files = Immune.load_files { Minitest::Runnable.runnables }
# A suite's name and a title may each hold the sign that stands between them.
names = only&.map { |name| Regexp.escape(name).gsub("\\ >\\ ") { '(\ >\ |#(test_\d{4}_)?)' } }
ARGV.push("--name", "/\\A(#{names.join("|")})\\z/") if names

Minitest::CompositeReporter.prepend(Module.new do
  define_method(:record) do |result|
    outcome = if result.skipped? then "skipped" elsif result.passed? then "passed" else "failed" end
    error = result.failure.respond_to?(:error) ? result.failure.error : result.failure
    # A spec's tests are numbered in their order, which adding one would change.
    title = result.name.sub(/\Atest_\d{4}_/, "")
    Immune.record(files[result.klass] || result.source_location.first, [result.klass, title], outcome, error)
    super(result)
  end

  def report
    Immune.finish
    super
  end
end)
Minitest.autorun
