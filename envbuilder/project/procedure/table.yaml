# What the words in a project's instructions mean. A pattern matches whole words, in any case.

# Headings and links that lead to the installation.
installation:
  patterns: ['install\w*', 'set[- ]?ups?', 'setting up', 'requirements?', 'dependenc\w+', 'pre-?requisites?', 'envs?',
             'enviro\w+', '安装', '环境', '依赖']
  source: &labelled Model-labelled, from the READMEs of public research repositories.

# Headings about one use of the project. What they install is needed only for that use.
usage:
  patterns: ['usage', '(pre-?)?train\w*', 'fine-?tun\w+', 'inference', 'eval\w*', 'benchmark\w*', 'data(sets?)?',
             'download\w*', 'checkpoints?', 'weights', 'examples?', 'demos?', 'gradio', 'web ?ui', 'visuali[sz]\w+',
             'deploy\w*', 'serving', 'export\w*', 'news', 'updates', 'changelog', 'notebooks?', 'tutorials?']
  source: *labelled

# Headings of parts that a user can do without.
optional_sections:
  patterns: ['optional\w*', 'develop(ment|ers?|ing)', 'dev', 'contribut\w+', 'tests?', 'testing', 'docs', 'documentation',
             'troubleshoot\w*', 'faqs?', 'issues?', 'problems?', 'errors?', 'upgrad\w+', 'updating', 'uninstall\w*',
             'advanced', 'extras', '可选', '常见问题']
  source: *labelled

# A sentence or a comment that makes the next commands depend on the reader's wishes or troubles.
conditions:
  patterns: ['(?<!not )optional\w*', '(^|\. )\W*(note\W+)?if (?!(you )?(have ?n.?t|have not|do ?n.?t|do not|not)\b)(?!needed|necessary)\w+',
             'if you (also )?(want|wish|would|plan|prefer|intend|encounter|run into|see|get)', 'in case',
             '(may|might) (also )?(need|want|have)', 'can also', 'for (develop\w+|contribut\w+|testing)',
             '(additional|extra) \w+ (for|to)', 'only (for|needed|required)', '^\W*to (update|upgrade|contribute)',
             'for (hopper|blackwell)', '可选', '如果']
  source: *labelled

# A heading, a sentence or a comment that offers one of several ways to install.
ways:
  patterns: ['(option|method|way|approach|choice|alternative) ?#?([0-9]|[a-d]|one|two|three)', 'alternative(ly)?',
             '^\W*or', 'otherwise', '方[式法][一二三0-9]']
  source: *labelled

# In a heading, these offer one of several ways too.
ways_in_headings:
  patterns: ['(with|via|using|use|from|by|through) (an? )?(pip|pypi|(ana|mini)?conda|mamba|uv|poetry|pixi|source|venv)',
             '^\W*(pip|pypi|(ana|mini)?conda|mamba|uv|poetry|pixi|venv)( \w+ation)?\W*$', 'manual\w*', 'automat\w+']
  source: *labelled

containers:
  patterns: ['docker\w*', 'containers?', 'singularity', 'apptainer', 'colab']
  source: *labelled

other_machines:
  patterns: ['cpu(only)?', 'rocm[0-9.]*', 'hip', 'amd', 'xpu', 'intel', 'tpus?', 'npus?', 'ascend', 'mps', 'mac(os)?', 'osx',
             'darwin', 'apple', 'windows', 'win_amd64', 'wsl2?', 'jetson', 'centos', 'fedora', 'nightly']
  source: *labelled

# A text that has one of these words is for our machines too, as in "Linux and Windows".
our_machines:
  patterns: ['linux', 'ubuntu', 'debian', 'nvidia', 'cuda(?! not)']
  source: *labelled

# Extras and groups that only the project's developers need.
for_developers:
  patterns: ['^(dev(elop(ment)?)?|docs?|test(s|ing)?|lint(ing)?|quality)$']
  source: *labelled

# Arguments that show that an install command is a sentence or a template.
not_packages:
  patterns: ['^(and|or|the|it|then|with|to|for|if|from|is|this|package|packages|package[-_]name|x{3,})$', '^your.*',
             'path[/_]to']
  source: *labelled

# They install or check other packages, and the project does not import them.
installers:
  names: [pip, uv, poetry, pdm, pipenv, openmim, virtualenv, setuptools, wheel, pre-commit, conda, mamba]
  source: *labelled

# Commands that change nothing in an environment.
harmless_commands:
  names: [echo, printf, ls, cat, pwd, set, exit, return, break, continue, "true", "false", ":", which, command, type, test, read,
          sleep, clear, nvidia-smi, deactivate, eval, unset, trap, hash, rm, chmod]
  source: *labelled

# Commands that compile, and the conda-forge packages that have them.
build_programs:
  names: {make: make, cmake: cmake, ninja: ninja, meson: meson, swig: swig, cythonize: "", nvcc: "", gcc: "", g++: ""}
  source: *labelled

# Programs that start a Python script.
launchers:
  names: [torchrun, accelerate, deepspeed, mpirun, mpiexec, srun, horovodrun, streamlit, gradio, fabric, colossalai]
  source: *labelled

# Packages of Debian and Ubuntu, by their names on conda-forge. `programs` in conda_packages.yaml have the same name on both.
apt_packages:
  names:
    libaio-dev: libaio
    libeigen3-dev: eigen
    libegl1: libegl
    libgl1: libgl
    libgl1-mesa-glx: libgl
    libglib2.0-0: libglib
    libopenmpi-dev: openmpi
    libportaudio2: portaudio
    libsndfile1: libsndfile
    libsndfile1-dev: libsndfile
    libsox-dev: sox
    libsparsehash-dev: sparsehash
    ninja-build: ninja
    openmpi-bin: openmpi
    poppler-utils: poppler
    portaudio19-dev: portaudio
    tesseract-ocr: tesseract
    unzip: unzip
  source: Model-labelled, from the packages' names on both sides.
