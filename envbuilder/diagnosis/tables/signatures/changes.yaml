# Changes in Python, in build tools and in packages that reading a release's names cannot show.
# `says` is one sentence, because it also serves as the reason for each of the row's `changes`.
sources:
  python: Model-labelled, from the pages "What's New in Python" for 3.8 to 3.13.
  tools: Model-labelled, from the changelogs of setuptools, pip, Cython and CMake; YanjieZe/3D-Diffusion-Policy issue 20
  interfaces: Model-labelled, from the names in the headers of PyTorch and CPython, and the forms of gcc's and nvcc's errors.
  numpy: https://github.com/pytorch/pytorch/issues/107302; NumPy's messages for its former names; IBM/MAX-Object-Detector pull request 105
  torch: The message of torch.load, as in 0Xiaohei0/LocalAIVtuber issue 51; its variable is read in torch/serialization.py.
  protobuf: The message of protobuf 4, as in neulab/prompt2model issue 220
  h5py: keras-team/keras issue 14265
  keras: The messages in mrosol/Nonlincausality pull request 11 and huggingface/transformers issue 36410
  messages: Model-labelled, from the messages of pip, uv, conda, PyTorch, TensorFlow, mkl-service, Matplotlib, Qt, OpenCV, spaCy and Transformers.

