sources:
  moby: moby/moby (daemon/devices.go, devices_nvidia_linux.go, devices_amd_linux.go, cdi.go); NVIDIA/k8s-device-plugin issue 1470; NVIDIA/nvidia-container-toolkit issue 63
  toolkit: NVIDIA/cloud-native-docs (container-toolkit/troubleshooting.md); NVIDIA/nvidia-docker issues 753, 1496, 1692, 1768
  wsl: https://github.com/NVIDIA/nvidia-container-toolkit/issues/289
  ngc: https://github.com/NVIDIA/nvidia-docker/issues/1071
  no-smi: https://github.com/docker/for-win/issues/10524; https://github.com/nix-community/NixOS-WSL/issues/578
  old: NVIDIA/nvidia-docker issues 80, 1165; Sygil-Dev/sygil-webui issue 490; ocdevel/gnothi issue 132
  source: NVIDIA/nvidia-container-toolkit at d34b3046 (internal/modifier, pkg/nvcdi, cmd/nvidia-container-runtime-hook); NVIDIA/libnvidia-container (src/cli/configure.c)
  plugin: NVIDIA/k8s-device-plugin at 1b826acc6 (cmd/nvidia-device-plugin, internal/plugin, internal/rm)
  crun: https://github.com/NVIDIA/nvidia-container-toolkit/issues/692
  forgotten: https://github.com/PaddlePaddle/book/issues/272

