# Runs test-unit's test files. Its own report names no file.
require "test/unit"

only, files = Immune.load_files { Test::Unit::TestCase::DESCENDANTS }
first_of = ->(faults, *kinds) { faults.find { |fault| kinds.any? { |kind| fault.is_a?(kind) } } }
error_in = lambda do |faults|
  fault = first_of.call(faults, Test::Unit::Failure, Test::Unit::Error)
  fault.respond_to?(:exception) ? fault.exception : fault && Test::Unit::AssertionFailedError.new(fault.message)
end
recorded = []

Test::Unit::TestCase.prepend(Module.new do
  define_method(:run) do |result, *rest, **options, &block|
    titles = [self.class.name, local_name]
    next if only && !only.include?(titles.join(" > "))

    before = result.faults.size
    super(result, *rest, **options, &block)
    recorded.concat(faults = result.faults.drop(before))
    error = error_in.call(faults)
    is_skipped = first_of.call(faults, Test::Unit::Omission, Test::Unit::Pending)
    outcome = if error then "failed" elsif is_skipped then "skipped" else "passed" end
    Immune.record(files[self.class.name] || "unknown file", titles, outcome, error)
  end
end)

Test::Unit::TestSuite.prepend(Module.new do
  # A fault that is no test's is one of a class's startup or shutdown.
  define_method(:run) do |result, *rest, **options, &block|
    super(result, *rest, **options, &block)
    recorded.concat(faults = result.faults - recorded)
    error = error_in.call(faults)
    Immune.record(files[name] || "unknown file", [name], "erred", error) if error
  end
end)

has_passed = Test::Unit::AutoRunner.run(false, nil, [])
Immune.finish
exit has_passed