signatures:
  # Python.
  - name: python-2-code
    source: python
    match:
      - 'Missing parentheses in call to .(?:print|exec)'
      - 'NameError: name .(?:xrange|unicode|basestring|raw_input|unichr|execfile). is not defined'
      - 'No module named .(?:cPickle|cStringIO|StringIO|ConfigParser|urllib2|Queue|Tkinter|__builtin__)[''"]'
      - 'dict. object has no attribute .(?:iteritems|iterkeys|itervalues|has_key)\b'
    says: The code was written for Python 2.
    causes: {package-conflict: 80}
    fix: Convert the project's files with `2to3 -w .`, or take a newer release of the package that has this line.
  - name: feature-refuses-python
    source: messages
    match: ['Error: .. not (?:yet)? supported (?:on|in|with|for) Python 3\.\d', 'Error: Python 3\.\d+\+? (?:is)? not (?:yet)? supported']
    says: A package does not support this Python.
    causes: {package-conflict: 80}
    fix: Use an older Python, or a newer release of the package.
  - name: python-3.10-removed
    source: python
    match: ['(?:module .collections. has no attribute|cannot import name) .(?:Mutable)?(?:Mapping|Sequence|Set|Iterable|Iterator|Callable|Sized|Hashable|Container)\W (?:from .collections\W|$|[^f\s])']
    says: The code takes an abstract class from `collections`, which Python 3.10 no longer allows.
    causes: &sure {package-conflict: 85}
    changes: [{python: "<3.10"}]
  - name: python-3.11-removed
    source: python
    match: ['(?:has no attribute|cannot import name) .(?:getargspec|formatargspec)\b', 'mutable default <class .\w+\.[\w.]+.> for field', 'module .asyncio. has no attribute .coroutine\b']
    says: The code relies on something that Python 3.11 removed or forbade.
    causes: *sure
    changes: [{python: "<3.11"}]
  - name: python-3.12-removed
    source: python
    match: ['No module named .(?:imp|distutils|asyncore|asynchat)[''"]', 'has no attribute .(?:ImpImporter|SafeConfigParser)\b', 'FileFinder. object has no attribute .find_module']
    says: The code relies on a part of the standard library that Python 3.12 removed.
    causes: *sure
    changes: [{python: "<3.12"}]
  - name: python-3.13-removed
    source: python
    match: ['No module named .(?:cgi|cgitb|imghdr|sndhdr|audioop|pyaudioop|aifc|sunau|pipes|telnetlib|lib2to3|crypt)[''"]']
    says: The code imports a module that Python 3.13 removed.
    causes: *sure
    changes: [{python: "<3.13"}]
  - name: python-3.8-needed
    source: python
    match: ['cannot import name .(?:Literal|Protocol|TypedDict|Final|get_args|get_origin|cached_property)\W+ from \W+(?:typing|functools)[''"]', 'No module named .importlib\.metadata', 'unsupported pickle protocol: 5']
    says: The code needs Python 3.8 or newer.
    causes: *sure
    changes: [{python: ">=3.8"}]
  - name: python-3.9-needed
    source: python
    match: ['TypeError: .(?:type|ABCMeta). object is not subscriptable', 'cannot import name .Annotated\W+ from \W+typing[''"]', 'has no attribute .(?:removeprefix|removesuffix|BooleanOptionalAction)\b', 'module .functools. has no attribute .cache\b', 'No module named .(?:zoneinfo|graphlib)\b']
    says: The code needs Python 3.9 or newer.
    causes: &usual {package-conflict: 72}
    changes: [{python: ">=3.9"}]
  - name: python-3.10-needed
    source: python
    match: ['unsupported operand type\(s\) for \|: .(?:type|\w*Meta|[\w.]*Alias|_SpecialForm). and', 'cannot import name .(?:TypeAlias|ParamSpec|TypeGuard|Concatenate)\W+ from \W+typing[''"]', 'dataclass\(\) got an unexpected keyword argument .(?:slots|kw_only)', '\bmatch [\w.()]+: \^+ SyntaxError']
    says: The code needs Python 3.10 or newer.
    causes: *sure
    changes: [{python: ">=3.10"}]
  - name: python-3.11-needed
    source: python
    match: ['cannot import name .(?:Self|NotRequired|Required|Unpack|StrEnum|UTC)\W+ from \W+(?:typing|enum|datetime)[''"]', 'No module named .tomllib\b']
    says: The code needs Python 3.11 or newer.
    causes: *sure
    changes: [{python: ">=3.11"}]

  # Installers and build tools.
  - name: requirements-contradict
    source: messages
    match: ['ResolutionImpossible', 'these package versions have conflicting dependencies', 'No solution found when resolving', '\bUnsatisfiableError\b']
    says: The installer found no set of versions that satisfies every requirement.
    causes: *sure
    fix: Loosen or remove one of the pins that the installer names.
  - name: package-needs-other-python
    source: messages
    match: ['requires a different Python: \d', 'Cannot install on Python version \d']
    says: A package does not support this Python.
    causes: *sure
    fix: Use a Python from the range that the message names, or another release of the package.
  - name: installer-finds-no-file
    source: messages
    match: ['Could not find a version that satisfies the requirement', 'No matching distribution found for', 'is not a supported wheel on this platform', '\bResolvePackageNotFound\b|\bPackagesNotFoundError\b']
    unless: [index-unreachable]
    says: The installer found no file of a package for this Python and system.
    causes: {package-conflict: 38}
    fix: Use the Python of the project's time. A version such as `+cu118` also needs its maker's index, and a conda package its channel.
    tags: [run-failed]
  - name: index-unreachable
    source: messages
    match: ['Retrying \(Retry\(total=\d ... after connection broken', 'Could not fetch URL']
    note: The installer could not reach its index. Check the connection, the proxy and the certificates.
    tags: [unexplained]
  - name: installer-reports-conflict
    source: messages
    match: ['\d (?:requires|has requirement) \S+ but you(?:.ll)? have \S+ \d\S* which is incompatible']
    needs: [plain-exception]
    says: pip reports a package whose requirement is not met. Many environments work in spite of that.
    causes: {package-conflict: 30}
  # A compiler's error that names a part of a library's interface.
  - name: source-for-other-framework
    source: interfaces
    match:
      - '\bTHC?/\w+\.(?:h|cuh)\W* No such file'
      - 'error:? (?:identifier)? \W*(?:THC[a-z]\w+|AT_[a-z_]+)\W* (?:was not declared|is undefined|has not been declared)'
      - 'error:? (?:no suitable conversion|cannot convert|no matching function|class|namespace) .. \b(?:at|c10|torch)::[a-z]'
      - 'error:? \W*\w+\W* is not a member of \W*(?:at|c10|torch)\b'
    masks: true
    says: The source was written for another release of PyTorch than the installed headers.
    causes: *usual
    fix: Install the PyTorch of the project's time, or take a newer release of the package that is being compiled.
    tags: [compiling]
  - name: source-for-older-python
    source: interfaces
    match:
      - 'longintrepr\.h\W* (?:No such file|file not found)'
      - 'error:? \W*Py[a-z]+(?:State|Object)\W .. has no member named'
      - 'error:? (?:too (?:few|many) arguments to function|invalid use of incomplete type(?:def)?) \W*_?Py[a-z]'
    masks: true
    says: The C source was written or generated for an older Python.
    causes: *usual
    fix: Use the Python of the package's time, or a newer release of it. If Cython made the `.c` files, delete them and build again.
    tags: [compiling]
  - name: setuptools-refuses-metadata
    source: tools
    match: ['setup command: .(?:extras_require|install_requires|tests_require|python_requires). must be', 'wheel\.vendored\.packaging\S+ Expected end or semicolon']
    says: The package has malformed requirements, which setuptools refuses from 66 on, and wheel from 0.40.
    causes: *sure
    changes: [{build-with: "setuptools<66 wheel<0.40 pip<24.1"}]
  - name: pip-refuses-metadata
    source: tools
    match: ['Please use pip<24\.1 if you need']
    says: The package has malformed metadata, which pip refuses from 24.1 on.
    causes: *usual
    changes: [{build-with: "pip<24.1"}]
  - name: setuptools-dropped-2to3
    source: tools
    match: ['use_2to3 is invalid']
    says: The package is converted with 2to3, which setuptools 58 dropped.
    causes: *sure
    changes: [{build-with: "setuptools<58"}]
  - name: setuptools-replaced-distutils
    source: tools
    match: ['module .(?:setuptools\._)?distutils. has no attribute .version', 'No module named .distutils\.msvccompiler']
    says: The code relies on Python's own distutils, which setuptools replaces from 59.6 on.
    causes: *sure
    changes: [{with: "setuptools<59.6"}]
  - name: cython-3-refuses-code
    source: tools
    match: ['Cython\.Compiler\.Errors\.CompileError', 'AttributeError: .{0,40}cython_sources']
    says: The package's Cython code does not compile, as often happens to code from before Cython 3.
    causes: *usual
    changes: [{with: "cython<3"}]
  - name: cmake-4-refuses-project
    source: tools
    match: ['Compatibility with CMake < 3\.5 has been removed']
    says: The project was written for a CMake older than 3.5, which CMake 4 refuses.
    causes: *sure
    changes: [{with-conda: "cmake <4"}]
  - name: sklearn-placeholder
    source: messages
    match: ['The .sklearn. PyPI package is deprecated']
    says: A requirement names sklearn, a placeholder for scikit-learn that refuses to build in its later releases.
    causes: *sure
    fix: Replace sklearn with scikit-learn in the requirements, or set SKLEARN_ALLOW_DEPRECATED_SKLEARN_PACKAGE_INSTALL=True.
    changes: [{with: "sklearn==0.0"}]

  # Behaviour and compiled code.
  - name: numpy-too-new
    source: numpy
    match: ['compiled using NumPy 1\.x cannot be run in NumPy 2', '_ARRAY_API not found', 'RuntimeError: Numpy is not available', 'numpy\.dtype size changed', 'was removed (?:in the NumPy 2\.0 release|from the ndarray class in NumPy 2)']
    says: A package that was made for NumPy 1 runs under NumPy 2.
    causes: {package-conflict: 70}
    fix: Install `numpy<2`, or a newer release of the package.
    changes: [{with: "numpy<2"}]
  - name: numpy-too-old
    source: numpy
    match: ['numpy\.ndarray size changed', 'module compiled against API version \w+ but this version of numpy is']
    says: A package was compiled against a newer NumPy than the installed one.
    causes: *usual
    changes: [{with: "numpy>=1.23,<2"}]
  - name: numpy-dropped-aliases
    source: numpy
    match: ['module .numpy. has no attribute .(?:float|int|bool|object|str|complex|long|unicode)[''"]', 'cannot import name .(?:float|int|bool|object|str|complex|unicode)\W+ from \W+numpy[''"]', 'setting an array element with a sequence\. The requested array has an inhomogeneous']
    says: The code uses aliases such as np.float, or ragged arrays, which NumPy 1.24 removed.
    causes: *usual
    changes: [{with: "numpy<1.24"}]
  - name: numpy-refuses-float-count
    source: numpy
    match: ['object of type <class .(?:numpy\.float64|float).> cannot be safely interpreted as an integer']
    says: The code gives NumPy a float as a count, which NumPy 1.18 no longer accepts.
    causes: *usual
    changes: [{with: "numpy<1.18"}]
  - name: h5py-returns-text
    source: h5py
    match: ['\battrs\b ... AttributeError: .str. object has no attribute .decode']
    says: The code decodes an attribute of an HDF5 file, which h5py returns as text from 3.0 on.
    causes: *sure
    changes: [{with: "h5py<3"}]
  - name: launcher-renamed-option
    source: messages
    match: ['unrecognized arguments: --local-rank']
    says: The script takes `--local_rank`, and the launcher of PyTorch 2 passes `--local-rank`.
    causes: *sure
    fix: Add `--local-rank` as a second name of the script's option, or install `torch<2`.
  - name: graph-code-runs-eagerly
    source: messages
    match: ['Error: .. is not (?:compatible with|supported when) eager execution']
    says: The code was written for TensorFlow 1.
    causes: *usual
    fix: Install `tensorflow<2`, or call `tf.compat.v1.disable_v2_behavior()` first.
  - name: checkpoint-has-objects
    source: torch
    match: ['WeightsUnpickler error: Unsupported (?:global|class)', 'Weights only load failed ... In PyTorch 2\.6']
    unless: [checkpoint-damaged]
    says: From PyTorch 2.6 on, torch.load refuses a checkpoint with Python objects, since such a file can run code when it is loaded.
    causes: *sure
    fix: If you trust the file, set TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD=1, or pass `weights_only=False` to torch.load.
    changes: [{env: TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD=1}]
  - name: checkpoint-damaged
    source: torch
    match: ['WeightsUnpickler error: Unsupported operand (?:10|60|118)\b', 'invalid load key, .[<v]', 'failed finding central directory']
    tags: [own-bug]
    note: The checkpoint is not a whole file of weights. It may be a web page, a Git LFS pointer or a broken download.
  - name: protobuf-refuses-old-code
    source: protobuf
    match: ['Descriptors cannot (?:not)? be created directly']
    says: A package has code from an old protoc, which protobuf refuses from 3.21 on.
    causes: *sure
    changes: [{with: "protobuf<3.21"}, {env: PROTOCOL_BUFFERS_PYTHON_IMPLEMENTATION=python}]
  - name: keras-3-refuses-code
    source: keras
    match: ['is not supported in Keras 3', 'version of Keras is Keras 3', 'Keras 3 only supports V3', 'No module named .tf_keras']
    says: The code was written for Keras 2, and TensorFlow brings Keras 3 from 2.16 on.
    causes: *sure
    fix: Install the tf-keras of your TensorFlow's version and set TF_USE_LEGACY_KERAS=1, or install `tensorflow<2.16`.
    changes: [{with: tf-keras}, {env: TF_USE_LEGACY_KERAS=1}, {with: "tensorflow<2.16"}]
  - name: model-newer-than-library
    source: messages
    match: ['Transformers does not recognize this architecture', 'CONFIG_MAPPING\[ ... KeyError', 'Tokenizer class \w+ does not exist or is not currently imported', '.rope_scaling. must be a dictionary with', 'did not match any variant of untagged enum']
    says: The model is newer than the installed transformers or tokenizers.
    causes: *usual
    fix: Run `pip install --upgrade transformers tokenizers`.
  - name: language-model-not-installed
    source: messages
    match: ['E050. Can.t find model .<model>']
    says: The spaCy model {model} is not installed.
    causes: {package-missing: 85}
    fix: Run `python -m spacy download {model}`. With envbuilder, `envbuilder up` adds it from conda-forge.
    changes: [{with-conda: "spacy-model-{model} X.Y.*"}]
  - name: mkl-threads-clash
    source: messages
    match: ['MKL_THREADING_LAYER=INTEL is incompatible with libgomp']
    says: MKL's threads clash with the OpenMP library that another package has loaded.
    causes: {library-conflict: 80}
    changes: [{env: MKL_THREADING_LAYER=GNU}]
  - name: qt-has-no-display
    source: messages
    match: ['Could not load the Qt platform plugin .xcb']
    says: Qt cannot open a window, because there is no display or its plug-in lacks a library.
    causes: {library-missing: 55, library-conflict: 50}
    fix: Without a display, set QT_QPA_PLATFORM=offscreen. Beside PyQt, use opencv-python-headless, which has no Qt of its own.
    changes: [{env: QT_QPA_PLATFORM=offscreen}]
