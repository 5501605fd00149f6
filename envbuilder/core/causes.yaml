# Every cause that a command can give, with its default fix. causes.py describes the keys.
# Scripts match on these names, so renaming one needs an upgrade step in the changelog.

# Faults of a GPU environment, which `diagnose` can also read from a log.
driver-too-old:
  suspicion: the driver is older than this CUDA needs
  fix: Upgrade the NVIDIA driver, or use a build for an older CUDA.
  check: run `nvidia-smi`; its "CUDA Version" must reach the CUDA that the program was built with.
  rebuild: true
driver-dropped-gpu:
  suspicion: the driver no longer supports this GPU
  fix: Install the legacy driver branch that supports the GPU.
  check: run `sudo dmesg | grep NVRM`, which names the branch that the GPU needs.
driver-not-loaded:
  suspicion: the NVIDIA driver is not installed, or its kernel module is not loaded
  fix: >-
    Install the NVIDIA driver and reboot. After a kernel update, rebuild its module with
    `sudo dkms autoinstall`; under Secure Boot the module must be signed.
  check: run `nvidia-smi` on the host; it lists the GPUs only when the driver is loaded.
driver-library-mismatch:
  suspicion: the driver's libraries and its loaded kernel module are of different versions
  fix: >-
    Reboot: an updated driver does not replace the module that is loaded. If that does not help, remove
    every NVIDIA driver package and install one version.
  check: run `nvidia-smi`; it then fails with "Driver/library version mismatch".
gpu-unavailable:
  suspicion: the GPU is hidden from this process, or cannot be opened
  fix: >-
    Check CUDA_VISIBLE_DEVICES, the job's request for GPUs, and the permissions of /dev/nvidia*. A GPU in MIG
    mode needs an instance: name one from `nvidia-smi -L`.
  check: run `envbuilder detect` in the same shell, job or container.
gpu-fault:
  suspicion: the GPU itself has failed
  fix: Reboot, then check the card's power, cooling and seating.
  check: run `sudo dmesg | grep Xid`.
arch-not-in-build:
  suspicion: the build has no code for this GPU
  fix: Install a build with code for this GPU, or compile for its architecture. The GPU may be too old for the build as well as too new.
  check: run `envbuilder inspect PATH` on the library or environment.
  rebuild: true
toolkit-lacks-arch:
  suspicion: the CUDA compiler in use does not know this GPU
  fix: Use a toolkit that targets the GPU, and point PATH and CUDA_HOME at it.
  check: run `nvcc --list-gpu-arch` and look for the GPU's architecture.
  rebuild: true
compiler-unsupported:
  suspicion: nvcc does not support this host compiler or its headers
  fix: Give nvcc a compiler that it supports (`-ccbin`, CUDAHOSTCXX), or use a newer CUDA.
  check: run `nvcc --version; g++ --version`, and add the output to the log.
  rebuild: true
compiler-missing:
  suspicion: a build tool is not installed
  fix: Install the C++ compiler and build tools, and put them on PATH.
  check: run `which g++ ninja`.
  rebuild: true
cudnn-mismatch:
  suspicion: this cuDNN does not fit the framework, CUDA or the GPU
  fix: Install the cuDNN release that the framework was built with, for the same CUDA.
  check: run `LD_DEBUG=libs COMMAND 2>&1 | grep 'init.*libcudnn'` to see which cuDNN is loaded.
  rebuild: true
library-missing:
  suspicion: a CUDA or cuDNN library is missing, or is not on the library path
  fix: Install the CUDA and cuDNN versions that the program was built for, and put their folder on the library path.
  check: run `LD_DEBUG=libs COMMAND 2>&1 | grep -E 'libcu|libnv'` to see what is looked for and found.
  rebuild: true
library-conflict:
  suspicion: a second copy of a library is loaded in place of the right one
  fix: Take other copies off the library path (`unset LD_LIBRARY_PATH LD_PRELOAD`), and install everything for one CUDA version.
  check: run `env -u LD_LIBRARY_PATH -u LD_PRELOAD COMMAND`; if that works, the path held the wrong copy.
  rebuild: true
