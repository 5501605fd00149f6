"""A real Slurm on loopback. gpu1 and gpu2 are up, gpu10 never answers, and cpu1 has no GPU."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.engines import wait_for
from tests.exporting.tools import (
    AWKWARD,
    AWKWARD_FOLDER,
    ECHO,
    JAX_SUM,
    MPI_SUM,
    free_port,
    run,
    serving,
    verdicts,
)
from tests.smoke.folders import make_folder, make_lock
from tests.standins.driver import build_libraries

pytestmark = pytest.mark.slow

CONFIG = """\
ClusterName=test
SlurmctldHost=localhost
SlurmctldPort={ports[0]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket={folder}/munge
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool-%n
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/%n.pid
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
MailProg=/bin/true
GresTypes=gpu
NodeName=gpu1 NodeHostname=localhost NodeAddr=127.0.0.1 Port={ports[1]} Gres=gpu:2
NodeName=gpu2 NodeHostname=localhost NodeAddr=127.0.0.1 Port={ports[2]} Gres=gpu:a100:1
NodeName=gpu10 NodeHostname=localhost NodeAddr=127.0.0.1 Port={ports[3]} Gres=gpu:1 State=DOWN
NodeName=cpu1 NodeHostname=localhost NodeAddr=127.0.0.1 Port={ports[4]} State=DOWN
PartitionName=main Nodes=cpu1,gpu1 Default=YES
PartitionName=gpu Nodes=gpu1,gpu2,gpu10
"""
GRES = """\
NodeName=gpu1 Name=gpu File={folder}/nvidia[0-1]
NodeName=gpu2 Name=gpu Type=a100 File={folder}/nvidia0
"""

# These servers listen on the address of the host's name.
AS_LOCALHOST = ["unshare", "--uts", "sh", "-c", 'hostname localhost && exec "$@"', "sh"]


@pytest.fixture(scope="module")
def slurm(with_driver):
    if not shutil.which("slurmctld"):
        pytest.skip("Slurm is not installed")
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="slurm-")))
        ports = [free_port() for _ in range(5)]
        (folder / "slurm.conf").write_text(CONFIG.format(folder=folder, ports=ports))
        (folder / "gres.conf").write_text(GRES.format(folder=folder))
        for index in range(2):
            (folder / f"nvidia{index}").symlink_to("/dev/null")
        stack.enter_context(pytest.MonkeyPatch.context()).setenv("SLURM_CONF", str(folder / "slurm.conf"))

        run("mungekey", "--create", "--keyfile", folder / "key")
        files = [f"--{kind}-file={folder}/{kind}" for kind in ("key", "pid", "seed")]
        munged = ["munged", "--foreground", "--force", f"--socket={folder}/munge", *files]
        stack.enter_context(serving(folder / "munged.log", *munged))
        wait_for((folder / "munge").exists, "munged")
        stack.enter_context(serving(folder / "slurmctld.log", *AS_LOCALHOST, "slurmctld", "-D"))
        daemons = {}
        for node, before in {"gpu1": with_driver, "gpu2": []}.items():  # gpu2 has lost its driver
            daemons[node] = stack.enter_context(
                serving(folder / f"{node}.log", *before, *AS_LOCALHOST, "slurmd", "-DN", node)
            )
        wait_for(lambda: run("sinfo", "-hN", "-pgpu", "-o%T").split().count("idle") == 2, "the nodes")
        stack.callback(subprocess.run, ["scancel", f"--user={os.getuid()}"])
        yield daemons


def wait_for_jobs():
    """But for those on the node that is down."""
    wait_for(lambda: set(run("squeue", "-h", "-o%n.").split()) <= {"gpu10."}, "the jobs")


@pytest.fixture
def project(tmp_path):
    (tmp_path / AWKWARD_FOLDER).mkdir()
    return tmp_path / AWKWARD_FOLDER


@pytest.fixture
def install(tmp_path):
    return make_folder(tmp_path / "env", [build_libraries(tmp_path / "lib")], make_lock()).prefix


def test_a_sif_on_every_gpu_node(envbuilder, slurm, hpc, plain_image, project):
    shutil.copytree(hpc, project / hpc.name, copy_function=os.link)
    assert envbuilder("export", "slurm", "--image", plain_image, cwd=project).returncode == 0
    run("envbuilder-hpc/smoke", cwd=project)
    wait_for_jobs()
    result = envbuilder("smoke", "--collect", "--json", cwd=project)
    lost = "pass" if Path("/dev/nvidiactl").exists() else "blocked"
    assert verdicts(result) == {"gpu1": "pass", "gpu2": lost, "gpu10": "no-answer"}
    assert result.returncode == 3
    assert "while the node was down" in envbuilder("smoke", "--collect", cwd=project).stdout


def test_a_folder_install_on_chosen_nodes(envbuilder, slurm, install, project):
    assert envbuilder("export", "slurm", "--prefix", install, "--gpus", 2, cwd=project).returncode == 0
    run("envbuilder-hpc/smoke", "-w", "gpu[1-3]", "--", "--time=5", cwd=project, status=3)
    wait_for_jobs()
    one, two, three = json.loads(envbuilder("smoke", "--collect", "--json", cwd=project).stdout)["nodes"]
    assert one["verdict"] == "pass" and one["stages"][-1]["status"] == "pass"
    assert "not available" in two["findings"][0]["evidence"][-1]  # it has one GPU
    assert three["findings"][0]["evidence"] == ["Slurm lists no node gpu3."]

    run("envbuilder-hpc/smoke", "-p", "main", cwd=project)
    wait_for_jobs()
    result = envbuilder("smoke", "--collect", "--json", cwd=project)
    assert (result.returncode, verdicts(result)) == (0, {"gpu1": "pass"})


def test_a_job_gets_its_gpus_and_its_arguments(envbuilder, slurm, install, tmp_path):
    out = f"{AWKWARD_FOLDER}\n#SBATCH --gres=gpu:9"
    assert envbuilder("export", "slurm", "--prefix", install, "--gpus", 2, "--out", out).returncode == 0
    script = f"import os; print(os.environ['CUDA_VISIBLE_DEVICES']); {ECHO[-1]}"
    run("sbatch", "--output=out", f"{out}/job.sbatch", "python", "-c", script, *AWKWARD, cwd=tmp_path)
    wait_for_jobs()
    devices, arguments = (tmp_path / "out").read_text().splitlines()
    assert (devices, json.loads(arguments)) == ("0,1", AWKWARD)
    assert not list(tmp_path.rglob("pwned"))


def test_an_all_reduce_across_two_nodes_on_the_cpu(envbuilder, slurm, install, project):
    assert envbuilder("export", "slurm", "--prefix", install, "--cpu", cwd=project).returncode == 0
    run("sbatch", "--wait", "-pgpu", "envbuilder-hpc/all-reduce.sbatch", cwd=project)
    result = envbuilder("smoke", "--collect", "--cpu", "--json", cwd=project)
    assert (result.returncode, verdicts(result)) == (0, {"gpu1": "cpu-only", "gpu2": "cpu-only"})
    for node in json.loads(result.stdout)["nodes"]:
        assert node["stages"][-1]["summary"].startswith("the sum over 2 nodes is exact")


def submit(project, *arguments, fails=False):
    """Run the exported job to its end, and return what its nodes printed."""
    log = project / "job.log"
    job = subprocess.run(["sbatch", "--wait", "-pgpu", "-t5", "-ojob.log", *arguments], cwd=project)
    assert bool(job.returncode) == fails, log.read_text()
    return log.read_text()


def test_each_node_gets_its_rank_its_gpus_and_the_arguments(envbuilder, slurm, install, tmp_path):
    words = [*AWKWARD, ":", "-n", "."]
    script = (
        "import json, os, sys; json.dump([dict(os.environ), sys.argv[1:]], open(os.environ['RANK'], 'w'))"
    )
    options = ["--prefix", install, "--nodes", 2, "--", "python", "-c", script, *words]
    assert envbuilder("export", "slurm", *options).returncode == 0
    submit(tmp_path, "envbuilder-hpc/job.sbatch")
    for rank in "01":
        variables, arguments = json.loads((tmp_path / rank).read_text())
        wanted = {"PET_NODE_RANK": rank, "PET_NNODES": "2", "PET_NPROC_PER_NODE": "1", "WORLD_SIZE": "2"}
        assert (
            variables.items() >= {**wanted, "CUDA_VISIBLE_DEVICES": "0", "JAX_LOCAL_DEVICE_IDS": "0"}.items()
        )
        assert arguments == words
    assert not list(tmp_path.rglob("pwned"))

    one_node = ["--nodes=1", "--gres=gpu:2", "envbuilder-hpc/job.sbatch"]
    script = "import os; print(os.getenv('PET_NPROC_PER_NODE'), os.getenv('RANK'))"
    assert submit(tmp_path, *one_node, "python", "-c", script) == "2 None\n"


def test_one_nodes_failure_ends_the_job(envbuilder, slurm, install, tmp_path):
    assert envbuilder("export", "slurm", "--prefix", install, "--cpu").returncode == 0
    script = "import os, time; assert os.environ['RANK'] == '0'; time.sleep(100); open('survived', 'w')"
    log = submit(tmp_path, "--nodes=2", "envbuilder-hpc/job.sbatch", "python", "-c", script, fails=True)
    assert "AssertionError" in log and not (tmp_path / "survived").exists()


SETTINGS = """\
framework = "pytorch==2.4.1"
gpu = ["A100"]
driver = "570"
with = ["numpy"]

[run]
env = ["GLOO_SOCKET_IFNAME=lo", "RATE=0.1"]

[[repair]]
env = "STEPS=100"
"""
# Each node sees only one of the two inputs, so it learns the other weight only from the other node.
TRAIN = """\
import os, torch
torch.distributed.init_process_group("gloo")
rank = torch.distributed.get_rank()
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(2, 1, bias=False))
optimizer = torch.optim.SGD(model.parameters(), lr=float(os.environ["RATE"]))
for _ in range(int(os.environ["STEPS"])):
    optimizer.zero_grad()
    ((model(torch.eye(2)[rank]) - (3, -5)[rank]) ** 2).sum().backward()
    optimizer.step()
