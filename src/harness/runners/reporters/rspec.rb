# A formatter for RSpec. Specs may use what its usual formatter loads, such as StringIO.
require "rspec/core/formatters/progress_formatter"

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
    title = example.full_description
    line = example.metadata[:description_args].empty? && source_line(example)
    titles = line ? [example.example_group.metadata[:full_description], line] : [title]
    Immune.record(example.metadata[:rerun_file_path], titles, outcome, example.exception, line && title)
  end

  # RSpec words an example that has no description from its last matcher, and so otherwise if it raises.
  def source_line(example)
    file, number = example.metadata.values_at(:absolute_file_path, :line_number)
    (@lines ||= {})[file] ||= File.file?(file) ? File.readlines(file, encoding: "UTF-8") : []
    @lines[file][number - 1]&.scrub&.strip
  end
end
