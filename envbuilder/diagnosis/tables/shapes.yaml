# How Python, the loader, compilers, shells and installers say that something is missing. failure.py reads this table.
sources:
  python: The messages of CPython 2.7 to 3.13, of importlib.metadata and of pkg_resources.
  system: The messages of glibc's loader, ctypes, gcc, nvcc, ld, pkg-config, CMake, sh and bash.
  installers: The messages of pip and uv.
  checks: Model-labelled, from the words with which packages check their own requirements.

# Python's regular expressions. The first row that matches counts. `missing` is the thing, and `holder` is the module,
# class or function that lacks it. A row with `anywhere` needs no exception around it.
shapes:
  - {kind: module, source: python, pattern: 'No module named [''"]?(?P<missing>\w[\w.]*)(?![\w.]*\W+\S+ is not a package)'}
  - {kind: name, source: python, pattern: 'cannot import name [''"]?(?P<missing>\w+)[''"]?(?: from (?:partially initialized module )?[''"]?(?P<holder>[\w.]+)[''"]?(?: \(most likely[^)]*\))?(?: \((?P<path>[^)]+))?)?'}
  - {kind: name, source: python, pattern: '[Mm]odule [''"]?(?P<holder>[\w.]+)[''"]? has no attribute [''"]?(?P<missing>\w+)'}
  - {kind: name, source: python, pattern: '''module'' object has no attribute ''(?P<missing>\w+)'}
  - {kind: name, source: checks, pattern: '^`?(?P<holder>[\w.]+)\.(?P<missing>\w+)(?:\(\))?`? (?:was|has been|is) (?:removed|deprecated)'}
  - {kind: attribute, source: python, pattern: '[''"](?P<holder>[\w.]+)[''"] (?:object )?has no attribute [''"](?P<missing>\w+)'}
  - {kind: argument, source: python, pattern: '(?P<holder>[\w.<>*]{1,120})\(\) got an unexpected keyword argument [''"](?P<missing>\w+)'}
  - {kind: required-argument, source: python, pattern: '(?P<holder>[\w.<>*]{1,120})\(\) missing \d+ required [\w-]+ arguments?: ''(?P<missing>\w+)'}
  - {kind: signature, source: python, pattern: '(?P<holder>[\w.<>*]{1,120})\(\) (?:takes [\w ]{1,40} arguments? (?:but|\(\d)|got multiple values for)'}
  - {kind: library, source: system, anywhere: true, pattern: 'error while loading shared libraries: (?P<missing>[\w.+-]+): cannot open'}
  - {kind: library, source: system, pattern: '(?P<missing>[\w.+-]{1,80}): (?:cannot open shared object file|无法打开共享)'}
  - {kind: library, source: checks, pattern: '(?:[Uu]nable to|[Cc]ould not|[Ff]ailed to|[Cc]annot) (?:load|find|locate) (?:the )?(?P<missing>[\w.+-]+) (?:shared )?library'}
  - {kind: library, source: checks, pattern: '(?P<missing>[\w+-]{1,40}) library not found'}
  - {kind: header, source: system, anywhere: true, pattern: '(?:error|错误)(?: C1083)?[:：] ?(?:Cannot open include file: )?''?(?P<missing>[\w./+-]{1,120})''?(?:[:：] ?(?:No such file or directory|没有那个文件)| file not found)(?<!\.py: No such file or directory)'}
  - {kind: header, source: system, anywhere: true, pattern: 'cannot open source file "(?P<missing>[\w./+-]{1,120})"'}
  - {kind: library, source: system, anywhere: true, pattern: 'cannot find (?P<missing>-l[\w.+-]+)'}
  - {kind: library, source: system, anywhere: true, pattern: '(?:Package |No package '')(?P<missing>[\w.+-]{1,60})(?: was not found in the pkg-config|'' found)'}
  - {kind: program, source: system, anywhere: true, pattern: '(?:sh: (?:line )?(?:\d+: )?|(?:line|行) \d+: )(?P<missing>[\w+-]{1,40})[:：] ?(?:(?:command )?not found|未找到命令)'}
  - {kind: program, source: system, anywhere: true, pattern: '(?:unable to execute|error: command) ''(?P<missing>[\w+-]{1,40})''(?: failed)?: No such file'}
  # A bare word in these is a program only if the table of system files has it.
  - {kind: program, source: python, if_known: true, anywhere: true, pattern: 'No such file or directory: b?''(?P<missing>[\w+-]{1,40})'''}
  - {kind: program, source: checks, if_known: true, anywhere: true, pattern: '(?i)(?:can.t find|could not find|cannot find|failed to execute|bad) (?:\w+Path\()?[''"`]?(?P<missing>[\w+-]{1,40})'}
  - {kind: program, source: checks, if_known: true, pattern: '(?P<missing>[\w+-]{1,40})[''"`]? (?:executable |binary )?(?:is |was )?(?:not (?:installed|found|available)|must be installed)'}
  - {kind: wheel, source: installers, anywhere: true, pattern: '(?<![\w.-])(?P<missing>[\w.-]{1,60})==(?P<holder>[\w.+!]+) has no (?:usable )?wheels'}
  - {kind: wheel, source: installers, anywhere: true, pattern: 'No matching distribution found for (?P<missing>[\w.-]{1,60})==(?P<holder>[\w.+!]+)'}
  - {kind: requirement, source: python, pattern: 'Requirement\.parse\(''(?P<missing>[\w.-]+[<>=!~][\w.,<>=!~*]+)'}
  - {kind: requirement, source: python, pattern: '(?:No package metadata was found for |The '')(?P<missing>[\w.,<>=!~-]+)(?:'' distribution was not found|$| )'}
  - {kind: requirement, source: checks, pattern: '(?<![\w.-])(?P<missing>[A-Za-z][\w-]{1,40} ?[<>=]= ?\d[\w.]*(?:, ?[<>=!]=? ?\d[\w.]*)*)`? is (?:required|needed)'}
  - {kind: requirement, source: checks, pattern: '(?i:requires?|needs?|install|upgrade to) (?:-U |--upgrade )?[`''"]?(?P<missing>[A-Za-z][\w-]{1,40} ?(?:[<>]=?|==) ?\d[\w.]*(?:, ?[<>=!]=? ?\d[\w.]*)*)'}
  - {kind: requirement, source: checks, pattern: '(?i)(?:requires?|needs?) (?P<missing>[A-Za-z][\w-]{1,40} (?:version )?v?\d+\.[\d.]+ or (?:newer|later|higher|above|greater|less|lower|older))'}
  - {kind: requirement, source: checks, if_known: true, pattern: '(?i)(?:upgrade|update) (?:your )?`?(?P<missing>[A-Za-z][\w-]{1,40}`? to (?:at least |version |>= ?)*v?\d+\.\d[\d.]*)'}
  - {kind: requirement, source: checks, pattern: 'pip3? install (?:-U |--upgrade )?[`''"]?(?P<missing>[A-Za-z][\w-]{1,40})(?![\w+:/-])'}
  - {kind: requirement, source: checks, pattern: 'requires the (?P<missing>[\w-]+) library but it was not found'}
  # A bare word in these is a package only if envbuilder's tables have it.
  - {kind: requirement, source: checks, if_known: true, pattern: '(?i)(?<![\w.-])(?P<missing>[\w-]{2,40})[''"`]? (?:package |library |module )?(?:is |was |seems to be )?(?:not (?:properly |correctly )?installed|must be installed|needs to be installed|is required)'}
  - {kind: requirement, source: checks, if_known: true, pattern: '(?i)(?:install|sure (?:that )?you have|find a working) (?:the )?[''"`]?(?P<missing>[\w-]{2,40})'}
  - {kind: requirement, source: checks, if_known: true, pattern: '(?i)requires (?:the )?[''"`](?P<missing>[\w-]{2,40})[''"`]'}

