sources:
  baton: pytorch/pytorch issues 59146, 189245; reproduced with lava-dl, on CPU tensors, by killing its compile; lava-nc/lava-dl issue 55
  extensions: https://github.com/NVlabs/nvdiffrec/issues/39; https://github.com/zhou13/neurvps/issues/1
  jittor: Jittor 1.3.11.0 (jittor_utils/lock.py)
  waits: ModelCloud/GPTQModel issue 3015

signatures:
  - name: waits-on-baton
    source: baton
    match: ['FileBaton\.wait', 'file_baton\.py\W* (?:line)? \d+,? in wait', 'wait \(\S*file_baton\.py', '\bbaton\.wait\(', 'Lock file exists in build directory', 'file_baton\.py in wait']
    says: The program waits for the lock of an extension's build folder. A compile that is killed leaves it behind for ever.
    causes: {stale-build-lock: 85}
    fix: &clear-lock >-
      If `pgrep -a 'ninja|nvcc'` shows no compile, list the locks with
      `find ${{TORCH_EXTENSIONS_DIR:-~/.cache/torch_extensions}} -name lock` and delete them.
  - name: hang
    source: baton
    match: &hang
      - '\b(?:hangs?|hanging|hung|stuck|stucked|freezes?|frozen|deadlock\w*|for ever|indefinitely|nothing happens|nothing (?:after|else|more)|no response|stalls?|waits|no progress|never (?:returns|finishes|continues)|no (?:further|more|other) output)\b'
      - '卡住'
      - '卡死'
      - '卡在'
      - '无响应'
      - '一直等'
      - '没(?:有)?反应'
      - '不动'
      - '\bKeyboardInterrupt\b'
      - '\bstops (?:at|here|there|after|responding)\b'
      - '(?:not|n''t|never) (?:gets? past|continue|proceed|progress|finish|return)\b'
      - '\bno more progress'
      - '\b(?:keeps?|still) running .. no (?:result|output)'
      - '\bCtrl[-+ ]C\b'
      - '\bno \w+ (?:in|for|after) \d+ (?:min|hour)'
      - '\bnothing (?:is|gets) (?:printed|logged)'
      - '\bsits (?:there|at|here)'
    tags: [failure]
  - name: earlier-run-was-killed
    source: baton
    match: ['\b(?:previous|earlier|last|first) (?:run|job|build|attempt) (?:was|got|had been) (?:killed|interrupted|cancell?ed|aborted)']
    masks: true
    shifts: {stale-build-lock: 15}
  - name: hang-while-loading-extension
    source: extensions
    match:
      - 'as PyTorch extensions root'
      - 'cpp_extension(?:\.load|\.py\W* line \d+,? in (?:load|_jit_compile))'
      - 'Setting up PyTorch plugin'
      - '\b(?:Loading|Compiling) \S+ extension'
      - '\bJIT (?:load|compil|op)'
      - 'cpp_extension import load'
    needs: [hang]
    says: The program hangs where an extension is compiled or loaded. That step waits for ever on a lock that a killed compile left.
    causes: {stale-build-lock: 58}
    fix: *clear-lock
  - name: hang-in-compiling-layers
    source: baton
    match: *hang
    needs: [lava-dl]
    says: The program hangs without an error. This framework compiles extensions at first use, also in the backward pass, and waits for ever on a lock that a killed compile left.
    causes: {stale-build-lock: 45}
    fix: *clear-lock
  - name: waits-on-cache-lock
    source: jittor
    match: ['jittor_utils[/\\]lock\.py\W* (?:line)? \d+,? in lock\b', '\bjittor\.lock\b']
    needs: [hang]
    says: The program waits for the lock of the framework's compile cache, which another process holds.
    causes: {stale-build-lock: 70}
    fix: Find the holder with `fuser -v ~/.cache/jittor/jittor.lock` and end it; then delete that file.
  - name: extension-got-further
    source: extensions
    match: ['(?:Loading|Building) extension module', 'Emitting ninja build file', 'Detected CUDA files', 'Creating extension directory']
  - name: nothing-after-extension-root
    source: extensions
    match: ['as PyTorch extensions root']
    unless: [extension-got-further, own-bug]
    says: Nothing follows the start of an extension's build. That step waits for ever on a lock that a killed compile left.
    causes: {stale-build-lock: 35}
    fix: *clear-lock
  - name: hang-at-import
    source: jittor
    match: ['\bimport jittor\b', '\bJittor\(\d']
    needs: [hang]
    unless: [core-compiled]
    says: The program hangs at its start, where it waits for the lock of its compile cache.
    causes: {stale-build-lock: 42}
    fix: Find the holder with `fuser -v ~/.cache/jittor/jittor.lock` and end it; then delete that file.
  - name: waits-on-some-lock
    source: waits
    match:
      - 'Waiting (?:for|on|to acquire) (?:the|an?|existing|file)* lock'
      - '\block file .. (?:exists|left|remains)'
      - 'torch_extensions\S*/lock\b'
      - '\bfilelock\S+ line \d+,? in acquire'
    unless: [own-bug]
    says: The program waits for a lock, which a killed process may have left.
    causes: {stale-build-lock: 50}
