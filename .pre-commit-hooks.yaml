- id: cordon
  name: Cordon
  description: Reviews what is staged, with the cordon on your PATH.
  entry: cordon hooks run pre-commit
  language: system
  pass_filenames: false
  always_run: true
  verbose: true
  stages: [pre-commit]
