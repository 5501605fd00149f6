# How envbuilder recognises this framework. envbuilder/compat/frameworks.py describes the fields.
logs:
  fallback: true
  match: ['\bnvcc\b', '\bdeviceQuery\b', '\w\.cu\b']
  rank: 10
  source: >-
    Its package names, folders and banners, as they appear in the bug reports that the signatures cite
