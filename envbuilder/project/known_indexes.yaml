# Well-known indexes that have no private packages. All rows are model-labelled.

# These domains run the public index or a mirror of it. Some also host private indexes, so a host name
# counts as a mirror only if its first label is in `mirror_labels`.
mirror_operators:
  source: Model-labelled, from the mirrors that research projects commonly name.
  names: [python.org, tsinghua.edu.cn, ustc.edu.cn, bfsu.edu.cn, sjtu.edu.cn, zju.edu.cn, nju.edu.cn, pku.edu.cn,
          sustech.edu.cn, hit.edu.cn, hust.edu.cn, cernet.edu.cn, aliyun.com, aliyuncs.com, tencent.com, tencentyun.com,
          huaweicloud.com, baidu.com, douban.com, doubanio.com, 163.com, volces.com, ivolces.com, kakao.com, yandex.ru]
mirror_labels:
  source: Model-labelled, from the same mirrors.
  names: [pypi, mirror, mirrors, repo]

# Vendors of frameworks, CUDA libraries and well-known extensions. They own the same package names on the public
# index. Each entry is a domain, followed by the start of a path if other publishers share the domain.
vendors:
  source: Model-labelled, from the makers' install instructions.
  names: [pytorch.org, paddlepaddle.org.cn, nvidia.com, mxnet.io, pyg.org, pytorch-geometric.com, dgl.ai, openmmlab.com,
          fbaipublicfiles.com, storage.googleapis.com/jax-releases/, storage.googleapis.com/libtpu-releases/]

# Public conda channels whose makers publish the same packages as wheels or on conda-forge.
conda_channels:
  source: Model-labelled, from the makers' install instructions.
  names: [pytorch, pytorch-nightly, pytorch-lts, pytorch3d, nvidia, rapidsai, pyg, rusty1s, dglteam, xformers, fastai,
          huggingface, paddle, numba, intel, bioconda, rdkit, omnia, fvcore, iopath, open3d-admin, plotly, pyviz, menpo]