extension-abi-mismatch:
  suspicion: a compiled package was built for another release of the framework, or for another CUDA
  fix: Install a build of the package for this framework and CUDA, or compile it against them.
  check: run `envbuilder diagnose --here` in that environment.
  rebuild: true
package-conflict:
  suspicion: the installed Python packages do not fit each other
  fix: Install the packages together into a new environment.
  check: run `python -m pip check`.
  rebuild: true
package-missing:
  suspicion: a Python package or a program is not installed
  fix: Install it into the environment that runs the program.
  check: run `python -m pip list` with the Python that runs the program.
  rebuild: true
glibc-too-old:
  suspicion: the system's C library is older than the packages need
  fix: Use a container, or packages built for this system.
  check: run `ldd --version`.
  rebuild: true
cpu-only-build:
  suspicion: the framework was installed without GPU support
  fix: Uninstall it and install its CUDA build; `envbuilder plan` finds one that fits.
  check: run `envbuilder smoke --local` with that Python.
  rebuild: true
container-runtime-missing:
  suspicion: the container was started without the GPU
  fix: >-
    Start the container with `--gpus all`. That needs the NVIDIA Container Toolkit on the host, then
    `sudo nvidia-ctk runtime configure --runtime=docker` and a restart of Docker.
  check: run `nvidia-smi` on the host, then in the container; it then works on the host alone.
opencl-icd-missing:
  suspicion: no OpenCL driver is registered
  fix: >-
    Install the GPU vendor's OpenCL driver, and an ICD loader such as ocl-icd. NVIDIA's comes with its driver, and is
    registered by the line `libnvidia-opencl.so.1` in /etc/OpenCL/vendors/nvidia.icd.
  check: run `clinfo -l`, which should list the platform NVIDIA CUDA.
  rebuild: true
out-of-memory:
  suspicion: the GPU's memory is full
  fix: Stop other processes on the GPU, use a smaller batch or model, and keep the framework from reserving all memory at its start.
  check: run `nvidia-smi --query-gpu=memory.used,memory.total --format=csv -l 1` beside the program.
shm-too-small:
  suspicion: /dev/shm is too small; Docker gives a container 64 MB
  fix: Start the container with `--shm-size=8g` or `--ipc=host`; `envbuilder run` gives it enough. On Kubernetes, mount a memory-backed emptyDir at /dev/shm.
  check: run `df -h /dev/shm` where the program runs.
nccl-failure:
  suspicion: NCCL cannot connect the GPUs or the nodes
  fix: >-
    Run again with NCCL_DEBUG=INFO and read the first `NCCL WARN` of any rank. On one machine, try NCCL_P2P_DISABLE=1;
    across machines, set NCCL_SOCKET_IFNAME to the interface that joins them, and try NCCL_IB_DISABLE=1.
  check: run with NCCL_DEBUG=INFO, and diagnose that log.
fabric-manager:
  suspicion: Fabric Manager, which NVSwitch machines need, is not running
  fix: Install the nvidia-fabricmanager of exactly the driver's version, then `sudo systemctl enable --now nvidia-fabricmanager`.
  check: run `systemctl status nvidia-fabricmanager`.
stale-build-lock:
  suspicion: the program waits for a lock that a killed compile left behind
  fix: Make sure that no compile is running, then delete the lock file from the framework's cache folder.
  check: run `py-spy dump --pid PID` while it hangs, and look for a wait on a lock file.

# Any command.
bad-input: {fix: "Correct the argument or the file that the message names."}
incompatible: {fix: "Change --framework, --cuda or --python, or plan for another --gpu or --driver."}
unavailable: {fix: "Start or repair the missing program or service, and try again."}
disk-full: {fix: "Free some space; `envbuilder clean` lists what can go."}

