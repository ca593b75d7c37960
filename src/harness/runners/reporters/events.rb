# Each reporter for Ruby starts with this. It writes one line for each test, as events.rs reads them.
module Immune
  TOP = "#{Dir.pwd}/".freeze
  REPORT = File.open(ENV.fetch("IMMUNE_REPORT"), "a").tap { |file| file.sync = true }

  # Loading the json library here could choose another version of it than the project does.
  def self.quote(text)
    plain = text.to_s[0, 20_000].dup.force_encoding("UTF-8").scrub
    %("#{plain.gsub(/["\\\x00-\x1f]/) { |character| format('\\u%04x', character.ord) }}")
  end

  def self.record(file, titles, outcome, error = nil)
    message = error && "#{error.class}: #{error.message}"
    stack = Array(error&.backtrace).join("\n")
    file = File.expand_path(file, TOP).delete_prefix(TOP)
    names = titles.map { |title| quote(title) }.join(",")
    REPORT.puts %({"test":{"file":#{quote(file)},"titles":[#{names}],"attempts":["#{outcome}"],"message":#{quote(message)},"stack":#{quote(stack)}}})
  end

  def self.finish
    REPORT.puts '{"end":{}}'
  end
end

