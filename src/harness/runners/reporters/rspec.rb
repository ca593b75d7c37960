# A formatter for RSpec.
class ImmuneFormatter
  RSpec::Core::Formatters.register self, :example_passed, :example_failed, :example_pending, :message, :close

  def initialize(output)
    @output = output
  end

  def example_passed(event)
    record(event.example, "passed")
  end

  def example_failed(event)
    record(event.example, "failed")
  end

  def example_pending(event)
    record(event.example, "skipped")
  end

  def message(event)
    @output.puts(event.message)
  end

  def close(_)
    Immune.finish
  end

  private

  # A shared example belongs to the file that includes it.
  def record(example, outcome)
    Immune.record(example.metadata[:rerun_file_path], [example.full_description], outcome, example.exception)
  end
end
