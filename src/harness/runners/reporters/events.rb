# Each reporter for Ruby starts with this. It writes one line for each test, as events.rs reads them.
module Immune
  TOP = "#{Dir.pwd}/".freeze
  REPORT = File.open(ENV.fetch("IMMUNE_REPORT"), "a").tap { |file| file.sync = true }

  # Loading the json library here could choose another version of it than the project does.
  def self.quote(text)
    plain = text.to_s[0, 20_000].dup.force_encoding("UTF-8").scrub
    %("#{plain.gsub(/["\\\x00-\x1f]/) { |character| format('\\u%04x', character.ord) }}")
  end

  def self.record(file, titles, outcome, error = nil, formerly = nil)
    message = error && "#{error.class}: #{error.message}"
    stack = Array(error&.backtrace).join("\n")
    file = File.expand_path(file, TOP).delete_prefix(TOP)
    names = titles.map { |title| quote(title) }.join(",")
    REPORT.puts %({"test":{"file":#{quote(file)},"titles":[#{names}],"attempts":["#{outcome}"],"message":#{quote(message)},"stack":#{quote(stack)},"formerly":#{formerly ? quote(formerly) : "null"}}})
  end

  # Loads the files that the arguments name. Gives the names of the one test that is to run, if any, and the file of
  # each class that the block lists. A test that a module or a macro defines belongs to its class's file.
  def self.load_files
    only = ARGV.first&.start_with?("--only=") ? ARGV.shift.delete_prefix("--only=") : nil
    REPORT.puts '{"start":{}}'
    files = {}
    ARGV.shift(ARGV.size).each do |file|
      require File.expand_path(file)
    rescue ScriptError, StandardError => e
      record(file, [], "erred", e)
    ensure
      yield.each { |own| files[own.name] ||= file }
    end
    # With no name, the files are only loaded.
    (finish; exit!(0)) if only == ""
    # The second test of a name has a number after it.
    [only && [only, only.sub(/ #\d+\z/, "")], files]
  end

  def self.finish
    REPORT.puts '{"end":{}}'
  end
end

