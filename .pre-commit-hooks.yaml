- id: tenterhook
  name: tenterhook check
  description: Checks, in the real client, that a plugin's hooks load, run and take effect
  entry: tenterhook check
  # The tenterhook on PATH. pre-commit could only compile one, which takes minutes.
  language: system
  pass_filenames: false
  stages: [pre-commit, pre-push, manual]
  minimum_pre_commit_version: "3.2.0"
  # A hook may run or read any file of its plugin, so only these are known not to matter.
  exclude: ^(docs/|\.github/|(README|CHANGELOG|CONTRIBUTING|LICEN[CS]E)[^/]*$)
