# nvcc for CUDA 11, which conda-forge lacks. dockerfiles/unpack_nvcc.py keeps 126 MB of these 820 MB.
# nvidia-cuda-dev (738 MB) is the only package with the headers and the static runtime.
source: Debian 12, dists/bookworm/{main,non-free}/binary-amd64/Packages
cuda: 11.8
packages:
  - path: pool/non-free/n/nvidia-cuda-toolkit/nvidia-cuda-toolkit_11.8.89~11.8.0-5~deb12u1_amd64.deb
    sha256: d1156026e704fe0368b6295db06224ed00a727966fb13454f34e3f3102db0457
  - path: pool/non-free/n/nvidia-cuda-toolkit/nvidia-cuda-dev_11.8.89~11.8.0-5~deb12u1_amd64.deb
    sha256: dc63bf2fb94aaaf903e9bad0c35f631266077d016b34329ec7af456bd7fed5ec
  - path: pool/main/libc/libcudacxx/libcu++-dev_1.8.1-2_all.deb
    sha256: 76b27664a8b8c67b660c23056fe838080a8c6bf8725154805676f12d672b31c0
  - path: pool/main/c/cub/libcub-dev_1.17.2-2_all.deb
    sha256: 4a45bb1201d1cb96606574a3175d7bbed8a18f502e5ec679a0684835b74239a0
  - path: pool/main/libt/libthrust/libthrust-dev_1.17.2-2_all.deb
    sha256: 6dfec6791b9e7de6fa556555c9295ccab79efbf02793f78330c818cd84c260ff
