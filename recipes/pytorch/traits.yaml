# How envbuilder recognises this framework. envbuilder/compat/frameworks.py describes the fields.
logs:
  modules: [torch]
  install: pip install --force-reinstall torch=={version} torchvision --index-url https://download.pytorch.org/whl/{cuda_tag}
  bundles_cuda: true
  usual_cuda: {1.3: 10.1, 1.5: 10.2, 1.13: 11.7, 2.1: 12.1, 2.12: 13.0}
  match: ['\(you have <version>\+c[up]', '\b(?:py)?torch (?:version|版本)? [=:-]* v?<version>', '\b(?:py|lib)?torch', '\bTHCudaCheck']
  rank: 9
  source: >-
    Its package names, folders and banners, as they appear in the bug reports that the signatures cite;
    pytorch/pytorch issues 31243, 37212 and pull request 114281; pytorch/test-infra pull request 1145;
    googlecolab/colabtools issue 5982

binaries:
  name: torch
  folders: 'torch$'
  libraries: '^lib(torch(_(cpu|cuda|cuda_cu|cuda_cpp|python))?|c10(_cuda)?|caffe2(_gpu)?)\.so'
  source: Read from its wheels

extensions:
  package: torch
  cxx11_abi: [{versions: ">=2.7"}, {versions: "==2.6.*", cuda: 12.6}]
  series_labels: [torch, pytorch, pt]
  release_labels: [pyt]
  cuda_build: CUDAExtension
  gpu_test: torch.cuda.is_available()
  build_env: {TORCH_CUDA_ARCH_LIST: "{archs}"}
  source: The ABI from pytorch/pytorch, pull request 142064 and issue 143962; the labels from the addresses in compat/tables/extensions.yaml
  # The release of PyTorch that each wheel requires, from the metadata of its Linux wheel. A solver reads that from
  # the wheel itself; `diagnose` needs this table to check a list of installed versions.
  declared:
    torchvision:
      - {versions: "==0.4.0", framework: "==1.2.*"}
      - {versions: ">=0.4.1,<=0.4.2", framework: "==1.3.*"}
      - {versions: "==0.5.0", framework: "==1.4.*"}
      - {versions: ">=0.6.0,<=0.6.1", framework: "==1.5.*"}
      - {versions: "==0.7.0", framework: "==1.6.*"}
      - {versions: ">=0.8.0,<=0.8.2", framework: "==1.7.*"}
      - {versions: ">=0.9.0,<=0.9.1", framework: "==1.8.*"}
      - {versions: ">=0.10.0,<=0.10.1", framework: "==1.9.*"}
      - {versions: ">=0.11.1,<=0.11.3", framework: "==1.10.*"}
      - {versions: "==0.12.0", framework: "==1.11.*"}
      - {versions: ">=0.13.0,<=0.13.1", framework: "==1.12.*"}
      - {versions: ">=0.14.0,<=0.14.1", framework: "==1.13.*"}
      - {versions: ">=0.15.1,<=0.15.2", framework: "==2.0.*"}
      - {versions: ">=0.16.0,<=0.16.2", framework: "==2.1.*"}
      - {versions: ">=0.17.0,<=0.17.2", framework: "==2.2.*"}
      - {versions: ">=0.18.0,<=0.18.1", framework: "==2.3.*"}
      - {versions: ">=0.19.0,<=0.19.1", framework: "==2.4.*"}
      - {versions: ">=0.20.0,<=0.20.1", framework: "==2.5.*"}
      - {versions: "==0.21.0", framework: "==2.6.*"}
      - {versions: ">=0.22.0,<=0.22.1", framework: "==2.7.*"}
      - {versions: "==0.23.0", framework: "==2.8.*"}
      - {versions: ">=0.24.0,<=0.24.1", framework: "==2.9.*"}
      - {versions: "==0.25.0", framework: "==2.10.*"}
      - {versions: "==0.26.0", framework: "==2.11.*"}
      - {versions: ">=0.27.0,<=0.27.1", framework: "==2.12.*"}
      - {versions: "==0.28.0", framework: "==2.13.*"}
      - {versions: "==0.29.0", framework: "==2.14.*"}
    torchaudio:
      - {versions: "==0.3.0", framework: "==1.2.*"}
      - {versions: ">=0.3.1,<=0.3.2", framework: "==1.3.*"}
      - {versions: "==0.4.0", framework: "==1.4.*"}
      - {versions: ">=0.5.0,<=0.5.1", framework: "==1.5.*"}
      - {versions: "==0.6.0", framework: "==1.6.*"}
      - {versions: ">=0.7.0,<=0.7.2", framework: "==1.7.*"}
      - {versions: ">=0.8.0,<=0.8.1", framework: "==1.8.*"}
      - {versions: ">=0.9.0,<=0.9.1", framework: "==1.9.*"}
      - {versions: ">=0.10.0,<=0.10.2", framework: "==1.10.*"}
      - {versions: "==0.11.0", framework: "==1.11.*"}
      - {versions: ">=0.12.0,<=0.12.1", framework: "==1.12.*"}
      - {versions: ">=0.13.0,<=0.13.1", framework: "==1.13.*"}
      - {versions: ">=2.0.1,<=2.0.2", framework: "==2.0.*"}
      - {versions: ">=2.1.0,<=2.1.2", framework: "==2.1.*"}
      - {versions: ">=2.2.0,<=2.2.2", framework: "==2.2.*"}
      - {versions: ">=2.3.0,<=2.3.1", framework: "==2.3.*"}
      - {versions: ">=2.4.0,<=2.4.1", framework: "==2.4.*"}
      - {versions: ">=2.5.0,<=2.5.1", framework: "==2.5.*"}
      - {versions: "==2.6.0", framework: "==2.6.*"}
      - {versions: ">=2.7.0,<=2.7.1", framework: "==2.7.*"}
      - {versions: "==2.8.0", framework: "==2.8.*"}
      - {versions: ">=2.9.0,<=2.9.1", framework: "==2.9.*"}
      - {versions: "==2.10.0", framework: "==2.10.*"}
    xformers:
      - {versions: "==0.0.16", framework: "==1.13.*"}
      - {versions: ">=0.0.17,<=0.0.22", framework: "==2.0.*"}
      - {versions: ">=0.0.22.post7,<=0.0.23.post1", framework: "==2.1.*"}
      - {versions: ">=0.0.24,<=0.0.25.post1", framework: "==2.2.*"}
      - {versions: ">=0.0.26.post1,<=0.0.27", framework: "==2.3.*"}
      - {versions: ">=0.0.27.post1,<=0.0.28.post1", framework: "==2.4.*"}
      - {versions: ">=0.0.28.post2,<=0.0.29.post1", framework: "==2.5.*"}
      - {versions: ">=0.0.29.post2,<=0.0.29.post3", framework: "==2.6.*"}
      - {versions: ">=0.0.30,<=0.0.31.post1", framework: "==2.7.*"}
      - {versions: ">=0.0.32.post1,<=0.0.32.post2", framework: "==2.8.*"}
      - {versions: ">=0.0.33,<=0.0.33.post2", framework: "==2.9.*"}
      - {versions: "==0.0.34", framework: "==2.10.*"}
    vllm:
      - {versions: ">=0.2.6,<=0.4.0.post1", framework: "==2.1.*"}
      - {versions: "==0.4.1", framework: "==2.2.*"}
      - {versions: ">=0.4.2,<=0.5.3.post1", framework: "==2.3.*"}
      - {versions: ">=0.5.4,<=0.6.3.post1", framework: "==2.4.*"}
      - {versions: ">=0.6.4,<=0.7.3", framework: "==2.5.*"}
      - {versions: ">=0.8.0,<=0.8.5.post1", framework: "==2.6.*"}
      - {versions: ">=0.9.0,<=0.10.1.1", framework: "==2.7.*"}
      - {versions: ">=0.10.2,<=0.11.0", framework: "==2.8.*"}
      - {versions: ">=0.11.1,<=0.16.0", framework: "==2.9.*"}
      - {versions: ">=0.17.0,<=0.19.1", framework: "==2.10.*"}
      - {versions: ">=0.20.0,<=0.26.0", framework: "==2.11.*"}
      - {versions: ">=0.27.0,<=0.32.0", framework: "==2.13.*"}
      - {versions: ">=0.33.0,<=0.36.0", framework: "==2.14.*"}
