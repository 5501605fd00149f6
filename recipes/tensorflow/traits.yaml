# How envbuilder recognises this framework. envbuilder/compat/frameworks.py describes the fields.
logs:
  modules: [tensorflow, tensorflow_core]
  usual_cuda: {1.5: 9.0, 1.13: 10.0, 2.1: 10.1, 2.4: 11.0, 2.5: 11.2}
  match: ['\btensorflow(?:[-_]gpu|\[and-cuda\])? (?:version|版本)? [=:-]* v?<version>', '\btensorflow']
  rank: 8
  source: >-
    Its package names, folders and banners, as they appear in the bug reports that the signatures cite; the tested
    build configurations in https://www.tensorflow.org/install/source

binaries:
  name: tensorflow
  folders: 'tensorflow(_core)?$'
  libraries: '^libtensorflow_(framework|cc)\.so'
  source: Read from its wheels