# The host and its container engine.
no-gpu: {fix: "To plan for another machine, pass --gpu and --driver, or --host."}
driver-failed: {fix: "Read `sudo dmesg | grep NVRM`."}
driver-hung: {fix: "Look for Xid errors in `sudo dmesg`, and reboot."}
permission-denied: {fix: "Join the group that owns /dev/nvidiactl, and log in again."}
gpu-ambiguous: {fix: "Give the GPU's full name or its compute capability."}
gpu-unknown: {fix: "Give the compute capability, as in --gpu sm_86."}
gpu-unsupported: {fix: "Use an NVIDIA GPU, or the instructions of this GPU's vendor."}
system-unsupported: {fix: "Run envbuilder in WSL2."}
gpus-hidden: {fix: "Unset CUDA_VISIBLE_DEVICES, or pass --devices all."}
mig-without-instances: {fix: "Create a MIG instance with `nvidia-smi mig -cgi PROFILE -C`, or leave MIG mode with `nvidia-smi -mig 0`."}
engine-missing: {fix: "Install Docker or Podman, or install into a folder with --prefix."}
engine-stopped: {fix: "Start the container engine, as with `sudo systemctl start docker`."}
engine-forbidden: {fix: "Join the group that owns the engine's socket, and log in again."}
engine-unreachable: {fix: "Check DOCKER_HOST and the Docker context."}
engine-error: {fix: "Read the engine's log, as with `journalctl -u docker`."}
engine-remote: {fix: "Run `envbuilder detect` on the engine's machine to see its GPUs."}

# Planning.
cpu-unsupported: {fix: "Lock for this processor with --machine."}
compiler-unavailable: {fix: "Choose a newer CUDA with --cuda."}
extension-not-compiled: {fix: "Build again with another compiler, as in --gcc 11."}
python-unsupported: {fix: "Choose a Python that `envbuilder recipes NAME` lists for the build, with --python."}
version-unlisted: {fix: "Choose a version that `envbuilder recipes` lists."}
pin-conflict: {fix: "Loosen one of the pins that the message names."}
driver-assumed: {fix: "Give the driver's whole version, as nvidia-smi shows it."}
driver-unknown: {fix: "Run `envbuilder smoke` after the build, and upgrade envbuilder."}
held-back: {fix: "To take another version, run `envbuilder add NAME==VERSION`."}
known-break: {fix: "Run `envbuilder smoke`, and pin other releases if the project is affected."}
build-caveat: {fix: "Run `envbuilder smoke` on the GPU, and check the project's results."}
known-fault: {fix: "Choose a release without this fault, with --framework NAME==VERSION."}
ptx-jit: {fix: ""}
mixed-gpus: {fix: "Leave the oldest GPU out with --devices."}
hosts-conflict: {fix: "Build one environment for each group of hosts, and give each its own --host files."}
host-unserved: {fix: "Leave those hosts out, or change what their refusal names."}
newer-on-vendor-index: {fix: "To take the newer build, pass --framework NAME==VERSION."}

# Reading a project.
not-editable: {fix: "After you edit the package, run `envbuilder build` again."}
set-aside: {fix: "Apply your changes again from the folder that is named, and then delete it."}
folder-in-use: {fix: "Stop the programs that run from the folder, or install into another one."}
project-index: {fix: "Check that you trust the project's indexes."}
not-reproduced: {fix: "Add what the project needs with --with or --with-conda."}
taken-from-readme: {fix: "To use a list alone, give that file to --from."}
step-skipped: {fix: "If you need the step, pass its packages with --with."}
build-step: {fix: "Run the command in its folder with `envbuilder run -- COMMAND`."}
not-applicable: {fix: ""}
compiled-at-build-time: {fix: ""}
compiled-at-run-time: {fix: ""}
pin-changed: {fix: "Update the project's pins to match the plan."}
framework-moved: {fix: "Check the project's results, or insist on a version with --framework."}
newer-than-date: {fix: "If the project fails, set another date with --as-of."}
code-unread: {fix: "If the file needs a package, add it with --with."}
import-undeclared: {fix: "Declare the package in the project's files, or add it with --with."}
include-loop: {fix: "Remove the line that includes the file again."}
local-package-missing: {fix: "Put the package at its path, and plan again."}
gpu-package-mismatch: {fix: "Choose a release for the plan's CUDA, or another CUDA with --cuda."}
gpu-package-unchecked: {fix: "Run `envbuilder inspect` on the built environment."}

