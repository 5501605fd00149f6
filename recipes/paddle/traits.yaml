# How envbuilder recognises this framework. envbuilder/compat/frameworks.py describes the fields.
logs:
  modules: [paddle]
  install: pip install paddlepaddle-gpu=={version}{index|}
  match: ['\bpaddle(?:paddle)?(?:[-_]gpu)? (?:version|版本)? [=:-]* v?<version>', '\bpaddle', '飞桨']
  rank: 3
  source: >-
    Its package names, folders and banners, as they appear in the bug reports that the signatures cite

binaries:
  name: paddle
  folders: 'paddle$'
  source: Read from its wheels
