format: 1
name: cuda-runtime
summary: No framework. Packages such as faster-whisper get the CUDA libraries that they load
without_framework: true
limit: The oldest CUDA that is set up without a framework is 11.8, which begins at SM 3.5.

python: [3.8, 3.9, 3.10, 3.11, 3.12, 3.13]
evidence: documented
source: The table of toolkits. The packages' own needs are in the table of extensions

default: {cuda: 12.9}
tested:
  - {version: 12.9, reached: cpu}

builds:
  - cuda: [11.8, 12.0, 12.1, 12.2, 12.4, 12.6, 12.8, 12.9, 13.0, 13.1, 13.2]

# The first upload to PyPI of NVIDIA's runtime wheel for each release.
released: {
  11.8: 2022-10-03, 12.0: 2022-12-08, 12.1: 2023-02-28, 12.2: 2023-06-28, 12.4: 2024-03-06, 12.6: 2024-08-01,
  12.8: 2025-01-23, 12.9: 2025-05-01, 13.0: 2025-08-04, 13.1: 2025-12-05, 13.2: 2026-03-09,
}