# Locking, building, verifying and exporting.
unsolvable: {fix: "Loosen the requirements that the solver names."}
network: {fix: "Check the connection, the proxy variables such as HTTPS_PROXY, and the mirror, then try again."}
certificate-untrusted: {fix: "Set SSL_CERT_FILE to a bundle with your network's certificate."}
source-forbidden: {fix: "Check the credentials for this source, in its address or in ~/.netrc, and the proxy's."}
source-lacks-file: {fix: "Check the mirror's address, or lock again with --upgrade."}
hash-mismatch: {fix: "Check the mirror: it served other bytes than the lock names."}
cache-unwritable: {fix: "Make the cache folder writable, or set ENVBUILDER_CACHE_DIR."}
gpu-degraded: {fix: "Check the GPU's cooling, power and links with `nvidia-smi -q`."}
files-skipped: {fix: "To have a skipped file read, name it on the command line."}
report-incomplete: {fix: "Save nvidia-smi's whole output, or name the GPU with --gpu and --driver."}
driver-lacks-cuda: {fix: "Install the driver's CUDA library, libcuda.so.1."}
wrong-platform: {fix: "Take the build for this operating system and processor."}
library-absent: {fix: "Install the library, unless the machine supplies it."}
push-unrecorded: {fix: "Pass --pushed-as to `envbuilder export`."}
consent-needed: {fix: "Agree in a terminal, or pass --trust."}
not-confined: {fix: "For a project that you do not trust, use `envbuilder build`."}
link-unshared: {fix: "Share the link's target with --volume."}
lock-damaged: {fix: "Restore the lock from version control, or delete it and lock again."}
bundle-damaged: {fix: "Copy the bundle again, or make another with `envbuilder export bundle`."}
lock-outdated: {fix: "Run `envbuilder lock`."}
options-dropped: {fix: "Repeat the options, or save them with `envbuilder init`."}
sources-changed: {fix: "Run `envbuilder lock`."}
base-unavailable: {fix: "Name another base image with --base, or make one with --bootstrap-base."}
mmdebstrap-missing: {fix: "Install mmdebstrap, as with `sudo apt install mmdebstrap`."}
build-failed: {fix: "Correct what the log names, and build again."}
secret-left-out: {fix: "Set the variable in your shell."}
not-built: {fix: "Run `envbuilder build`."}
library-damaged: {fix: "Download or build the file again."}
differs-from-lock: {fix: "Run `envbuilder verify --repair` for a folder, or `envbuilder build --no-cache` for an image."}
apptainer-missing: {fix: "Install Apptainer."}
apptainer-failed: {fix: "Correct what Apptainer's output names, and export again."}

# Smoke tests.
wrong-numbers:
  fix: >-
    Try another GPU with --devices, and look for Xid errors with `sudo dmesg | grep NVRM`. If every GPU fails,
    run `envbuilder inspect`: a kernel with no code for the GPU can fail silently.
recipe-incomplete: {fix: "Correct the script; docs/contributing/recipes.md lists what it must do."}
hang: {fix: "The traceback shows what the test waited for. If that step is only slow, raise --idle-limit."}
timeout: {fix: "Raise --timeout. A first run may compile for many minutes."}
stage-failed: {fix: "Read the last lines of its output. `envbuilder run` opens a shell in the environment."}
import-failed: {fix: "Add or pin the package with --with."}
optional-import-failed: {fix: "If you need it, add or pin its package with --with."}
command-failed: {fix: "Read the last lines of its output. The project is read-only here, and there is no network."}
code-must-change: {fix: "Edit the line that the message names, and run `envbuilder up` again."}
not-repaired: {fix: "Read the failure above it. You can write a [[repair]] of your own in envbuilder.toml."}
project-unchecked: {fix: "Run `envbuilder smoke` in the project's folder."}
probe-stopped: {fix: "Check that the environment's Python starts, that there is a writable temporary folder, and that the job was not ended."}
no-answer: {fix: "If the job is still waiting or running, collect again later. Otherwise the scheduler knows why."}
