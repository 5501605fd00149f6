# How envbuilder recognises this framework. envbuilder/compat/frameworks.py describes the fields.
logs:
  built_on: pytorch
  bundles_cuda: true
  match: ['\blava[-_]dl [=:-]* v?<version>', '\blava[-_]dl\b', '\blava[./\\]lib[./\\]dl\b']
  rank: 1
  source: >-
    Its package names, folders and banners, as they appear in the bug reports that the signatures cite
