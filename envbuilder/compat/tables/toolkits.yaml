# One row a CUDA release. `driver` is the Linux driver released with it, `gcc` the newest major that nvcc
# accepts, and `adds` and `drops` change the previous row's list of architectures. `conda_gcc` is a stricter limit that
# conda-forge's cuda-nvcc-tools sets, as read from that package's records.
sources:
  notes: >-
    Drivers: NVIDIA's CUDA release notes, as copied in pmeier/light-the-torch (_cb.py). Architectures:
    JuliaGPU/CUDA.jl (compatibility.jl). gcc: spack/spack-packages (build_systems/cuda.py).
  tags: >-
    Driver inferred from the branch's first tag in NVIDIA/nvidia-settings and the captures in
    utkuozdemir/nvidia_gpu_exporter; the rest as `notes`.
  branch: >-
    Only the driver branch is known. Architectures and gcc of 13.5 were read from the wheels nvidia-cuda-nvcc
    and nvidia-cuda-crt 13.5.37; gcc for 13.4 is that of 13.3.
  floors: https://docs.nvidia.com/deploy/cuda-compatibility/minor-version-compatibility.html

# From CUDA 11, machine code built by any release of a major runs on these drivers.
floors:
  - {major: 11, driver: 450.80.02, windows_driver: 452.39, source: floors}
  - {major: 12, driver: 525.60.13, windows_driver: 528.33, source: floors}
  - {major: 13, driver: 580, source: floors}

toolkits:
  - {version: 7.5, driver: 352.31, windows_driver: 353.66, gcc: 4, adds: [2.0, 2.1, 3.0, 3.2, 3.5, 3.7, 5.0, 5.2, 5.3], source: notes}
  - {version: 8.0, driver: 367.48, windows_driver: 369.30, gcc: 5, adds: [6.0, 6.1, 6.2], source: notes}
  - {version: 9.0, driver: 384.81, windows_driver: 385.54, gcc: 6, adds: [7.0], drops: [2.0, 2.1], source: notes}
  - {version: 9.1, driver: 390.46, windows_driver: 391.29, gcc: 6, source: notes}
  - {version: 9.2, driver: 396.26, windows_driver: 397.44, gcc: 7, adds: [7.2], source: notes}
  - {version: 10.0, driver: 410.48, windows_driver: 411.31, gcc: 7, adds: [7.5], source: notes}
  - {version: 10.1, driver: 418.39, windows_driver: 418.96, gcc: 8, source: notes}
  - {version: 10.2, driver: 440.33, windows_driver: 441.22, gcc: 8, source: notes}
  - {version: 11.0, driver: 450.51.05, windows_driver: 451.48, gcc: 9, adds: [8.0], drops: [3.0, 3.2], source: notes}
  - {version: 11.1, driver: 455.23, windows_driver: 456.38, gcc: 10, adds: [8.6], source: notes}
  - {version: 11.2, driver: 460.27.03, windows_driver: 460.82, gcc: 10, source: notes}
  - {version: 11.3, driver: 465.19.01, windows_driver: 465.89, gcc: 10, source: notes}
  - {version: 11.4, driver: 470.42.01, windows_driver: 471.11, gcc: 11, adds: [8.7], source: notes}
  - {version: 11.5, driver: 495.29.05, windows_driver: 496.04, gcc: 11, source: notes}
  - {version: 11.6, driver: 510.39.01, windows_driver: 511.23, gcc: 11, source: notes}
  - {version: 11.7, driver: 515.43.04, windows_driver: 516.01, gcc: 11, source: notes}
  - {version: 11.8, driver: 520.61.05, windows_driver: 520.06, gcc: 11, adds: [8.9, 9.0], source: notes}
  - {version: 12.0, driver: 525.60.13, windows_driver: 527.41, gcc: 12, drops: [3.5, 3.7], source: notes}
  - {version: 12.1, driver: 530.30.02, windows_driver: 531.14, gcc: 12, source: notes}
  - {version: 12.2, driver: 535.54.03, windows_driver: 536.25, gcc: 12, source: notes}
  - {version: 12.3, driver: 545.23.06, windows_driver: 545.84, gcc: 12, source: notes}
  - {version: 12.4, driver: 550.54.14, windows_driver: 551.61, gcc: 13, conda_gcc: 12, source: notes}
  - {version: 12.5, driver: 555.42.02, windows_driver: 555.85, gcc: 13, source: notes}
  - {version: 12.6, driver: 560.28.03, windows_driver: 560.76, gcc: 13, source: notes}
  - {version: 12.8, driver: 570.26, windows_driver: 570.65, gcc: 14, adds: [10.0, 10.1, 12.0], source: notes}
  - {version: 12.9, driver: 575.51.03, windows_driver: 576.02, gcc: 14, adds: [10.3, 12.1], source: notes}
  - {version: 13.0, driver: 580.65.06, gcc: 15, adds: [8.8, 11.0], drops: [5.0, 5.2, 5.3, 6.0, 6.1, 6.2, 7.0, 7.2, 10.1], source: notes}
  - {version: 13.1, driver: 590.44.01, gcc: 15, source: tags}
  - {version: 13.2, driver: 595.45.04, gcc: 15, source: tags}
  - {version: 13.3, driver: 610.43.02, gcc: 15, source: notes}
  - {version: 13.4, driver: 615, gcc: 15, adds: [10.7], source: branch}
  - {version: 13.5, driver: 620, gcc: 16, source: branch}
