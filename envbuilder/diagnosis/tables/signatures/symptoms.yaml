# What people say went wrong, or right. A symptom has little weight, so the versions in the log decide.
sources:
  prose: What people write beside their logs, in the reports that the other tables cite.
  unused: PaddlePaddle/PaddleOCR issues 11832, 16093; tensorflow/tensorflow issue 35113; YoshitakaMo/localcolabfold issue 281
  cpu: PaddlePaddle/Paddle issues 11997, 26009, 34434; PaddlePaddle/PaddleNLP issue 5105; pjreddie/darknet issue 1569
  crash: PaddlePaddle/Paddle issues 11997, 18829; Jittor/jittor issue 361
  order: Jittor/jittor issues 60, 514; pytorch/pytorch issue 2572
  memory: PaddlePaddle/Paddle issue 20087; jax-ml/jax issues 23145, 37923

signatures:
  - name: failure
    source: prose
    match:
      - '(?:error|exception)s?\b'
      - '\b(?:could not|cannot|unable to) (?:load|open|locate|link|dynamically)'
      - 'could not find cudnn[a-z]'
      - '\bfail(?:s|ed|ure|ing)?\b'
      - '\b(?:Traceback|Aborted|Segmentation fault|crash(?:es|ed)?|fatal|not found)\b'
      - "(?:not|n't) (?:work|run|build|compile|detect)"
      - '(?:报错|错误|失败|无法|不能)'
      - '\b(?:wrong|empty|garbage) (?:results?|output)'
      - '(?:闪退|崩溃|异常|为空|段错误)'
      - '\bbad (?:results?|output)'
      - 'EnforceNotMet'
      - '\b(?:loss\w*|outputs?|results?) (?:is|are|becomes?|=|:)? (?:all)? (?:nan|empty|zeros|wrong)\b'
      - '\bnan loss'
      - '\b(?:detects|predicts) nothing'
      - '结果.{0,3}(?:空的|不对|不正确|不一致)'
  - name: run-failed  # as programs print it, where `failure` also takes prose
    source: crash
    match:
      - '\b(?:Runtime|OS|Import|ModuleNotFound|Assertion|System|Internal|Unknown|Timeout|Environment|Accelerator|CalledProcess|ChildFailed|DistBackend)Error: \S'
      - '\bSegmentation fault|\(core dumped\)|\bterminate called\b|\bFatal Python error|\bCheck failed:'
      - '\b(?:fatal|CMake) error\b'
      - '\berror: (?:command|subprocess-exited)|\bFailed (?:building wheel|to build)|\bmake(?:\[\d\])?: \*\*\*'
      - '\bError response from daemon|\bOCI runtime \w+ failed|\bCrashLoopBackOff'
      - '\bexit(?:ed with)? (?:code|status):? -?[1-9]'
      - '\bNVRM: .. (?:fail|error)'
      - 'Traceback \(most recent call last\)'
      - '\b(?:Caught|received|killed by|died with|exited on) signal:? (?:\d|SIG)|\bSIG(?:ABRT|FPE|ILL|SEGV|KILL)\b'
      - '\bFloating point exception|\bIllegal instruction|\bexitcode : -?[1-9]|\bpanicked at\b'
      - '\.py: error: \w'
    tags: [run-failed]
  - name: failure-denied
    source: prose
    match: ['\b(?:no|without|zero|0) (?:any)? (?:errors?|failures?)\b', '(?:没有?|无|不会?)(?:任何)?(?:报错|错误)']
    masks: true
  - name: run-succeeded
    source: prose
    match:
      - 'works well on \d+ GPU'
      - '\bRan \d+ tests? in \S+ OK\b'
      - '\b(?:Result =|Test) PASS'
      - '\[ PASSED \]'
      - '\b(?:training|inference|everything|it|the (?:run|job|model|script)) (?:still|then|now)? (?:works|runs|trains|completes?|finishe[sd]|converges|succeeds)\b'
      - '\b(?:works|runs|trains|running|working) (?:fine|well|normally|correctly|as expected)'
      - '(?:运行|训练|推理|结果|一切)正常'
      - '正常(?:运行|训练|推理)'
  - name: gpu-asked-for
    source: prose
    match:
      - 'deserialize object on a CUDA device'
      - '\buse_gpu\W* (?:True|1)\b'
      - 'Invalid CUDA .. requested'
      - '\.cuda\(\)'
      - '\bnvidia-smi (?:works|is fine|runs|shows|正常)'
      - '\bmy (?:NVIDIA)? (?:GPU|graphics card)\b'
      - 'list_physical_devices\(\W*GPU'
      - '\bjax\[(?:cuda|gpu)'
      - '\b(?:tensorflow|paddlepaddle)[-_]gpu\b'
      - '(?:有|我的)显卡'
      - '\bjaxlib .. cuda\d'
      - 'cuda\.is_available\(\)'
      - '\bNum GPUs\b'
      - '\blist_local_devices\b'
      - '''CUDAExecutionProvider'''
    tags: [gpu-wanted]
  - name: gpu-said-unused
    source: unused
    match:
      - '(?:not|n''t|never) (?:detect|see|find|recogni[sz]e|use|using|utili[sz]e|list|show|pick up)\w* (?:the|my|any|a)? (?:NVIDIA)? (?:GPUs?|card)\b'
      - '\bGPUs? (?:is|are|was)? (?:not|n''t|never) (?:being)? (?:detected|found|recogni[sz]ed|used|available|listed|visible|shown)'
      - '\bno GPUs? (?:was|were)? (?:detected|found)\W* (?:will be)? (?:using|falling back to|running on) (?:the)? CPU'
      - '\bGPU (?:is|stays|remains|sits) (?:idle|unused)'
      - '\bGPU (?:usage|utili[sz]ation|load|memory) .. (?:is|at|stays|remains) (?:0|zero)\b'
      - '\b(?:only|still|always|then|just) (?:runs?|running|uses?|using|trains?|sees?|lists?|finds?|shows?) (?:on)? (?:the|a)? CPU'
      - '\b(?:runs?|running|trains?|training|uses?|using) (?:on)? (?:the)? CPU (?:only|instead|rather|although|despite|even|\.)'
      - '\bonly (?:on)? (?:the|a)? CPU (?:is)? (?:used|listed|shown|busy|detected|found|visible|\.)'
      - '(?:检测不到|识别不到|找不到|看不到|无法(?:使用|调用|识别)|不能使用|用不了|(?:没有?|未)(?:使用|调用|用)到?) (?:GPU|显卡)'
      - '(?:GPU|显存|显卡)的?(?:占用|利用率|使用率) .. (?:为|是) 0'
      - '(?:只|还是|仍然?|一直)(?:在|是)?(?:使?用|跑在?)的?(?:是)? CPU'
      - 'GPU .. 速度(?:都是)?一样'
    unless: [own-bug, gpu-worked, cuda-available, hang, machine-without-gpu]
    says: The report says that the GPU is not used.
    causes: {cpu-only-build: 42, driver-too-old: 36, library-missing: 25, container-runtime-missing: 22}
    tags: [gpu-unused, gpu-wanted, failure]
  - name: works-on-cpu
    source: cpu
    match:
      - '\bCPU (?:mode|runs?|build|version|inference|training)? (?:is|are|\w+s)? (?:works?|fine|OK|correct)'
      - '\b(?:works|fine|OK|correct) .. (?:on|with|using) (?:the)? CPU'
      - '\bonly (?:on|with) (?:the)? GPU'
      - '\bCPU .. (?:正常|可以|没问题|正确)'
    needs: [failure]
    unless: [own-bug, plain-exception]
    says: The program fails only on the GPU.
    causes: {cudnn-mismatch: 23, arch-not-in-build: 22}
  - name: native-crash
    source: crash
    match: ['Segmentation fault', '\bsegfaults?\b', '\bSIGSEGV\b', '段错误', '\bIOT instruction', '\b0xC0000005\b']
    needs: [framework-known]
    unless: [own-bug]
    says: The process crashed in native code. A bug can do that, and so can libraries that do not fit each other.
    causes: {library-conflict: 22, cudnn-mismatch: 21}
    tags: [failure]
  - name: heap-corrupted
    source: order
    match: ['(?:munmap_chunk|free)\(\): invalid (?:pointer|size)', 'double free or corruption', 'cannot (?:load any more object with|allocate memory in) static TLS']
    needs: [framework-known]
    unless: [own-bug]
    says: The C library aborted the process, as it does when two packages bring their own copies of one runtime.
    causes: {library-conflict: 42}
    fix: Change the order of the imports, or keep the packages in separate environments.
    tags: [failure]
  - name: depends-on-other-import
    source: order
    match: ['\bimport order', '\border of (?:the)? imports', '\b(?:after|before) importing', '\bis imported (?:first|before|after)', 'import .. 顺序', '同时 (?:import|导入)']
    shifts: {library-conflict: 20}
  - name: memory-ruled-out
    source: memory
    match:
      - 'XLA_PYTHON_CLIENT_PREALLOCATE\W*false'
      - 'TF_FORCE_GPU_ALLOW_GROWTH\W*true'
      - '(?:allow|memory)[_ ]growth .. (?:not help|n''t help|no (?:effect|difference|change))'
      - 'Memory usage: (?:[2-9]\d{9}|\d{11,12}) bytes free'
      - '\b(?:plenty|lots) of (?:free)? (?:GPU)? (?:memory|VRAM)'
      - '\b(?:tiny|trivial) (?:array|input|matrix|model|tensor)'
      - '显存(?:充足|足够|够用)'
    shifts: {out-of-memory: -15, library-missing: 5}
  - name: memory-in-doubt
    source: memory
    match:
      - '\b(?:smaller|lower|reduc\w+) (?:the)? (?:batch|input|image|model)s? .. (?:work|run|help|fine|fix)'
      - '\b(?:another|other|second) (?:process|job|notebook|kernel)\w* .. (?:GPU|running)'
      - '\b(?:shared|shares the|same) GPU'
      - '(?:调小|减小|降低) batch'
    shifts: {out-of-memory: 15}
