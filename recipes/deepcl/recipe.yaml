format: 1
name: deepcl
summary: DeepCL's Python module, PyDeepCL, which computes through OpenCL
packages: [deepcl, pydeepcl]
module: PyDeepCL
api: opencl

python: 3.8  # NetLearner.run calls Thread.isAlive, which 3.9 removed
gcc: 12
conda: [ocl-icd, pocl-cpu=5.0]
pip: ["numpy"]
sdists: ["DeepCL=={version}"]
build_requires: [setuptools, wheel, Cython==0.29.37]  # the C++ in the sdist is from a Cython of 2015
build_env:
  LDFLAGS: -s

# One platform at a time: DeepCL silently uses the CPU whenever it can see one and no GPU.
env:
  OCL_ICD_VENDORS: "{prefix}/etc/OpenCL/vendors/nvidia.icd"
cpu_env:
  OCL_ICD_VENDORS: "{prefix}/etc/OpenCL/vendors/pocl.icd"
  # With `loopvec` (the default) or `loops`, DeepCL's third forward kernel gives random numbers.
  POCL_WORK_GROUP_METHOD: cbs

tested: [{version: 6.0.0, reached: cpu}]

builds:
  - version: 6.0.0  # later releases need native DeepCL, EasyCL and clBLAS, which no registry has
    evidence: measured
    source: The sdist, which bundles its C++ and compiles its kernels through the driver at run time

# The first upload to PyPI of each version.
released: {6.0.0: 2015-06-25}
