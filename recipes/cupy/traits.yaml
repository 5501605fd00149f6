# How envbuilder recognises this framework. envbuilder/compat/frameworks.py describes the fields.
logs:
  modules: [cupy, cupy_backends]
  install: pip install cupy-cuda{cuda_major}x=={version}
  compiles_with: nvrtc
  match: ['\bcupy(?:[-_]cuda\d\d[\dx]?)? (?:version|版本)? [=:-]* v?<version>', '\bcupy']
  rank: 6
  source: >-
    Its package names, folders and banners, as they appear in the bug reports that the signatures cite

binaries:
  name: cupy
  folders: 'cupyx?(_backends)?$'
  source: Read from its wheels