weights = [round(weight, 2) for weight in model.module.weight[0].tolist()]
os.write(1, f"{os.environ['SLURMD_NODENAME']}: rank {rank} learnt {weights}\\n".encode())
torch.distributed.destroy_process_group()
"""


def test_torchrun_trains_on_two_nodes_on_the_cpu(envbuilder, slurm, tmp_path):
    (tmp_path / "envbuilder.toml").write_text(SETTINGS)
    (tmp_path / "train.py").write_text(TRAIN)
    try:
        run(sys.executable, "-m", "envbuilder", "build", "--prefix", "env", cwd=tmp_path)
        run(sys.executable, "-m", "envbuilder", "export", "slurm", "--nodes", 2, "--cpu", cwd=tmp_path)
        log = submit(tmp_path, "envbuilder-hpc/job.sbatch", "torchrun", "train.py")
    finally:
        shutil.rmtree(tmp_path / "env", ignore_errors=True)
    assert "gpu1: rank 0 learnt [3.0, -5.0]" in log and "gpu2: rank 1 learnt [3.0, -5.0]" in log


def test_jax_finds_the_other_node_with_no_arguments(envbuilder, slurm, launchers, tmp_path):
    assert envbuilder("export", "slurm", "--prefix", launchers, "--nodes", 2, "--cpu").returncode == 0
    log = submit(tmp_path, "envbuilder-hpc/job.sbatch", "python", "-c", JAX_SUM % "")
    assert "0 has [10, 11]" in log and "1 has [10, 11]" in log


@pytest.fixture
def mpi_variables(slurm):
    """Open MPI needs nodes with different names, and refuses loopback. Its interface here leads nowhere."""
    name = f"mpi{os.getpid()}"
    with ExitStack() as stack:
        rename = ["nsenter", f"--target={slurm['gpu2'].pid}", "--uts", "hostname"]
        run(*rename, "127.0.0.2")  # an address, so that nothing has to look the name up
        stack.callback(run, *rename, "localhost")
        run("ip", "link", "add", name, "up", "type", "veth", "peer", "name", f"{name}b")
        stack.callback(run, "ip", "link", "delete", name)
        run("ip", "link", "set", f"{name}b", "up")
        run("ip", "address", "add", "198.18.0.1/32", "dev", name)
        yield [
            *(f"PRTE_MCA_prte_if_include={name}", f"OMPI_MCA_btl_tcp_if_include={name}"),
            *("OMPI_MCA_pml=ob1", "OMPI_MCA_btl=self,tcp"),  # these nodes would mix up their shared memory
            *(f"{tool}_ALLOW_RUN_AS_ROOT{end}=1" for tool in ("OMPI", "PRTE") for end in ("", "_CONFIRM")),
        ]


@pytest.mark.parametrize("kind", ["folder", "sif"])
def test_mpirun_starts_a_process_on_each_node(
    envbuilder, slurm, launchers, mpi_variables, tmp_path, request, kind
):
    settings = f"[run]\nenv = {json.dumps(mpi_variables)}\nvolume = {json.dumps([str(launchers)])}\n"
    (tmp_path / "envbuilder.toml").write_text(settings)
    chosen = ["--prefix", launchers]
    if kind == "sif":  # the image has no MPI, so it borrows the folder's
        shutil.copytree(request.getfixturevalue("hpc"), tmp_path / "envbuilder-hpc", copy_function=os.link)
        chosen = ["--image", request.getfixturevalue("plain_image")]
    assert envbuilder("export", "slurm", *chosen, "--nodes", 2, "--cpu", "--trust").returncode == 0
    mpirun = ["envbuilder-hpc/job.sbatch", launchers / "bin/mpirun"]
    log = submit(tmp_path, *mpirun, launchers / "bin/python", "-c", MPI_SUM)
    assert "rank 0 on node 0: 21" in log and "rank 1 on node 1: 21" in log
    submit(tmp_path, *mpirun, "false", fails=True)
    assert "mpirun ended before" in submit(tmp_path, *mpirun, "--no-such-option", fails=True)
