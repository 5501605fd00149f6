# How envbuilder recognises this framework. envbuilder/compat/frameworks.py describes the fields.
logs:
  modules: [jax, jaxlib, jax_plugins]
  install: pip install --upgrade 'jax[cuda{cuda_major}]=={version}'
  bundles_cuda: true
  # Older logs of JAX name the copy of TensorFlow that contained XLA.
  match: ['\bjax(?:lib)?(?:\[[\w-]+\])? (?:version|版本)? [=:-]* v?<version>', '\bjax', '\bexternal/org_tensorflow/', '\bXLA_PYTHON_CLIENT']
  rank: 7
  source: >-
    Its package names, folders and banners, as they appear in the bug reports that the signatures cite

binaries:
  name: jax
  folders: 'jax(lib|_plugins|_cuda)'
  source: Read from its wheels