# The package whose build failed, the most trusted first.
builds:
  - {source: installers, pattern: 'Failed to (?:download and )?build `(?P<name>[\w.-]+)'}
  - {source: installers, pattern: '(?:Failed building wheel|Could not build wheels) for (?P<name>\w[\w.-]*)'}
  - {source: installers, pattern: '(?:Building wheel|setup\.py install) for (?P<name>[\w.-]+)[^\n]{0,30}(?:\.\.\. error|did not run|status .error)'}
  - {source: installers, pattern: 'error in (?P<name>[\w.-]+) setup command'}
  - {source: installers, pattern: 'pip-(?:install|wheel|download)-\w+[/\\]+(?P<name>\w[\w.-]*?)(?:_[0-9a-f]{32})?[/\\]'}
  - {source: installers, pattern: '(?s)(?:Collecting (?P<name>[\w.-]+)(?:(?!Collecting ).){0,3000}?|Processing \S*?(?P<file>[\w.-]+?)-\d[^/\s]*\s(?:(?!Processing ).){0,3000}?)?(?:subprocess-exited-with-error|metadata-generation-failed)'}

# Exceptions that only report that another process or an earlier step failed. Matched against `Type: message`.
wrappers:
  source: checks
  patterns:
    - '^(?:ChildFailed|CalledProcess|ProcessExited|Signal|BrokenPipe|EngineDead|Compile|Link|DistutilsExec)(?:Error|Exception)'
    - '^KeyboardInterrupt'
    - '(?i)see (?:the )?(?:root cause|error|stack trace|traceback) above|Error (?:compiling objects for|building) extension'

# A missing attribute of these classes means that the program passed a wrong value. Python's built-in classes count too.
everyday_classes:
  source: checks
  names: [NoneType, function, method, generator, builtin_function_or_method, Namespace, OrderedDict, EasyDict, PosixPath,
          WindowsPath, ndarray, float32, float64, int64, Tensor, Parameter, Sequential, DataParallel, DistributedDataParallel,
          Subset, DataLoader]

# These packages check the data that they are given, so their ValueError says nothing about versions.
data_packages:
  source: checks
  names: [numpy, scipy, pandas, scikit-learn, pillow, matplotlib, opencv-python, torch, torchvision, tensorflow, keras,
          jax, einops]

# The names under which modules are usually imported.
aliases:
  source: checks
  names: {np: numpy, pd: pandas, tf: tensorflow, plt: matplotlib.pyplot, sns: seaborn, nx: networkx, jnp: jax.numpy,
          nn: torch.nn, F: torch.nn.functional, pl: pytorch_lightning, gr: gradio, o3d: open3d, Image: PIL.Image}
