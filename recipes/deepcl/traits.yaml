# How envbuilder recognises this framework. envbuilder/compat/frameworks.py describes the fields.
logs:
  match: ['\bdeepcl [=:-]* v?<version>', '\b(?:py)?deepcl', '\beasycl\b']
  rank: 5
  source: >-
    Its package names, folders and banners, as they appear in the bug reports that the signatures cite
