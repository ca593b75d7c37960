# Runs minitest's test files. Its own report names only the tests that fail.
require "minitest"

only = ARGV.first&.start_with?("--only=") ? ARGV.shift.delete_prefix("--only=") : nil
Immune::REPORT.puts '{"start":{}}'
files = {}
ARGV.shift(ARGV.size).each do |file|
  require File.expand_path(file)
rescue ScriptError, StandardError => e
  Immune.record(file, [], "erred", e)
ensure
  # A test that a module or a macro defines belongs to the file that its class is first seen in.
  Minitest::Runnable.runnables.each { |own| files[own.name] ||= file }
end
# With no name, the files are only loaded.
(Immune.finish; exit!(0)) if only == ""
suite, _, title = only&.rpartition(" > ")
ARGV.push("--name", "/\\A#{Regexp.escape(suite)}#(test_\\d{4}_)?#{Regexp.escape(title)}\\z/") if only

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
