# How envbuilder recognises this framework. envbuilder/compat/frameworks.py describes the fields.
logs:
  compiles_with: nvcc
  match: ['\bn2d2 [=:-]* v?<version>', '\bn2d2\b']
  rank: 4
  source: >-
    Its package names, folders and banners, as they appear in the bug reports that the signatures cite
