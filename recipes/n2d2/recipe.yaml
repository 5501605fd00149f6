format: 1
name: n2d2
summary: N2D2's Python modules and `n2d2` program, compiled for the target's GPUs
packages: [n2d2]
module: n2d2
limit: N2D2 does not compile against cuDNN 9, and its recipe is for CUDA 11.8, which ends at Hopper.

python: [3.8, 3.9]  # its pybind11 does not compile for 3.11
gcc: 11
nvcc: true
cuda: 11.8
cudnn: 8.9.7
libraries: [cublas, cudnn]
conda:
  - cudatoolkit={cuda}
  - cudnn={cudnn}
  - cmake=3.31  # 4 refuses projects written for CMake 3.1
  - gnuplot
  - jsoncpp=1.9
  - libopencv=4.*=headless*  # OpenCV 5 needs C++17
  - ninja
  - numpy=1.26  # OpenCV brings one, and N2D2's pybind11 cannot read the arrays of 2
pip: ["numpy<2"]
sdists: ["n2d2=={version}"]
build_requires: [setuptools, wheel]
build_env:
  N2D2_VERSION: "{version}"  # without this, the package's version is 0.0.1

default: {archs: [5.0, 6.0, 7.0, 7.5, 8.0, 9.0]}  # the others run these
tested: [{version: 1.0.0, cuda: 11.8, reached: cpu}]  # for SM 5.2: 20 core-minutes, and a 6 GB image

builds:
  - version: 1.0.0
    evidence: measured
    source: CMakeLists.txt and setup.py in the sdist

# The first upload to PyPI of each version.
released: {1.0.0: 2022-04-14}
