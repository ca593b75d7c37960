# Only CI can know what the owner has approved, so these fail only on what no approval could excuse.
- id: immune-harness
  name: immune-harness check
  description: Refuses a commit that reopens a remembered attack. It builds the program with Cargo.
  entry: immune-harness check
  args: [--approved]
  language: rust
  pass_filenames: false
  always_run: true
  stages: [pre-commit]
- id: immune-harness-installed
  name: immune-harness check
  description: Refuses a commit that reopens a remembered attack. It takes the program from the PATH.
  entry: immune-harness check
  args: [--approved]
  language: system
  pass_filenames: false
  always_run: true
  stages: [pre-commit]