signatures:
  - name: no-gpu-hook
    source: moby
    match:
      - 'could not select device driver .. with capabilities'
      - 'no known GPU vendor found'
      - 'AMD CDI spec not found'
      - 'nvidia-(?:container-[\w-]+|docker|ctk)\W*: (?:executable file not found|no such file or directory|command not found)'
      - 'error executing hook \W*\S*nvidia-container'
      - 'nvidia-container-[\w-]+\W* (?:is)? not (?:found|installed)'
      - 'stat nvidia\.com/gpu=\w+: no such file'
    says: The container engine cannot hand out GPUs, since it found no NVIDIA Container Toolkit when it started.
    causes: {container-runtime-missing: 95}
    fix: Install the package nvidia-container-toolkit on the host, then `sudo nvidia-ctk runtime configure --runtime=docker && sudo systemctl restart docker`.
  - name: runtime-not-registered
    source: moby
    match:
      - 'Unknown runtime specified nvidia'
      - 'no runtime for \W*nvidia\W* is configured'
      - 'RuntimeHandler \W*nvidia\W* not supported'
      - 'unknown or invalid runtime name: \W*nvidia'
      - 'OCI runtime \W*nvidia\W* not found'
      - 'RuntimeClass \W*nvidia\W* not found'
    says: The container engine has no runtime named nvidia.
    causes: {container-runtime-missing: 95}
    fix: Install the NVIDIA Container Toolkit, run `sudo nvidia-ctk runtime configure --runtime=docker`, and restart Docker.
  - name: no-cdi-spec
    source: moby
    match: ['unresolvable CDI devices']
    says: No CDI specification describes the GPU that was asked for.
    causes: {container-runtime-missing: 95}
    fix: Run `sudo nvidia-ctk cdi generate --output=/etc/cdi/nvidia.yaml`, and again after each driver update.
  - name: hook-called-directly
    source: toolkit
    match: ['invoking the NVIDIA Container Runtime Hook directly']
    says: This host's toolkit is in CSV or CDI mode, where `--gpus` does not work.
    causes: {container-runtime-missing: 95}
    fix: Start the container with `--runtime=nvidia`.
  - name: image-needs-newer-driver
    source: toolkit
    match: ['unsatisfied condition: cuda (?:>=|\\+u003e=) <needed>']
    says: The image demands a driver that supports CUDA {needed}, and the host's is older.
    causes: {driver-too-old: 95}
    fix: Upgrade the host's driver, or use an image for an older CUDA.
  - name: image-needs-other-gpu
    source: toolkit
    match: ['unsatisfied condition: (?:brand|driver) [=<>]']
    says: The image's CUDA is too new for the host's driver, which it would accept on data-center GPUs only.
    causes: {driver-too-old: 90}
    fix: Upgrade the host's driver, or use an image for an older CUDA.
  - name: hook-cannot-reach-driver
    source: toolkit
    match: ['initialization error: (?:driver error: (?:failed to process request|timed out)|cuda error: (?:unknown error|no cuda-capable))', 'driver rpc error']
    says: The container toolkit cannot reach the host's driver.
    causes: {driver-not-loaded: 70}
    masks: true
  - name: hook-finds-no-driver
    source: toolkit
    match: ['initialization error: load library failed: libnvidia-ml\.so']
    masks: true
    says: The container toolkit finds no driver library where the engine runs.
    causes: {container-runtime-missing: 56, driver-not-loaded: 55}
    fix: If `nvidia-smi` fails on the host, install the driver. If it works, use Docker Engine; Docker Desktop for Linux and the snap cannot see the host's driver.
    tags: [container]
  - name: wsl-sees-no-gpu
    source: wsl
    match: ['WSL environment detected but no adapters']
    says: WSL2 sees no GPU.
    causes: {driver-not-loaded: 85}
    fix: >-
      Check that `wsl -l -v` shows version 2, since WSL1 has no GPU; `wsl --set-version NAME 2` converts it. Install a current NVIDIA
      driver on Windows (10 21H2 or later), not inside WSL, then run `wsl --update` and `wsl --shutdown`.
  - name: image-holds-driver
    source: wsl
    match: ['lib(?:nvidia-[\w-]+|cuda\w*)\.so[.\d]*: file exists']
    says: The image already holds driver libraries, so the host's cannot be mounted.
    causes: {library-conflict: 85}
    fix: Delete libcuda.so* and libnvidia-*.so* from the image.
  - name: container-lost-gpu
    source: toolkit
    match: ['Failed to initialize NVML: Unknown Error']
    says: NVML cannot open the GPU. In a container, that is the loss of its device files after `systemctl daemon-reload`.
    causes: {container-runtime-missing: 55, driver-library-mismatch: 45}
    fix: Recreate the container. To prevent it, use CDI, the cgroupfs driver or explicit `--device` options, and check `no-cgroups` in /etc/nvidia-container-runtime/config.toml.
  - name: device-permissions
    source: toolkit
    match: ['NVML(?: error)?: Insufficient Permissions']
    says: This process may not open the GPU's device files.
    causes: {gpu-unavailable: 85}
    fix: Under SELinux, add `--security-opt=label=disable`. Otherwise join the group that owns /dev/nvidia*.
  - name: started-without-gpu
    source: ngc
    match: ['The NVIDIA Driver was not detected']
    says: The container was started without the host's driver.
    causes: {container-runtime-missing: 88}
    tags: [container]
  - name: container-lacks-smi
    source: no-smi
    match: ['nvidia-smi\W*: executable file not found']
    says: The container has no nvidia-smi, which the NVIDIA runtime would have mounted.
    causes: {container-runtime-missing: 85}
  - name: no-driver-tools
    source: no-smi
    match:
      - 'nvidia-smi: (?:command)? not found'
      - 'couldn''t find libnvidia-ml\.so library'
      - 'NVML Shared Library Not Found'
      - 'libnvidia-ml\.so[.\d]*: cannot open shared'
      - 'could not load NVML library'
      - 'nvidia-smi\W* 未找到命令'
    says: The driver's tools or its NVML library are missing here.
    causes: {driver-not-loaded: 50, container-runtime-missing: 45}
  - name: no-compute-capability
    source: toolkit
    match: ['Driver Version: [\d.]+ CUDA Version: (?:N/A|ERR!)']
    says: nvidia-smi works but finds no libcuda, as in a container without the `compute` capability.
    causes: {container-runtime-missing: 50, library-missing: 40}
    fix: Start the container with `--gpus all -e NVIDIA_DRIVER_CAPABILITIES=compute,utility`.
  - name: toolkit-unconfigured
    source: toolkit
    match:
      - 'nvidia-container-cli: (?:container|mount|ldcache|detection|initialization|permission) error'
      - 'error gathering device information .. /dev/nvidia'
      - 'ERROR: \S*nvidia-container-(?:runtime|toolkit)\S*:'
      - 'error running (?:prestart)? hook #?\d ... nvidia-container'
      - 'failed to inject CDI devices'
    unless: [wsl-sees-no-gpu, image-needs-newer-driver, image-holds-driver, halves-differ, module-not-loaded]
    says: The container toolkit failed while it set up the GPU.
    causes: {container-runtime-missing: 58}
    fix: Check /etc/nvidia-container-runtime/config.toml (rootless Docker needs `no-cgroups = true`), and update the toolkit.
  - name: image-warns-of-driver
    source: ngc
    match: ['container was built for NVIDIA Driver Release ... compatibility mode is UNAVAILABLE']
    says: The image needs a newer driver than the host has.
    causes: {driver-too-old: 92}
    fix: Upgrade the host's driver, or use an older image.
  - name: engine-predates-gpus
    source: old
    match:
      - 'unknown flag: --gpus'
      - 'no such volume: nvidia_driver'
      - 'plugin \W*nvidia-docker\W* not found'
      - 'Unsupported config option for \S+ \W*runtime'
      - 'Additional properties are not allowed \(''(?:devices|gpus)'' was unexpected'
      - 'Unsupported config option for services\S+ \Wdevice_requests'
    says: This Docker client or nvidia-docker is too old to hand out GPUs this way.
    causes: {container-runtime-missing: 88}
    fix: Install Docker 19.03 or newer, and the NVIDIA Container Toolkit.
  - name: gpu-requested
    source: moby
    match: ['--gpus?\b', '\brun -gpus', 'runtime[=:]? \W*nvidia', '\bnvidia-docker\b', '--device']
  - name: run-without-gpu
    source: forgotten
    match: ['\b(?:docker|podman) run\b']
    unless: [gpu-requested]
    shifts: {container-runtime-missing: 20}
  - name: stale-driver-paths
    source: toolkit
    match: ['lib\w*(?:nvidia|cuda)[\w-]*\.so\.\d{3}\.[\d.]+\W*: no such file or directory']
    needs: [engine-failed]
    says: The container or its CDI specification names the files of a driver that has since been replaced.
    causes: {driver-library-mismatch: 72}
    fix: Reboot, run `sudo nvidia-ctk cdi generate --output=/etc/cdi/nvidia.yaml`, and recreate the container.
  - name: persistence-daemon-stopped
    source: toolkit
    match: ['nvidia-persistenced/socket\W*: no such (?:file|device)']
    says: The container needs to mount the socket of nvidia-persistenced, which has stopped, as it does when the driver is updated.
    causes: {driver-library-mismatch: 52, driver-not-loaded: 35}
    fix: Reboot, or start it with `sudo systemctl start nvidia-persistenced`; then generate the CDI specification again.
  - name: engine-failed
    source: moby
    match: ['OCI runtime (?:create)? (?:failed|error|attempted)', 'Error response from daemon']
  - name: cdi-spec-outdated
    source: crun
    match:
      - 'cannot stat \W*/\S*(?:nvidia|libcuda|libnv)\S* No such file'
      - 'failed to stat CDI host device'
      - 'failed to fulfil mount request: open \S*(?:libnvidia-egl|nvidia\w*\.json|/bin/nvidia-)\S* no such file'
    unless: [stale-driver-paths]
    says: The CDI specification names a file that the host no longer has, as after an update of the driver.
    causes: {container-runtime-missing: 85}
    fix: Run `sudo nvidia-ctk cdi generate --output=/etc/cdi/nvidia.yaml`, delete any older copy in /var/run/cdi, and recreate the container.
  - name: cdi-spec-too-new
    source: source
    match: ['failed to (?:parse|unmarshal) CDI Spec ... unknown field', 'CDI Spec ... invalid version \W?\d']
    says: The container engine is too old to read this CDI specification.
    causes: {container-runtime-missing: 96}
    fix: Upgrade the engine, or generate the specification with an older NVIDIA Container Toolkit.
  - name: no-such-gpu-for-container
    source: source
    match:
      - 'failed to get (?:device|MIG) handle (?:from|by) (?:UUID|index)'
      - 'identifier is not a valid UUID or index'
      - 'nvidia-container-cli: device error'
    masks: true
    says: The container asks for a GPU that this host does not have.
    causes: {gpu-unavailable: 88}
    fix: List the GPUs with `nvidia-smi -L`, and name one of those in `--gpus` or NVIDIA_VISIBLE_DEVICES. On Kubernetes, restart the device plugin's pod.
  - name: toolkit-cannot-describe-driver
    source: source
    match:
      - 'failed to (?:generate CDI spec|create the automatic CDI modifier|determine driver version|locate libraries for driver version)'
      - 'failed to create discoverer for (?:WSL)? driver'
      - 'no driver store paths found'
    says: The container toolkit cannot find the driver's files, or the driver does not answer it.
    causes: {driver-not-loaded: 52, container-runtime-missing: 48}
    fix: Make `nvidia-smi` work on the host first, rebooting if the driver was updated; then update the toolkit.
  - name: capability-refused
    source: source
    match: ['unsupported capabilities found in', 'unknown driver capability', 'cannot set MIG_(?:CONFIG|MONITOR)_DEVICES in non privileged']
    says: The container asks for a driver capability that the toolkit does not grant.
    causes: {container-runtime-missing: 85}
    fix: Set NVIDIA_DRIVER_CAPABILITIES=compute,utility, and leave NVIDIA_MIG_CONFIG_DEVICES and NVIDIA_MIG_MONITOR_DEVICES unset.
  - name: cgroups-refused
    source: toolkit
    match: ['failed to add device rules', 'cgroup subsystem devices not found', 'bpf_prog_query\(BPF_CGROUP_DEVICE\) failed', 'devices\.allow\W* (?:permission denied|operation not permitted)']
    says: The toolkit may not change the container's device cgroup, as in rootless Docker or LXC.
    causes: {container-runtime-missing: 88}
    fix: Run `sudo nvidia-ctk config --set nvidia-container-cli.no-cgroups --in-place`. A toolkit older than 1.8 must be updated for cgroup v2.
  - name: plugin-runs-without-runtime
    source: plugin
    match:
      - 'did you configure the NVIDIA Container Toolkit'
      - 'did you set the docker default runtime to \W*nvidia'
      - 'Incompatible (?:strategy|platform) detected'
      - 'invalid device discovery strategy'
      - 'Detected non-NVML platform'
      - 'No devices found\. Waiting indefinitely'
    says: The Kubernetes device plugin sees no driver, because its pod does not run with the NVIDIA runtime.
    causes: {container-runtime-missing: 95}
    tags: [kubernetes, container]
  - name: no-gpu-to-schedule
    source: plugin
    match: ['Insufficient nvidia\.com/gpu', 'no healthy devices present']
    says: No Kubernetes node offers a free GPU.
    causes: {container-runtime-missing: 58, gpu-unavailable: 50}
    tags: [kubernetes]
  - name: plugin-refuses-mig-layout
    source: plugin
    match: ['has no MIG devices configured', 'more than one MIG device type present on node', 'must be configured with the same migEnabled', 'migEnabled=true was not configured correctly']
    says: The node's MIG layout does not fit the device plugin's strategy.
    causes: {gpu-unavailable: 88}
    fix: Create instances with `sudo nvidia-smi mig -cgi PROFILE -C`, or leave MIG mode with `sudo nvidia-smi -mig 0`. Unequal instances need MIG_STRATEGY=mixed.
