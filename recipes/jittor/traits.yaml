# How envbuilder recognises this framework. envbuilder/compat/frameworks.py describes the fields.
logs:
  modules: [jittor, jittor_utils]
  compiles_with: nvcc
  match: ['\bJittor\(<version>\)', '\bjittor (?:version|版本)? [=:-]* v?<version>', '\bjittor', '计图']
  rank: 2
  source: >-
    Its package names, folders and banners, as they appear in the bug reports that the signatures cite
