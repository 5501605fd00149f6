# Addresses that a project may name and that hold no private packages. All rows are model-labelled.

# These run the public index or a public mirror of it. Some also rent out private indexes on other hosts, so a host
# counts only if its first label is among `mirror_labels`.
mirror_operators:
  source: Model-labelled, from the mirrors that research projects commonly name.
  names: [python.org, tsinghua.edu.cn, ustc.edu.cn, bfsu.edu.cn, sjtu.edu.cn, zju.edu.cn, nju.edu.cn, pku.edu.cn,
          sustech.edu.cn, hit.edu.cn, hust.edu.cn, cernet.edu.cn, aliyun.com, aliyuncs.com, tencent.com, tencentyun.com,
          huaweicloud.com, baidu.com, douban.com, doubanio.com, 163.com, volces.com, ivolces.com, kakao.com, yandex.ru]
mirror_labels:
  source: Model-labelled, from the same mirrors.
  names: [pypi, mirror, mirrors, repo]

# The makers of frameworks, CUDA libraries and well-known extensions, who publish under the same names on the public
# index. Each is a domain, with the start of a path where others share the domain.
vendors:
  source: Model-labelled, from the makers' install instructions.
  names: [pytorch.org, paddlepaddle.org.cn, nvidia.com, mxnet.io, pyg.org, pytorch-geometric.com, dgl.ai, openmmlab.com,
          fbaipublicfiles.com, storage.googleapis.com/jax-releases/, storage.googleapis.com/libtpu-releases/]
